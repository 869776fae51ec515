package userfeed

import (
	"context"
	"fmt"
	"strings"

	"backroom/internal/postgres/pgbin"
	"backroom/internal/promote"
)

// supersede marks the promoted rows that may replace rejected ones. Each mark costs
// a look-up, so while rejections are few, their keys are read and compared here first.
func (j *judge) supersede(ctx context.Context, chunk *promote.Chunk) error {
	var key []byte
	keyOf := func(cell func(n int, c *column) []byte) []byte {
		key = key[:0]
		for n, c := range j.key { // as text, in which 1.0 is 1
			key = append(j.feed.Columns[c.at].Type.AppendText(key, cell(n, c)), 0)
		}
		return key
	}
	sentKey := func(row *promote.Row) []byte { return keyOf(func(_ int, c *column) []byte { return row.Cells[c.at] }) }

	rejected := map[string]bool{}
	sql := fmt.Sprintf(`SELECT %s FROM %s LIMIT %d`, strings.Join(each(j.key, j.nameOf), ", "), j.feed.Rejected(), chunk.Len())
	stored, err := pgbin.Query(ctx, chunk.Tx.Conn(), sql, nil, func(cells [][]byte) {
		rejected[string(keyOf(func(n int, _ *column) []byte { return cells[n] }))] = true
	})
	if err != nil {
		return fmt.Errorf("read the keys of %s: %w", j.feed.Rejected(), err)
	}
	standing := make([]bool, chunk.Len())
	for i := range chunk.Standing {
		standing[i] = true
	}
	for i, row := range chunk.Rows {
		if !standing[i] {
			rejected[string(sentKey(row))] = true
		}
	}
	for i, row := range chunk.Rows {
		if standing[i] && (stored == int64(chunk.Len()) || rejected[string(sentKey(row))]) {
			chunk.Supersede(row)
		}
	}
	return nil
}
