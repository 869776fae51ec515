package extract

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/klauspost/compress/s2"
)

func pack(lines []byte) []byte { return s2.Encode(nil, lines) }

func unpack(packed []byte) ([]byte, error) { return s2.Decode(nil, packed) }

// appendLine appends a line of CSV. encoding/csv would need a string for each of many million values.
func appendLine(line []byte, values [][]byte) []byte {
	for _, value := range values {
		if needsQuotes(value) {
			line = append(append(append(line, '"'), bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))...), '"', ',')
		} else {
			line = append(append(line, value...), ',')
		}
	}
	line[len(line)-1] = '\n'
	return line
}

func needsQuotes(value []byte) bool {
	for _, c := range value {
		if c == ',' || c == '"' || c == '\n' || c == '\r' {
			return true
		}
	}
	return false
}

// row is a line of CSV, with its line end, and the key that it starts with.
type row struct {
	loc        int64
	item, line []byte
	seen       comparison
}

// comparison is what the last extract had for a row's key.
type comparison byte

const (
	absent comparison = iota
	different
	same
)

// compareKeys orders rows as the table's key does, whose collation is C.
func compareKeys(a, b row) int {
	if a.loc != b.loc {
		return cmp.Compare(a.loc, b.loc)
	}
	return bytes.Compare(a.item, b.item)
}

// appendRows splits lines that appendLine made. The rows share their memory.
func (p *program) appendRows(rows []row, lines []byte) []row {
	quoted := bytes.IndexByte(lines, '"') >= 0
	var loc int64
	var locField []byte // with its comma
	for len(lines) > 0 {
		line := lines[:lengthThrough('\n', lines, quoted)]
		lines = lines[len(line):]
		if len(p.key) > 1 && (locField == nil || !bytes.HasPrefix(line, locField)) {
			locField = line[:lengthThrough(',', line, false)]
			loc, _ = strconv.ParseInt(string(locField[:len(locField)-1]), 10, 64) // PostgreSQL wrote it
		}
		item := line[len(locField):]
		item = item[:lengthThrough(',', item, quoted)-1]
		if len(item) > 0 && item[0] == '"' {
			item = bytes.ReplaceAll(item[1:len(item)-1], []byte(`""`), []byte(`"`))
		}
		rows = append(rows, row{loc: loc, item: item, line: line})
	}
	return rows
}

// lengthThrough counts the bytes through the first separator that is outside quotes, or all of them.
func lengthThrough(separator byte, text []byte, mayBeQuoted bool) int {
	for length, quotes := 0, 0; ; {
		next := bytes.IndexByte(text[length:], separator)
		if next < 0 {
			return len(text)
		}
		if mayBeQuoted {
			quotes += bytes.Count(text[length:length+next], []byte(`"`))
		}
		length += next + 1
		if quotes%2 == 0 {
			return length
		}
	}
}

// compare marks the rows whose keys are among some earlier ones. Both are in key order.
func compare(rows, earlier []row) {
	if len(rows) == 0 || len(earlier) == 0 {
		return
	}
	i, _ := slices.BinarySearchFunc(rows, earlier[0], compareKeys)
	j, _ := slices.BinarySearchFunc(earlier, rows[0], compareKeys)
	for i < len(rows) && j < len(earlier) {
		switch order := compareKeys(rows[i], earlier[j]); {
		case order < 0:
			i++
		case order > 0:
			j++
		case bytes.Equal(rows[i].line, earlier[j].line):
			rows[i].seen, i, j = same, i+1, j+1
		default:
			rows[i].seen, i, j = different, i+1, j+1
		}
	}
}

// changedLines joins the lines that the last extract did not have.
func changedLines(rows []row) (lines []byte, count int64) {
	for _, r := range rows {
		if r.seen != same {
			lines, count = append(lines, r.line...), count+1
		}
	}
	return lines, count
}
