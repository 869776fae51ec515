package feed

import "bytes"

// PlainNumber is a register or document number as it is compared: digits alone lose their leading zeros.
// The SQL function backroom.plain_number does the same.
func PlainNumber(number []byte) []byte {
	if len(number) < 2 || number[0] != '0' || bytes.ContainsFunc(number, func(r rune) bool { return r < '0' || r > '9' }) {
		return number
	}
	zeros := len(number) - len(bytes.TrimLeft(number, "0"))
	return number[min(zeros, len(number)-1):]
}
