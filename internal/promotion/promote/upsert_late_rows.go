package promote

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres"
	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/platform/postgres/planner"
)

// lateRows keeps one thread's late rows from undoing newer values. A row is late if one that arrived
// after it has been promoted, as when it was rejected and waits again. Most batches have none. Otherwise
// the thread reads the log once, for the keys of all its late rows.
type lateRows struct {
	list *worklist
	// follows says that this batch may have promoted rows with the same keys as those on the list.
	// At a thread's start it has not, and what the other threads log makes none of its rows late.
	follows bool

	file    int64     // of the list, when horizon was read
	horizon int64     // the last arrival in the log
	doubts  int64     // and in backroom.doubtful_row
	asked   []keyHash // sorted: the keys that the log was read for
	since   int64     // and the arrival that it was read from
	logged  map[keyHash][]loggedSet
}

// loggedSet is the last time that some columns were set together for one key.
type loggedSet struct {
	arrival int64
	columns columnSet
	stores  feed.Stores // of the sender
}

// Overtaken reports whether a row that arrived later has set a column. The row's cell there is then nil.
func (r *Row) Overtaken(column int) bool { return r.overtaken.has(column) }

// IgnoreOvertaken shows on a row's load that one of its values gives way to a newer one.
func (c *Chunk) IgnoreOvertaken(row *Row, column int) {
	doubted := c.upserts.doubted[row.index]
	if doubted.has(column) || doubted != nil && !c.upserts.overtaken[row.index].has(column) {
		c.IgnoreDoubtful(row, column)
		return
	}
	const advice = "A row that arrived later has set this column, and its value stays. To change it, send a new row"
	c.Ignore(row, c.Feed.Columns[column].Name, advice)
}

// blankOvertaken hides from the Judge the values that later rows have replaced.
func (r *Row) blankOvertaken(overtaken columnSet) {
	r.overtaken = overtaken
	for column := range overtaken {
		if overtaken.has(column) {
			r.Cells[column] = nil
		}
	}
}

// before returns a Judge that finds the overtaken values of a chunk, and then calls judge.
func (l *lateRows) before(judge Judge) Judge {
	return func(ctx context.Context, chunk *Chunk) error {
		clear(chunk.upserts.overtaken)
		clear(chunk.upserts.doubted)
		err := l.findOvertaken(ctx, chunk)
		if err == nil {
			err = chunk.findDoubted(ctx, l.doubts)
		}
		if err != nil {
			return fmt.Errorf("look for newer values than those in %s: %w", chunk.Feed.Table, err)
		}
		return judge(ctx, chunk)
	}
}

func (l *lateRows) findOvertaken(ctx context.Context, chunk *Chunk) error {
	if err := l.readHorizon(ctx, chunk); err != nil {
		return err
	}
	if !slices.ContainsFunc(chunk.rows, func(r rowRef) bool { return r.arrival < l.horizon }) {
		return nil
	}
	list := chunk.newKeyList()
	for _, row := range chunk.Rows {
		list.addRow(row.Cells)
	}
	keys, err := list.finish(ctx, chunk.Tx)
	if err != nil {
		return err
	}
	if !l.knows(chunk, keys) { // at the first late row, and again only if rows have been edited since
		if err := l.listKeys(ctx, chunk, keys); err != nil {
			return err
		}
		if err := l.readLog(ctx, chunk); err != nil {
			return err
		}
	}
	for i, row := range chunk.Rows {
		if logged := l.logged[keys[i]]; logged != nil {
			l.overtake(chunk, row, chunk.mayOvertake(row, logged))
		}
	}
	return nil
}

// knows reports whether the log has been read for all the late rows of a chunk, whose keys it is given.
func (l *lateRows) knows(chunk *Chunk, keys []keyHash) bool {
	for i, row := range chunk.rows {
		if row.arrival < l.horizon && (row.arrival < l.since || !l.wasAsked(keys[i])) {
			return false
		}
	}
	return true
}

func (l *lateRows) wasAsked(key keyHash) bool {
	_, found := slices.BinarySearch(l.asked, key)
	return found
}

// readHorizon does so each time that the rows are listed. Within one list, a key's rows are in order.
func (l *lateRows) readHorizon(ctx context.Context, chunk *Chunk) error {
	if l.file == l.list.file {
		return nil
	}
	err := chunk.Tx.QueryRow(ctx, `
		SELECT coalesce(max(last_arrival), 0),
		       (SELECT coalesce(max(arrival), -1) FROM backroom.doubtful_row WHERE staging_table = $1)
		  FROM backroom.upsert_log WHERE staging_table = $1 AND (batch_id <> $2 OR $3)`,
		chunk.Feed.Table, chunk.BatchID, l.follows).Scan(&l.horizon, &l.doubts)
	l.file, l.follows, l.asked = l.list.file, true, nil
	return err
}

// listKeys gathers the keys of the late rows that still wait in the share, beside those of the chunk.
func (l *lateRows) listKeys(ctx context.Context, chunk *Chunk, inChunk []keyHash) error {
	l.since = l.horizon
	for _, row := range chunk.rows {
		l.since = min(l.since, row.arrival)
	}
	waiting := chunk.newKeyList()
	f := chunk.Feed
	var args postgres.Args
	sql := fmt.Sprintf(`SELECT %[1]s, %[2]s FROM %[3]s w WHERE %[1]s < %[4]d AND %[5]s`,
		f.ArrivalOf("w"), strings.Join(f.Key, ", "), f.Waiting(), l.horizon, l.list.shareSQL(&args))
	if err := planner.Use(ctx, chunk.Tx, planner.OneScan); err != nil {
		return err
	}
	err := postgres.EachRow(ctx, chunk.Tx, sql, args, func(cells [][]byte) error {
		l.since = min(l.since, pgbin.Int(cells[0]))
		waiting.addKey(cells[1:])
		return nil
	})
	if err != nil {
		return err
	}
	if err := planner.Use(ctx, chunk.Tx, planner.ByKey); err != nil {
		return err
	}
	keys, err := waiting.finish(ctx, chunk.Tx)
	l.asked = append(keys, inChunk...)
	slices.Sort(l.asked)
	return err
}

func (l *lateRows) readLog(ctx context.Context, chunk *Chunk) error {
	l.logged = map[keyHash][]loggedSet{}
	const sql = `SELECT columns, keys, arrivals, stores FROM backroom.upsert_log
		WHERE staging_table = $1 AND last_arrival > $2`
	return postgres.EachRow(ctx, chunk.Tx, sql, postgres.Args{chunk.Feed.Table, l.since}, func(cells [][]byte) error {
		columns := columnsNamed(chunk.Feed, cells[0])
		arrivals := pgbin.Elements(cells[2])
		stores := feed.StoresIn(cells[3])
		for n, cell := range pgbin.Elements(cells[1]) {
			if key, arrival := keyHash(pgbin.Int(cell)), pgbin.Int(arrivals[n]); arrival > l.since && l.wasAsked(key) {
				l.note(key, loggedSet{arrival, columns, stores})
			}
		}
		return nil
	})
}

func (l *lateRows) note(key keyHash, set loggedSet) {
	sets := l.logged[key]
	same := slices.IndexFunc(sets, func(s loggedSet) bool {
		return slices.Equal(s.columns, set.columns) && slices.Equal(s.stores, set.stores)
	})
	if same < 0 {
		l.logged[key] = append(sets, set)
	} else {
		sets[same].arrival = max(sets[same].arrival, set.arrival)
	}
}

// overtake notes the columns that were set after a row arrived, and shows on its load those that it holds.
func (l *lateRows) overtake(chunk *Chunk, row *Row, logged []loggedSet) {
	overtaken := newColumnSet(chunk.Feed)
	for _, set := range logged {
		if set.arrival > row.Arrival {
			overtaken.add(set.columns)
		}
	}
	if overtaken.isEmpty() {
		return
	}
	chunk.upserts.overtaken[row.index] = overtaken
	chunk.ignoreHeld(row, overtaken)
}

// ignoreHeld shows on a row's load those of some overtaken columns that it holds.
func (c *Chunk) ignoreHeld(row *Row, overtaken columnSet) {
	held := c.held(newColumnSet(c.Feed), row.Cells)
	for column := range held {
		if held.has(column) && overtaken.has(column) {
			c.IgnoreOvertaken(row, column)
		}
	}
}
