package feed

import (
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"backroom/internal/postgres/pgbin"
)

// AppendText appends a binary cell as ORDS writes it: numbers without padding,
// dates and times in UTC. NULL appends nothing.
func (t *Type) AppendText(dst, cell []byte) []byte {
	if cell == nil {
		return dst
	}
	switch t.Kind {
	case KindInteger:
		return strconv.AppendInt(dst, pgbin.Int(cell), 10)
	case KindDecimal:
		if number, ok := pgbin.Numeric(cell); ok {
			return append(dst, number.String()...)
		}
		return append(dst, "NaN"...)
	case KindDate:
		return pgbin.Date(cell).Time().AppendFormat(dst, time.RFC3339)
	case KindTimestamp:
		return pgbin.Timestamp(cell).AppendFormat(dst, time.RFC3339Nano)
	}
	return append(dst, cell...)
}

// AppendJSON appends a binary cell as a JSON value.
func (t *Type) AppendJSON(dst, cell []byte) []byte {
	if cell == nil {
		return append(dst, "null"...)
	}
	switch t.Kind {
	case KindText:
		dst, _ = jsontext.AppendQuote(dst, cell) // bad UTF-8 is replaced as well as reported
		return dst
	case KindDate, KindTimestamp:
		quoted := t.AppendText(append(dst, '"'), cell)
		if quoted[len(dst)+len(`"2006`)] != '-' || quoted[len(dst)+1] == '-' {
			return append(dst, "null"...) // plain SQL can stage infinity, and RFC 3339 has only years of four digits
		}
		return append(quoted, '"')
	case KindDecimal:
		if _, ok := pgbin.Numeric(cell); !ok {
			return append(dst, "null"...) // JSON has no NaN
		}
	}
	return t.AppendText(dst, cell)
}

// Text returns a binary cell as AppendText writes it.
func (t *Type) Text(cell []byte) string { return string(t.AppendText(nil, cell)) }

// AppendMembers appends a row as the members of a JSON object, without the braces.
func AppendMembers(dst []byte, columns []Column, cells [][]byte) []byte {
	for i := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst, _ = jsontext.AppendQuote(dst, columns[i].Name)
		dst = columns[i].Type.AppendJSON(append(dst, ':'), cells[i])
	}
	return dst
}
