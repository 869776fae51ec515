package promote

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
	"backroom/internal/feed"
	"backroom/internal/postgres"
)

// worklist is a thread's waiting rows, by location and then by id.
//
// A B-tree on the staging table would give that order, but would halve the rate
// of loading. One scan groups the rows' physical addresses instead, into a cursor
// that the database holds, so memory here does not grow with the table.
type worklist struct {
	feed      *feed.Feed
	run       batch.Run
	share     batch.Share
	condition string

	fetchSize int // 0 until the cursor is open
	exhausted bool
	fetched   []span
}

// span is one location's rows within a range of ids.
type span struct {
	Location int64
	Tids     []byte // tidSize bytes a row, in no order
	IDsXOR   int64  // to notice that an address now holds another row
}

const tidSize = 6

func (s *span) rows() int { return len(s.Tids) / tidSize }

// next returns the spans of the next chunk as one. A chunk ends between two
// locations where it can, so that each stock row is updated once.
func (l *worklist) next(ctx context.Context, tx pgx.Tx) (span, error) {
	var chunk span
	if l.fetchSize == 0 {
		if err := l.open(ctx, tx); err != nil {
			return chunk, err
		}
	}
	for {
		if len(l.fetched) == 0 && !l.exhausted {
			if err := l.fetch(ctx, tx); err != nil {
				return chunk, err
			}
		}
		if len(l.fetched) == 0 {
			return chunk, nil
		}
		following := l.fetched[0]
		full := chunk.rows() >= l.run.ChunkRows/2 && following.Location != chunk.Location
		if chunk.rows() > 0 && (full || chunk.rows()+following.rows() > 2*l.run.ChunkRows) {
			return chunk, nil
		}
		chunk = span{following.Location, append(chunk.Tids, following.Tids...), chunk.IDsXOR ^ following.IDsXOR}
		l.fetched = l.fetched[1:]
	}
}

func (l *worklist) empty() bool { return l.exhausted && len(l.fetched) == 0 }

func (l *worklist) open(ctx context.Context, tx pgx.Tx) error {
	f, share := l.feed, l.share
	l.fetchSize = 4
	if share.From != nil && share.Before != nil && *share.From == *share.Before {
		l.exhausted = true
		return nil
	}
	var args postgres.Args
	bound := func(value string) string {
		return args.Bind(value) + "::text::" + f.Columns[f.MustIndex(f.Partition)].Type.Base().Name
	}
	conditions := []string{"true"}
	if share.From != nil {
		conditions = append(conditions, fmt.Sprintf("%s >= %s", f.Partition, bound(*share.From)))
	}
	if share.Before != nil && share.From != nil {
		conditions = append(conditions, fmt.Sprintf("%s < %s", f.Partition, bound(*share.Before)))
	} else if share.Before != nil { // the first share also has the rows with no value
		conditions = append(conditions, fmt.Sprintf("(%s < %s) IS NOT FALSE", f.Partition, bound(*share.Before)))
	}
	if l.run.ThroughID != nil {
		conditions = append(conditions, fmt.Sprintf("%s <= %s", f.ID, args.Bind(*l.run.ThroughID)))
	}
	if l.condition != "" {
		conditions = append(conditions, l.condition)
	}
	location := "0::bigint"
	if column := chunkLocation(f); column >= 0 {
		location = fmt.Sprintf("coalesce(%s, 0)", f.Columns[column].Name)
	}

	// The table's statistics are never right, so the plan is forced: one scan, hashed.
	if _, err := tx.Exec(ctx, `CLOSE ALL; SET LOCAL enable_sort = off; SET LOCAL enable_nestloop = off; SET LOCAL enable_bitmapscan = off`); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, fmt.Sprintf(`
		DECLARE worklist NO SCROLL CURSOR WITH HOLD FOR
		WITH spans AS MATERIALIZED (
		    SELECT %[1]s AS location, %[2]s / %[3]d AS id_range, string_agg(tidsend(ctid), '') AS tids, bit_xor(%[2]s) AS ids_xor
		      FROM %[4]s w WHERE %[5]s GROUP BY 1, 2)
		SELECT location, tids, ids_xor, (SELECT max(length(tids)) FROM spans) FROM spans ORDER BY location, id_range`,
		location, f.ID, l.run.ChunkRows, f.Waiting(), strings.Join(conditions, " AND ")), args...)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `SET LOCAL enable_sort = DEFAULT; SET LOCAL enable_nestloop = DEFAULT; SET LOCAL enable_bitmapscan = DEFAULT`)
	return err
}

func (l *worklist) fetch(ctx context.Context, tx pgx.Tx) error {
	const bytesAtOnce, spansAtOnce = 1 << 20, 5000
	asked := l.fetchSize
	// The statement is described afresh, because its columns come from the cursor.
	rows, _ := tx.Query(ctx, fmt.Sprintf(`FETCH %d FROM worklist`, asked), pgx.QueryExecModeDescribeExec)
	var s span
	var largest int
	_, err := pgx.ForEachRow(rows, []any{&s.Location, &s.Tids, &s.IDsXOR, &largest}, func() error {
		l.fetched = append(l.fetched, s)
		l.fetchSize = min(max(bytesAtOnce/largest, 1), spansAtOnce)
		return nil
	})
	l.exhausted = len(l.fetched) < asked
	return err
}

// chunkLocation returns the column that a chunk's rows are gathered by, or -1.
// That pays only where a location has many rows.
func chunkLocation(f *feed.Feed) int {
	if len(f.Key) == 1 {
		return -1
	}
	return f.Index(f.Location)
}
