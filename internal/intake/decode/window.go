package decode

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"backroom/internal/platform/problem"
)

var errRowTooLong = errors.New("row too long")

func rowTooLong(row int64, limit int) error {
	return problem.New(problem.TooLarge, "row %d is longer than the limit of %d bytes (--max-row-bytes)",
		row, limit).At(row, "")
}

// window passes a body to a tokeniser and keeps the text of the row being read,
// so that a refused row can be stored as it was sent. It also bounds that row.
type window struct {
	source io.Reader
	limit  int
	kept   []byte // the body from offset base on
	base   int64
	mark   int64 // where the current row starts
	given  int64 // how far the tokeniser has got, were it to read all that it has been given
	hidden int64 // how many bytes before that it never saw
	ending error // what the source will say once kept is used up
	err    error // what the source failed with, other than its clean end
}

const (
	// separatorAllowance covers the comma and white space between two rows.
	separatorAllowance = 4096
	readBytes          = 32 << 10
)

// Read stops after a closing brace, so that readPlainRows gets its turn before the next row.
func (w *window) Read(p []byte) (int, error) {
	if w.given-w.mark > int64(w.limit+separatorAllowance) {
		w.err = errRowTooLong
		return 0, w.err
	}
	if len(w.ahead()) == 0 && w.ending == nil {
		w.fill()
	}
	ahead := w.ahead()
	if len(ahead) == 0 {
		if w.ending != io.EOF { //nolint:errorlint // a reader returns it bare
			w.err = w.ending
		}
		return 0, w.ending
	}
	ahead = ahead[:min(len(ahead), len(p))]
	if brace := bytes.IndexByte(ahead, '}'); brace >= 0 {
		ahead = ahead[:brace+1]
	}
	w.given += int64(len(ahead))
	return copy(p, ahead), nil
}

func (w *window) fill() {
	w.kept, w.base = slices.Delete(w.kept, 0, int(w.mark-w.base)), w.mark
	w.kept = slices.Grow(w.kept, readBytes)
	var n int
	n, w.ending = w.source.Read(w.kept[len(w.kept) : len(w.kept)+readBytes])
	w.kept = w.kept[:len(w.kept)+n]
}

// ahead is what has been read from the source and not given to the tokeniser.
func (w *window) ahead() []byte { return w.kept[w.given-w.base:] }

// hide keeps the next bytes from the tokeniser.
func (w *window) hide(n int) { w.given, w.hidden = w.given+int64(n), w.hidden+int64(n) }

// since returns the text from the mark up to an offset.
func (w *window) since(offset int64) []byte { return w.kept[w.mark-w.base : offset-w.base] }
