package promote

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
	"backroom/internal/postgres/pgbin"
)

// Version is the address and the writer of a production row, as a Lookup saw it.
type Version struct {
	tid  [tidSize]byte
	xmin [4]byte
}

// Columns are parallel arrays, each named for a table's column.
type Columns struct {
	names  []string
	arrays []*pgbin.Array
}

// Column adds a column, and returns the array to fill.
func (c *Columns) Column(name string, of pgbin.Type) *pgbin.Array {
	array := &pgbin.Array{Of: of}
	c.names, c.arrays = append(c.names, name), append(c.arrays, array)
	return array
}

// Lookup probes a table's index once for each key. For every row that exists it
// calls found with the key's position and the selected cells, which are valid only
// during the call. It takes no row locks: an Update notices if a row has changed.
func Lookup(ctx context.Context, tx pgx.Tx, table string, keys Columns, selected []string, found func(n int, v Version, cells [][]byte)) error {
	if keys.arrays[0].Len == 0 {
		return nil
	}
	// OFFSET 0 keeps the planner from turning the probes into a join of its own choosing.
	sql := fmt.Sprintf(`
		SELECT k.n, t.* FROM %s WITH ORDINALITY AS k (%s, n),
		       LATERAL (SELECT %s FROM %s t WHERE %s OFFSET 0) t`,
		pgbin.Unnest(keys.arrays), strings.Join(keys.names, ", "),
		strings.Join(append([]string{"ctid", "xmin"}, selected...), ", "), table, pairs("t.%[1]s = k.%[1]s", " AND ", keys.names))
	_, err := pgbin.Query(ctx, tx, sql, keys.arrays, func(cells [][]byte) {
		found(int(pgbin.Int(cells[0]))-1, Version{[tidSize]byte(cells[1]), [4]byte(cells[2])}, cells[3:])
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", table, err)
	}
	return nil
}

func pairs(format, separator string, names []string) string {
	parts := make([]string, len(names))
	for i, name := range names {
		parts[i] = fmt.Sprintf(format, name)
	}
	return strings.Join(parts, separator)
}

// Update sets columns of rows that a Lookup found. Add each row with Row, and its new values to the columns.
type Update struct {
	Columns
	tids, xmins pgbin.Array
}

// Row adds a row to change.
func (u *Update) Row(v Version) {
	u.tids.Add(v.tid[:])
	u.xmins.Add(v.xmin[:])
}

// Apply writes the values. It returns batch.ErrChanged if any row is no longer the
// one that was read, so a value computed from an old one never overwrites a newer.
func (u *Update) Apply(ctx context.Context, tx pgx.Tx, table string) error {
	if u.tids.Len == 0 {
		return nil
	}
	u.tids.Of, u.xmins.Of = pgbin.TIDType, pgbin.XIDType
	arrays := append([]*pgbin.Array{&u.tids, &u.xmins}, u.arrays...)
	sql := fmt.Sprintf(`UPDATE %s t SET %s FROM %s AS k (row_tid, row_xmin, %s) WHERE t.ctid = k.row_tid AND t.xmin = k.row_xmin`,
		table, pairs("%[1]s = k.%[1]s", ", ", u.names), pgbin.Unnest(arrays), strings.Join(u.names, ", "))
	updated, err := pgbin.Query(ctx, tx, sql, arrays, nil)
	if err == nil && updated != int64(u.tids.Len) {
		err = batch.ErrChanged
	}
	if err != nil {
		return fmt.Errorf("update %s: %w", table, err)
	}
	return nil
}
