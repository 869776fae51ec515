package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf16"

	"backroom/internal/intake/tempfile"
	"backroom/internal/platform/problem"
)

const (
	mostSharedStrings = 3_000_000
	// Once the shared strings take this many bytes, the rest go to disk.
	stringsInMemory = 8 << 20
)

// ErrSpool marks a failure of the temporary folder, for which the workbook is not to blame.
var ErrSpool = errors.New("unpack a workbook (--spool-dir)")

// sharedStrings are the texts that cells name by number. They lie end to end, in memory and then in a file.
type sharedStrings struct {
	offsets []int64 // of each, and of the end
	first   []byte
	rest    *tempfile.File
}

func (b *Book) readSharedStrings(spool *tempfile.Room) error {
	s := &b.strings
	s.offsets = []int64{0}
	var unwritten []byte
	var written int64
	err := eachElement(b.archive, b.partOfType("sharedStrings"), b.limits.RowBytes, func(p *part) (err error) {
		if string(p.name) != "si" {
			return nil
		}
		if len(s.offsets) > mostSharedStrings {
			return problem.New(problem.TooLarge, "the workbook has over %d different texts; save the sheet as CSV",
				mostSharedStrings)
		}
		unwritten, err = p.appendRichText(unwritten)
		s.offsets = append(s.offsets, written+int64(len(unwritten)))
		if err == nil && len(unwritten) > 64<<10 {
			err = s.write(unwritten, spool)
			written, unwritten = written+int64(len(unwritten)), unwritten[:0]
		}
		return err
	})
	if err != nil && !errors.Is(err, errNoPart) {
		return err
	}
	return s.write(unwritten, spool)
}

func (s *sharedStrings) write(texts []byte, spool *tempfile.Room) (err error) {
	if len(s.first) < stringsInMemory {
		s.first = append(s.first, texts...)
		return nil
	}
	if s.rest == nil {
		s.rest, err = spool.New()
	}
	if err == nil {
		_, err = s.rest.Write(texts)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrSpool, err)
	}
	return nil
}

// appendNumbered appends the text that a cell names. It may overwrite the number.
func (s *sharedStrings) appendNumbered(dst, number []byte) ([]byte, error) {
	n, err := strconv.Atoi(string(bytes.TrimSpace(number)))
	if err != nil || n < 0 || n >= len(s.offsets)-1 {
		return dst, fmt.Errorf("a cell names the shared text %s, which is missing", problem.Quote(number))
	}
	start, end := s.offsets[n], s.offsets[n+1]
	if end <= int64(len(s.first)) {
		return append(dst, s.first[start:end]...), nil
	}
	size := int(end - start)
	dst = slices.Grow(dst, size)[:len(dst)+size]
	if _, err := s.rest.ReadAt(dst[len(dst)-size:], start-int64(len(s.first))); err != nil {
		return dst, fmt.Errorf("%w: %v", ErrSpool, err) //nolint:errorlint // an io.EOF must not end the sheet
	}
	return dst, nil
}

// appendRichText appends the text of an <si> or an <is>, whose runs may each have a font. It leaves out
// the phonetic hints, which are in <rPh>.
func (p *part) appendRichText(dst []byte) ([]byte, error) {
	start := len(dst)
	appendIfText := func() (err error) {
		if string(p.name) == "t" {
			dst, err = p.appendText(dst)
		}
		return err
	}
	err := p.eachChild(func() error {
		if string(p.name) == "r" {
			return p.eachChild(appendIfText)
		}
		return appendIfText()
	})
	return unescapeFrom(dst, start), err
}

// escapes are how a workbook stores what XML cannot, in UTF-16: _x000D_ is a carriage return.
var escapes = regexp.MustCompile(`(_x[[:xdigit:]]{4}_)+`)

func unescapeFrom(text []byte, start int) []byte {
	if !bytes.Contains(text[start:], []byte("_x")) {
		return text
	}
	return append(text[:start], escapes.ReplaceAllFunc(text[start:], func(run []byte) []byte {
		var units []uint16
		for escape := range slices.Chunk(run, len("_x000D_")) {
			unit, _ := strconv.ParseUint(string(escape[2:6]), 16, 16)
			units = append(units, uint16(unit))
		}
		return []byte(string(utf16.Decode(units)))
	})...)
}
