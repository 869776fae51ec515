package promote

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"

	"backroom/internal/feed"
)

// keyHash stands for one value of a feed's key. The SQL function backroom.key_hash gives the same number.
type keyHash int64

// keyHasher hashes the keys of one feed.
type keyHasher struct {
	feed    *feed.Feed
	columns []int
	text    []byte
}

func newKeyHasher(f *feed.Feed) *keyHasher { return &keyHasher{feed: f, columns: indexes(f, f.Key)} }

// ofRow takes cells by business column. A key with an empty part names no stored row, and has no hash.
func (h *keyHasher) ofRow(cells [][]byte) (hash keyHash, named bool) {
	return h.hash(func(n int) []byte { return cells[h.columns[n]] })
}

// ofKey is ofRow for the key's cells alone.
func (h *keyHasher) ofKey(cells [][]byte) (hash keyHash, named bool) {
	return h.hash(func(n int) []byte { return cells[n] })
}

func (h *keyHasher) hash(part func(n int) []byte) (hash keyHash, named bool) {
	const separator = 0x1f
	h.text = h.text[:0]
	for n, position := range h.columns {
		column, cell := &h.feed.Columns[position], part(n)
		if len(cell) == 0 {
			return 0, false
		}
		if column.Upper {
			cell = bytes.ToUpper(cell)
		}
		// As text, in which 1.0 is 1, and in which an unreadable row keeps its values.
		h.text = append(column.Type.AppendText(h.text, cell), separator)
	}
	sum := sha256.Sum256(h.text)
	return keyHash(binary.BigEndian.Uint64(sum[:])), true
}

// ofUnreadable is the SQL for the hash of a row of rms.unreadable_row, as backroom.index_unreadable_keys indexes it.
func (h *keyHasher) ofUnreadable() string {
	var upper []string
	for _, position := range h.columns {
		if column := &h.feed.Columns[position]; column.Upper {
			upper = append(upper, column.Name)
		}
	}
	return fmt.Sprintf(`backroom.key_hash(as_read, '{%s}', '{%s}')`,
		strings.Join(h.feed.Key, ","), strings.Join(upper, ","))
}
