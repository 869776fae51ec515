package decode

// A program's rows nearly all have the same members in the same order, and plain values. Such rows are read here
// in under half the tokeniser's time, and hidden from it. Any other row is left whole for it to read or refuse.

// readPlainRows reads the plain rows that come next, if the tokeniser has been given nothing past the last row.
// In an array, each follows a comma.
func (r *jsonReader) readPlainRows(inArray bool) error {
	for r.window.mark == r.window.given {
		text := r.window.ahead()
		start := skipSpace(text, 0)
		if inArray {
			start = skipPast(text, start, ',')
		}
		end := r.splitPlainRow(text, start)
		if end == notPlain || end > r.window.limit {
			return nil
		}
		r.startRow()
		for n, value := range r.values {
			r.putMember(&r.order[n], value)
		}
		r.window.hide(end)
		if err := r.endRow(); err != nil {
			return err
		}
		r.window.mark = r.window.given
	}
	return nil
}

// notPlain is an offset past any text, so that each step after a failed one fails too.
const notPlain = 1 << 30

// splitPlainRow fills r.values, and returns where the row ends.
func (r *jsonReader) splitPlainRow(text []byte, at int) int {
	r.values = r.values[:0]
	separator := byte('{')
	for i := range r.order {
		name := r.order[i].quotedName
		at = skipPast(text, at, separator)
		if len(text)-at < len(name) || string(text[at:at+len(name)]) != name {
			return notPlain
		}
		start := skipPast(text, skipSpace(text, at+len(name)), ':')
		end := endOfPlainValue(text, start)
		if at = skipSpace(text, end); at >= len(text) {
			return notPlain
		}
		r.values = append(r.values, text[start:end])
		if text[at] == '}' {
			return at + 1
		}
		separator = ','
	}
	return notPlain
}

// endOfPlainValue knows null, text with no escapes, and numbers with no exponent.
func endOfPlainValue(text []byte, at int) int {
	switch {
	case at+len("null") > len(text):
		return notPlain
	case text[at] == '"':
		for at++; at < len(text) && text[at] >= ' ' && text[at] != '\\'; at++ {
			if text[at] == '"' {
				return at + 1
			}
		}
		return notPlain
	case string(text[at:at+len("null")]) == "null":
		return at + len("null")
	case text[at] == '-':
		at++
	}
	end := skipDigits(text, at)
	switch {
	case text[at] == '0' && end > at+1:
		return notPlain
	case end < len(text) && text[end] == '.':
		return skipDigits(text, end+1)
	}
	return end
}

// skipDigits wants at least one.
func skipDigits(text []byte, start int) int {
	at := start
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return notPlain
	}
	return at
}

// skipPast wants a mark at the offset, and skips the space after it too.
func skipPast(text []byte, at int, mark byte) int {
	if at >= len(text) || text[at] != mark {
		return notPlain
	}
	return skipSpace(text, at+1)
}

func skipSpace(text []byte, at int) int {
	const spaces = uint64(1<<' ' | 1<<'\n' | 1<<'\r' | 1<<'\t')
	for at < len(text) && spaces>>text[at]&1 != 0 {
		at++
	}
	return at
}
