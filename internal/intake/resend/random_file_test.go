package resend_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// line is a sale in a random file. Nothing numbers it, so only the look for resends keeps it from posting twice.
type line struct {
	item                           string
	units, cents, discount, tillNo int
}

// salesFile is one store's sales of one day.
type salesFile struct {
	day        time.Time
	lines      []line
	unreadable int // rows, besides
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

// newSalesFile draws from few values, so that rows recur within a file. Each day's file differs from the others.
func newSalesFile(random *rand.Rand, day, rows int) salesFile {
	f := salesFile{day: time.Date(2026, time.March, day, 0, 0, 0, 0, time.UTC), unreadable: pick(random, 0, 0, 1, 2)}
	for range rows {
		f.lines = append(f.lines, line{
			item: pick(random, "A", "B", "CAFÉ"), units: 1 + random.IntN(3), cents: pick(random, 500, 1250, 199),
			discount: pick(random, 0, 0, 50), tillNo: random.IntN(3),
		})
	}
	return f
}

// sheet is a file as some program has saved it: a header, and rows of text.
type sheet struct {
	header []string
	rows   [][]string
	query  url.Values // what a loader must be told
}

// style says what a format allows.
type style struct{ renames, localised bool }

// resave spells and orders a file's rows and columns at random.
func (f salesFile) resave(random *rand.Rand, allowed style) sheet {
	s := sheet{query: url.Values{}}
	dateLayout, mark := pick(random, time.DateOnly, "02-Jan-2006", "2006/01/02 15:04"), "."
	if allowed.localised && random.IntN(2) == 0 {
		dateLayout, mark = "02.01.2006", ","
		s.query.Set("dateFormat", "DD.MM.YYYY")
		s.query.Set("decimalMark", "comma")
	}
	number := func(hundredths int) string {
		text := fmt.Sprintf("%d%s%02d", hundredths/100, mark, hundredths%100)
		return pick(random, text, text+"00", strings.TrimSuffix(strings.TrimRight(text, "0"), mark))
	}
	columns := map[string]func(line) string{
		"store":       func(line) string { return "1" },
		"tran_date":   func(line) string { return f.day.Format(dateLayout) },
		"item":        func(l line) string { return l.item },
		"quantity":    func(l line) string { return number(100 * l.units) },
		"unit_retail": func(l line) string { return number(l.cents) },
		"selling_uom": func(line) string { return pick(random, "EA", "ea") },
		"register_id": func(l line) string { return pick(random, "", "000") + strconv.Itoa(l.tillNo) },
		"tran_no":     func(line) string { return "" },
		"discount_amount": func(l line) string {
			if l.discount == 0 {
				return pick(random, "", number(0))
			}
			return number(l.discount)
		},
	}
	s.header = []string{"tran_date", "item", "quantity", "unit_retail", "selling_uom", "register_id", "discount_amount"}
	s.header = append(s.header, pick(random, nil, []string{"tran_no"})...)
	if allowed.renames && random.IntN(2) == 0 {
		s.query.Set("set", "store:1")
	} else {
		s.header = append(s.header, "store")
	}
	shuffle(random, s.header)
	for i, l := range slices.Concat(f.lines, f.lines[:f.unreadable]) {
		row := make([]string, len(s.header))
		for j, column := range s.header {
			row[j] = columns[column](l)
		}
		if i >= len(f.lines) {
			row[slices.Index(s.header, "quantity")] = pick(random, "some", "n/a")
		}
		s.rows = append(s.rows, row)
	}
	shuffle(random, s.rows)
	if allowed.renames && random.IntN(2) == 0 {
		s.header[slices.Index(s.header, "item")] = "SKU"
		s.query.Set("map", "item:SKU")
	}
	return s
}

func (s sheet) objects() (objects []string) {
	for _, row := range s.rows {
		members := map[string]string{}
		for i, name := range s.header {
			members[name] = row[i]
		}
		object, _ := json.Marshal(members, json.Deterministic(true)) // of valid text
		objects = append(objects, string(object))
	}
	return objects
}

func delimit(rows [][]string, separator, lineEnd string) string {
	var text strings.Builder
	for _, row := range rows {
		cells := slices.Clone(row)
		for i, cell := range cells {
			if strings.Contains(cell, separator) {
				cells[i] = `"` + cell + `"`
			}
		}
		text.WriteString(strings.Join(cells, separator) + lineEnd)
	}
	return text.String()
}

func (s sheet) withHeader() [][]string { return append([][]string{s.header}, s.rows...) }

// text is delimited text in some encoding. Every value can be written in each.
func (s sheet) text(random *rand.Rand) string {
	text := delimit(s.withHeader(), pick(random, ",", ";", "\t", "|"), pick(random, "\n", "\r\n"))
	switch random.IntN(4) {
	case 0:
		text = "\ufeff" + text
	case 1:
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	case 2:
		text, _ = charmap.Windows1252.NewEncoder().String(text)
		s.query.Set("encoding", "windows-1252")
	}
	return text
}

// workbook stores whole numbers as numbers, which drops their leading zeros as Excel does.
func (s sheet) workbook(t testing.TB) string {
	book := excelize.NewFile()
	defer book.Close()
	for i, row := range s.withHeader() {
		cells := make([]any, len(row))
		for j, cell := range row {
			cells[j] = cell
			if whole, err := strconv.Atoi(cell); err == nil {
				cells[j] = whole
			}
		}
		if err := book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &cells); err != nil {
			t.Fatal(err)
		}
	}
	saved, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return saved.String()
}

// flags is the query as `backroom load` takes it.
func (s sheet) flags() (flags []string) {
	names := strings.NewReplacer("dateFormat", "date-format", "decimalMark", "decimal-mark")
	for parameter := range s.query {
		flags = append(flags, "--"+names.Replace(parameter), s.query.Get(parameter))
	}
	return flags
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // memory does not fail
	_ = w.Close()
	return out.String()
}
