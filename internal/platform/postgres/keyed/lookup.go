// Package keyed reads and writes many rows of a table by their keys, a statement for all of them.
// Rows are read without locks, and an update notices if one has changed since.
package keyed

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/platform/postgres/planner"
)

// Version is the address and the writer of a production row, as a Lookup saw it.
type Version struct {
	tid  [pgbin.TIDSize]byte
	xmin [4]byte
}

// Compare orders rows as they lie in the table, which is the quickest order to update them in.
func (v Version) Compare(other Version) int { return bytes.Compare(v.tid[:], other.tid[:]) }

// WrittenSince reports whether the row's writer is a given transaction or a later one. Their ids go round in
// a circle, so it can take a row that is two thousand million transactions old for a new one, but never the reverse.
func (v Version) WrittenSince(transaction uint32) bool {
	return int32(binary.BigEndian.Uint32(v.xmin[:])-transaction) >= 0
}

// Found gets a key's position, and the version and selected cells of its row. The cells are valid only during the call.
type Found func(n int, v Version, cells [][]byte)

// Lookup probes a table's index for each of some distinct keys, and calls found for
// the rows that exist. It takes no row locks: an Update notices if a row has changed.
func Lookup(ctx context.Context, tx pgx.Tx, table string, keys Columns, selected []string, found Found) error {
	var trip pgbin.Trip
	LookupOn(&trip, table, keys, selected, found)
	return send(ctx, tx, &trip, table)
}

// LookupOn adds a Lookup to a trip.
func LookupOn(trip *pgbin.Trip, table string, keys Columns, selected []string, found Found) {
	newLookup(trip, table, keys, selected, found).find(keys.arrays)
}

// LockOn is LookupOn, but keeps the rows from changing until the chunk ends.
func LockOn(trip *pgbin.Trip, table string, keys Columns, selected []string, found Found) {
	l := newLookup(trip, table, keys, selected, found)
	l.locking = " FOR NO KEY UPDATE"
	l.find(keys.arrays)
}

func send(ctx context.Context, tx pgx.Tx, trip *pgbin.Trip, table string) error {
	if _, err := trip.Send(ctx, tx.Conn()); err != nil {
		return fmt.Errorf("read %s: %w", table, err)
	}
	return nil
}

// Scan is for a statement that must read whole tables, which planner.ByKey would plan badly.
func Scan(ctx context.Context, tx pgx.Tx, sql string, arrays []*pgbin.Array, each func(cells [][]byte)) error {
	var trip pgbin.Trip
	trip.Exec(string(planner.OneScanSorted))
	trip.Query(sql, arrays, each)
	trip.Exec(string(planner.ByKey))
	_, err := trip.Send(ctx, tx.Conn())
	return err
}

// LookupDense is Lookup for keys that often cover all of a location's items, as those of a full refresh do.
func LookupDense(ctx context.Context, tx pgx.Tx, table string, keys Columns, selected []string, found Found) error {
	if len(keys.arrays) != 2 || keys.arrays[1].Of != pgbin.TextType {
		return Lookup(ctx, tx, table, keys, selected, found)
	}
	l := newLookup(&pgbin.Trip{}, table, keys, selected, found)
	runs := l.byLocation(keys.arrays)
	for _, r := range runs {
		l.byRange(r)
	}
	if err := send(ctx, tx, l.trip, table); err != nil {
		return err
	}
	for _, r := range runs {
		if r.cutShort {
			l.byList(r)
		}
	}
	return send(ctx, tx, l.trip, table)
}

type lookup struct {
	trip     *pgbin.Trip
	table    string
	names    []string
	selected string
	locking  string
	found    Found
}

func newLookup(trip *pgbin.Trip, table string, keys Columns, selected []string, found Found) *lookup {
	columns := strings.Join(append([]string{"ctid", "xmin"}, selected...), ", ")
	return &lookup{trip: trip, table: table, names: keys.names, selected: columns, found: found}
}

func (l *lookup) find(keys []*pgbin.Array) {
	if len(keys) != 2 {
		l.oneByOne(keys, func(n int) int { return n })
		return
	}
	for _, r := range l.byLocation(keys) {
		l.byList(r)
	}
}

// report takes a row whose first cell told which key it has.
func (l *lookup) report(n int, cells [][]byte) {
	l.found(n, Version{[pgbin.TIDSize]byte(cells[1]), [4]byte(cells[2])}, cells[3:])
}

func (l *lookup) oneByOne(keys []*pgbin.Array, position func(n int) int) {
	if keys[0].Len == 0 {
		return
	}
	// OFFSET 0 keeps the planner from turning the probes into a join of its own choosing.
	sql := fmt.Sprintf(`
		SELECT k.n, t.* FROM %s WITH ORDINALITY AS k (%s, n), LATERAL (SELECT %s FROM %s t WHERE %s OFFSET 0%s) t`,
		pgbin.Unnest(keys), strings.Join(l.names, ", "), l.selected, l.table,
		Pairs("t.%[1]s = k.%[1]s", " AND ", l.names), l.locking)
	l.trip.Query(sql, keys, func(cells [][]byte) { l.report(position(int(pgbin.Int(cells[0]))-1), cells) })
}

// run is many items of one location. They take half the time in a single index scan that they would one by one.
type run struct {
	location *pgbin.Array
	itemType pgbin.Type
	codes    [][]byte // of all the keys
	wanted   []int    // the positions of those in the run that are yet to be read
	cutShort bool     // see byRange
}

// byLocation returns the long runs among keys of two parts, and looks the other keys up.
func (l *lookup) byLocation(keys []*pgbin.Array) (runs []*run) {
	const longRun = 200
	locs, codes := keys[0].Cells(), keys[1].Cells()
	rest, restPositions := pgbin.NewArrays(keys[0].Of, keys[1].Of), []int{}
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
		r := &run{location: &pgbin.Array{Of: keys[0].Of}, itemType: keys[1].Of, codes: codes}
		r.location.Add(locs[start])
		for n := start; n < end; n++ {
			r.wanted = append(r.wanted, n)
		}
		runs = append(runs, r)
	}
	l.oneByOne(rest, func(n int) int { return restPositions[n] })
	return runs
}

func (l *lookup) byList(r *run) {
	if len(r.wanted) == 0 {
		return
	}
	items, positions := &pgbin.Array{Of: r.itemType}, make(map[string]int, len(r.wanted))
	for _, n := range r.wanted {
		items.Add(r.codes[n])
		positions[string(r.codes[n])] = n
	}
	sql := fmt.Sprintf(`
		SELECT %[1]s, %[2]s FROM %[3]s t
		 WHERE %[4]s = (SELECT ($1::%[5]s[])[1]) AND %[1]s = ANY((SELECT $2::%[6]s[])::%[6]s[])%[7]s`,
		l.names[1], l.selected, l.table, l.names[0], r.location.Of.Name, items.Of.Name, l.locking)
	l.trip.Query(sql, []*pgbin.Array{r.location, items}, func(cells [][]byte) {
		l.report(positions[string(cells[0])], cells)
	})
}

// byRange reads a location's items from the lowest wanted one to the highest, which costs a third of finding each.
// It is cut short if they lie among many others.
// The items' collation must be C, so that the database and Go sort them alike.
func (l *lookup) byRange(r *run) {
	slices.SortFunc(r.wanted, func(a, b int) int { return bytes.Compare(r.codes[a], r.codes[b]) })
	bounds := &pgbin.Array{Of: pgbin.TextType}
	bounds.AddText(string(r.codes[r.wanted[0]]))
	bounds.AddText(string(r.codes[r.wanted[len(r.wanted)-1]]))
	read, limit := 0, len(r.wanted)*3/2
	sql := fmt.Sprintf(`
		SELECT %[1]s, %[2]s FROM %[3]s t
		 WHERE %[4]s = (SELECT ($1::%[5]s[])[1])
		   AND %[1]s BETWEEN (SELECT ($2::text[])[1]) AND (SELECT ($2::text[])[2])
		 ORDER BY t.%[1]s LIMIT %[6]d`, l.names[1], l.selected, l.table, l.names[0], r.location.Of.Name, limit)
	l.trip.Query(sql, []*pgbin.Array{r.location, bounds}, func(cells [][]byte) {
		read++
		r.cutShort = read == limit
		for ; len(r.wanted) > 0 && bytes.Compare(r.codes[r.wanted[0]], cells[0]) <= 0; r.wanted = r.wanted[1:] {
			if bytes.Equal(r.codes[r.wanted[0]], cells[0]) {
				l.report(r.wanted[0], cells)
			}
		}
	})
}
