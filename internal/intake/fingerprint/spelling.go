package fingerprint

import (
	"bytes"
	"encoding/binary"

	"github.com/go-json-experiment/json/jsontext"

	"backroom/internal/feed"
	"backroom/internal/postgres/pgbin"
)

// lengthBytes is the size of the length that a field has before its value.
const lengthBytes = 4

// spelling is the way in which a column's equal values can differ once they are parsed.
type spelling uint8

const (
	exact          spelling = iota
	anyScale                // 1.0 and 1.00
	anyCase                 // usd and USD
	anyZeros                // 0042 and 42
	anyMemberOrder          // {"a":1, "b":2} and {"b":2,"a":1}
)

func spellingOf(f *feed.Feed, c *feed.Column) spelling {
	switch {
	case c.Type.Kind == feed.KindDecimal:
		return anyScale
	case c.Type.Kind == feed.KindJSON:
		return anyMemberOrder
	case c.Upper:
		return anyCase
	case c.Name == f.DocumentNo, c.Name == f.Register:
		return anyZeros
	}
	return exact
}

// appendValue appends a field that is not null, in the one form that its equals share.
func (c *column) appendValue(dst, field []byte) []byte {
	cell := field[lengthBytes:]
	switch c.spelling {
	case anyScale:
		return appendNumber(dst, cell)
	case anyCase:
		return pgbin.AppendText(dst, inCapitals(cell))
	case anyZeros:
		return pgbin.AppendText(dst, withoutLeadingZeros(cell))
	case anyMemberOrder:
		return pgbin.AppendText(dst, withMembersSorted(cell))
	default:
		return append(dst, field...)
	}
}

// appendNumber drops a numeric's scale, and the zeros at either end of its digits.
func appendNumber(dst, cell []byte) []byte {
	be := binary.BigEndian
	weight, sign, digits := be.Uint16(cell[2:]), be.Uint16(cell[4:]), cell[8:]
	for len(digits) > 0 && be.Uint16(digits) == 0 {
		weight, digits = weight-1, digits[2:]
	}
	for len(digits) > 0 && be.Uint16(digits[len(digits)-2:]) == 0 {
		digits = digits[:len(digits)-2]
	}
	if len(digits) == 0 {
		weight, sign = 0, 0
	}
	dst = be.AppendUint64(dst, uint64(len(digits))<<32|uint64(weight)<<16|uint64(sign))
	return append(dst, digits...)
}

// inCapitals allocates only for a code that may not be in capitals yet.
func inCapitals(code []byte) []byte {
	for _, b := range code {
		if b >= 'a' {
			return bytes.ToUpper(code)
		}
	}
	return code
}

// withoutLeadingZeros changes only a number of digits alone.
func withoutLeadingZeros(number []byte) []byte {
	if number[0] != '0' {
		return number
	}
	for _, b := range number {
		if b < '0' || b > '9' {
			return number
		}
	}
	for len(number) > 1 && number[0] == '0' {
		number = number[1:]
	}
	return number
}

// withMembersSorted also drops white space. Numbers stay as written, since no float may touch them.
func withMembersSorted(text []byte) []byte {
	sorted, err := jsontext.AppendFormat(nil, text, jsontext.ReorderRawObjects(true))
	if err != nil { // it has a name twice, and then the order matters
		return text
	}
	return sorted
}
