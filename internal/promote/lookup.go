package promote

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/postgres/pgbin"
)

// Version is the address and the writer of a production row, as a Lookup saw it.
type Version struct {
	tid  [tidSize]byte
	xmin [4]byte
}

// Found gets a key's position, and the version and selected cells of its row. The cells are valid only during the call.
type Found func(n int, v Version, cells [][]byte)

// Lookup probes a table's index for each of some distinct keys, and calls found for
// the rows that exist. It takes no row locks: an Update notices if a row has changed.
func Lookup(ctx context.Context, tx pgx.Tx, table string, keys Columns, selected []string, found Found) error {
	return find(ctx, tx, table, keys, selected, found, "")
}

// Lock is Lookup, but keeps the rows from changing until the chunk ends.
func Lock(ctx context.Context, tx pgx.Tx, table string, keys Columns, selected []string, found Found) error {
	return find(ctx, tx, table, keys, selected, found, " FOR NO KEY UPDATE")
}

// Scan is for a Judge's statement that must read whole tables, which ByAddressOrKey would plan badly.
func Scan(ctx context.Context, tx pgx.Tx, sql string, arrays []*pgbin.Array, each func(cells [][]byte)) error {
	if _, err := tx.Exec(ctx, byOneScan+`; SET LOCAL enable_sort = on`); err != nil {
		return err
	}
	if _, err := pgbin.Query(ctx, tx.Conn(), sql, arrays, each); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, ByAddressOrKey)
	return err
}

func find(ctx context.Context, tx pgx.Tx, table string, keys Columns, selected []string, found Found, locking string) error {
	l := lookup{tx: tx, locking: locking, table: table, names: keys.names, selected: strings.Join(append([]string{"ctid", "xmin"}, selected...), ", "), found: found}
	var err error
	if len(keys.arrays) == 2 {
		err = l.byLocation(ctx, keys.arrays[0], keys.arrays[1])
	} else {
		err = l.oneByOne(ctx, keys.arrays, func(n int) int { return n })
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", table, err)
	}
	return nil
}

type lookup struct {
	tx       pgx.Tx
	table    string
	names    []string
	selected string
	locking  string
	found    Found
}

// query runs a statement whose rows start with something that position turns into the key's.
func (l *lookup) query(ctx context.Context, sql string, arrays []*pgbin.Array, position func(cell []byte) int) error {
	_, err := pgbin.Query(ctx, l.tx.Conn(), sql, arrays, func(cells [][]byte) {
		l.found(position(cells[0]), Version{[tidSize]byte(cells[1]), [4]byte(cells[2])}, cells[3:])
	})
	return err
}

func (l *lookup) oneByOne(ctx context.Context, keys []*pgbin.Array, position func(n int) int) error {
	if keys[0].Len == 0 {
		return nil
	}
	// OFFSET 0 keeps the planner from turning the probes into a join of its own choosing.
	sql := fmt.Sprintf(`SELECT k.n, t.* FROM %s WITH ORDINALITY AS k (%s, n), LATERAL (SELECT %s FROM %s t WHERE %s OFFSET 0%s) t`,
		pgbin.Unnest(keys), strings.Join(l.names, ", "), l.selected, l.table, pairs("t.%[1]s = k.%[1]s", " AND ", l.names), l.locking)
	return l.query(ctx, sql, keys, func(n []byte) int { return position(int(pgbin.Int(n)) - 1) })
}

// byLocation gives each long run of one location's items a single index scan,
// which takes half the time of a probe for each. The other keys go one by one.
func (l *lookup) byLocation(ctx context.Context, locations, items *pgbin.Array) error {
	const longRun = 200
	locs, codes := locations.Cells(), items.Cells()
	rest, restPositions := pgbin.NewArrays(locations.Of, items.Of), []int{}
	sql := fmt.Sprintf(`SELECT %[1]s, %[2]s FROM %[3]s t WHERE %[4]s = (SELECT ($1::%[5]s[])[1]) AND %[1]s = ANY((SELECT $2::%[6]s[])::%[6]s[])%[7]s`,
		l.names[1], l.selected, l.table, l.names[0], locations.Of.Name, items.Of.Name, l.locking)
	for start, end := 0, 0; start < len(locs); start = end {
		for end < len(locs) && bytes.Equal(locs[end], locs[start]) {
			end++
		}
		if end-start < longRun {
			for n := start; n < end; n++ {
				rest[0].Add(locs[n])
				rest[1].Add(codes[n])
				restPositions = append(restPositions, n)
			}
			continue
		}
		run, positions := pgbin.NewArrays(locations.Of, items.Of), make(map[string]int, end-start)
		run[0].Add(locs[start])
		for n := start; n < end; n++ {
			run[1].Add(codes[n])
			positions[string(codes[n])] = n
		}
		if err := l.query(ctx, sql, run, func(code []byte) int { return positions[string(code)] }); err != nil {
			return err
		}
	}
	return l.oneByOne(ctx, rest, func(n int) int { return restPositions[n] })
}
