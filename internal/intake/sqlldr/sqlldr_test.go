package sqlldr

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

// cutAll gives each record's values, or why it is not sent.
func cutAll(c *Control, data string) string {
	var in input
	if len(c.inputs) > 0 {
		in = c.inputs[0]
	}
	var rows []string
	for r := c.records(in, strings.NewReader(data+string(c.inline)), counts{}, time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC)); r.next(); {
		var values []string
		for i, f := range c.fields {
			if !f.filler {
				values = append(values, string(r.values[i]))
			}
		}
		if r.outcome == discarded {
			values = []string{"discarded"}
		} else if r.fault != nil {
			values = []string{r.fault.Column + ": " + r.fault.Cause}
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return strings.Join(rows, "; ")
}

const into = "LOAD DATA INTO TABLE t "

var cuttings = [][3]string{
	{into + `FIELDS TERMINATED BY ',' (a, b CHAR(2))`, " x ,y,extra\r\nx\nx,long\n\nx,", " x |y; b: " + columnMissing + "; b: " + fieldTooLong + "; discarded; x|"},
	{into + `FIELDS TERMINATED BY X'09' OPTIONALLY ENCLOSED BY '"' TRAILING NULLCOLS (a, b, c)`, " \"x\t\"\"\" \t y\n\"x\n\t\"x\"y",
		"x\t\"|y|; a: second enclosure string not present; b: no terminator found after TERMINATED and ENCLOSED field"},
	{into + `FIELDS CSV WITH EMBEDDED (a, b)`, "\"x\ny\",1\nz,2", "x\ny|1; z|2"},
	{into + `FIELDS TERMINATED BY WHITESPACE (a, b TERMINATED BY ';;', c)`, "  x \t y z;;w", "x|y z|w"},
	{into + `WHEN (1) = 'S' AND b != BLANKS (a POSITION(2:4), b POSITION(*+1) CHAR(2), c POSITION(20-21))`, "S x -12\nH x -12\nSxyz   ", " x|12|; discarded; discarded"},
	{into + `WHEN k = 'S' FIELDS TERMINATED BY ',' (k FILLER, a, n RECNUM, s SEQUENCE(10,5), c CONSTANT -1.5, d SYSDATE)`, "H\nS,x\nS\nS,y",
		"discarded; x|2|10|-1.5|2026-03-14; a: " + columnMissing + "; y|4|20|-1.5|2026-03-14"},
	{into + `FIELDS TERMINATED BY ',' (a NULLIF a='-' "NVL(UPPER(trim(:a)), 'it''s')", b DECIMAL EXTERNAL DEFAULTIF (b=BLANKS) ":b / 100", c "0.1*:c")`,
		" x ,1999,3\n-, ,\nx,y,1", `X|19.99|0.3; it's|0|; b: "y" is not a number`},
	{into + `(a DATE "DDMMYYYY", b DATE(9))`, "0102202414-MAR-26\n31022024x", `2024-02-01|2026-03-14; a: "31022024" is not a date of the form "DDMMYYYY"`},
	{"options (skip=1, load=1) -- a comment\nload data characterset WE8MSWIN1252 infile x.dat \"STR '~'\" append into table rms.t (a char(2), b)", "h~\xe9\x80x~y", "é€|x"},
	{"LOAD DATA INFILE * PRESERVE BLANKS INTO TABLE t (a CHAR(3))\nBEGINDATA\n'x \n", "", "'x "},
}

func TestRecordsAreCutAsTheClausesSay(t *testing.T) {
	for _, c := range cuttings {
		control, err := Parse(c[0])
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
		} else if got := cutAll(control, c[1]); got != c[2] {
			t.Errorf("%s\n got: %q\nwant: %q", c[0], got, c[2])
		}
	}
}

func TestAnUnsupportedClauseIsRefusedByNameAndLine(t *testing.T) {
	for text, name := range map[string]string{
		"OPTIONS (\nPARALLEL=TRUE)":              "PARALLEL",
		"LOAD DATA\nCONTINUEIF THIS (1) = '*'":   "CONTINUEIF",
		"LOAD DATA\nCHARACTERSET UTF16":          "UTF16",
		"LOAD DATA INFILE 'x'\n\"FIX 80\"":       "FIX 80",
		into + "\nSORTED INDEXES (i) (a)":        "SORTED",
		into + "WHEN a = '1'\nOR a = '2' (a)":    "OR",
		into + "\nWHEN z = '1' (a)":              "z",
		into + "(a)\nINTO TABLE u (a)":           "second INTO TABLE",
		into + "(a,\nb INTEGER)":                 "binary INTEGER",
		into + "(a,\nb ZONED(5))":                "ZONED",
		into + "(a,\nb \"DECODE(:b,1,2)\")":      "DECODE",
		into + "(a,\nb \"TRIM(:a)\")":            ":a",
		into + "(a,\nb \":b + 1 * 2\")":          "+ 1",
		into + "(a,\nb \":b / 0\")":              "/ 0",
		into + "(a,\nb DATE \"J\")":              `"J"`,
		into + "(a,\nb POSITION(5:2))":           "position",
		into + "FIELDS\nTERMINATED BY ', (a, b)": "not closed",
	} {
		if _, err := Parse(text); err == nil || !strings.HasPrefix(err.Error(), "line 2: ") || !strings.Contains(err.Error(), name) {
			t.Errorf("%q: %v, want line 2 and %s", text, err, name)
		}
	}
}

func FuzzControlFile(f *testing.F) {
	for _, c := range cuttings {
		f.Add(c[0], c[1])
	}
	namesALine := regexp.MustCompile(`^line [1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text, data string) {
		control, err := Parse(text)
		if err != nil {
			if !namesALine.MatchString(err.Error()) {
				t.Errorf("the error names no line: %v", err)
			}
			return
		}
		// The bad file is found by a second reading.
		if first, second := cutAll(control, data), cutAll(control, data); first != second {
			t.Errorf("read once as %q and then as %q", first, second)
		}
	})
}
