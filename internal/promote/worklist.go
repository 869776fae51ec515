package promote

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
	"backroom/internal/feed"
	"backroom/internal/postgres"
)

// A staging table's statistics are never right, so plans are forced to one of two kinds.
const (
	byOneScan = `SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL enable_nestloop = off;
		SET LOCAL enable_sort = off; SET LOCAL enable_bitmapscan = off`
	// With no scan or hash to choose, no plan can grow with a table.
	byAddressOrKey = `SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_nestloop = on;
		SET LOCAL enable_sort = on; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_mergejoin = off`
)

// worklist is a thread's waiting rows, by location and then by id. A large backlog is
// listed so an era at a time, or each location would fetch the whole table from disk again.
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
	fetched   []stretch
}

// place is a location and a range of ids: the unit that the list is sorted by.
type place struct{ location, idRange int64 }

func (p place) compare(other place) int {
	if p.location != other.location {
		return cmp.Compare(p.location, other.location)
	}
	return cmp.Compare(p.idRange, other.idRange)
}

func (l *worklist) placeOf(location, id int64) place {
	return place{location, id / int64(l.run.ChunkRows)}
}

// placeSQL is placeOf for a waiting row.
func (l *worklist) placeSQL() string {
	location := "0::bigint"
	if column := chunkLocation(l.feed); column >= 0 {
		location = fmt.Sprintf("coalesce(%s, 0)", l.feed.Columns[column].Name)
	}
	return fmt.Sprintf("%s, %s / %d", location, l.feed.ID, l.run.ChunkRows)
}

// era is the id ranges, inclusive, of some millions of rows that arrived together.
type era struct{ from, through int64 }

// chunksPerEra, over all threads, keeps an era's pages at about half a gigabyte.
const chunksPerEra = 200

// stretch is an era's rows from one place through another.
type stretch struct {
	era         era
	first, last place
	tids        []byte // tidSize bytes a row, in no order
}

const tidSize = 6

func (s *stretch) rows() int { return len(s.tids) / tidSize }

func (s *stretch) holds(p place) bool {
	return s.era.from <= p.idRange && p.idRange <= s.era.through && s.first.compare(p) <= 0 && p.compare(s.last) <= 0
}

// next returns the rows of the next chunk. A chunk ends between two locations
// where it can, so that each stock row is updated once.
func (l *worklist) next(ctx context.Context, tx pgx.Tx) (stretch, error) {
	var chunk stretch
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
		full := chunk.rows() >= l.run.ChunkRows/2 && following.first.location != chunk.last.location
		if chunk.rows() == 0 {
			chunk.era, chunk.first = following.era, following.first
		} else if full || following.era != chunk.era || chunk.rows()+following.rows() > 2*l.run.ChunkRows {
			return chunk, nil
		}
		chunk.last, chunk.tids, l.fetched = following.last, append(chunk.tids, following.tids...), l.fetched[1:]
	}
}

// where is the condition for a waiting row, w, to be on the list.
func (l *worklist) where(args *postgres.Args) string {
	f, share := l.feed, l.share
	bound := func(value string) string {
		return args.Bind(value) + "::text::" + f.Columns[f.MustIndex(f.Partition)].Type.Base().Name
	}
	conditions := []string{cmp.Or(l.condition, "true")}
	if share.From != nil {
		conditions = append(conditions, fmt.Sprintf("%s >= %s", f.Partition, bound(*share.From)))
	}
	if share.Before != nil { // the first share also has the rows with no value
		conditions = append(conditions, fmt.Sprintf("(%s < %s) IS NOT FALSE", f.Partition, bound(*share.Before)))
	}
	if l.run.ArrivedBy != nil { // plain SQL can give a row no time, or one in the future
		conditions = append(conditions, fmt.Sprintf("(create_datetime > %s AND create_datetime <= statement_timestamp()) IS NOT TRUE", args.Bind(*l.run.ArrivedBy)))
	}
	return strings.Join(conditions, " AND ")
}

func (l *worklist) open(ctx context.Context, tx pgx.Tx) error {
	l.fetchSize = 4
	if from, before := l.share.From, l.share.Before; from != nil && before != nil && *from == *before {
		l.exhausted = true
		return nil
	}
	if _, err := tx.Exec(ctx, `CLOSE ALL; `+byOneScan); err != nil {
		return err
	}
	var args postgres.Args
	sql := fmt.Sprintf(`
		DECLARE worklist NO SCROLL CURSOR WITH HOLD FOR
		WITH places (location, id_range, tids) AS MATERIALIZED (SELECT %s, string_agg(tidsend(ctid), '') FROM %s w WHERE %s GROUP BY 1, 2),
		     ranges AS (SELECT id_range, (sum(sum(length(tids))) OVER (ORDER BY id_range))::bigint / %d AS era FROM places GROUP BY 1),
		     eras AS (SELECT id_range, min(id_range) OVER era AS era_from, max(id_range) OVER era AS era_through FROM ranges WINDOW era AS (PARTITION BY era))
		SELECT era_from, era_through, location, id_range, tids, (SELECT max(length(tids)) FROM places)
		  FROM places JOIN eras USING (id_range) ORDER BY era_from, location, id_range`,
		l.placeSQL(), l.feed.Waiting(), l.where(&args), tidSize*l.run.ChunkRows*chunksPerEra/l.run.Threads)
	_, err := tx.Exec(ctx, sql, args...)
	return err
}

func (l *worklist) fetch(ctx context.Context, tx pgx.Tx) error {
	const bytesAtOnce, placesAtOnce = 1 << 20, 5000
	asked := l.fetchSize
	// The statement is described afresh, because its columns come from the cursor.
	rows, _ := tx.Query(ctx, fmt.Sprintf(`FETCH %d FROM worklist`, asked), pgx.QueryExecModeDescribeExec)
	var in era
	var at place
	var tids []byte
	var largest int
	_, err := pgx.ForEachRow(rows, []any{&in.from, &in.through, &at.location, &at.idRange, &tids, &largest}, func() error {
		l.fetched = append(l.fetched, stretch{in, at, at, tids})
		l.fetchSize = min(max(bytesAtOnce/largest, 1), placesAtOnce)
		return nil
	})
	l.exhausted = len(l.fetched) < asked
	return err
}

// rescan runs a statement on whatever now waits within a stretch, wherever it is stored.
func (l *worklist) rescan(ctx context.Context, tx pgx.Tx, s stretch, statement func(condition string) string, each func(cells [][]byte) error) error {
	if _, err := tx.Exec(ctx, byOneScan); err != nil {
		return err
	}
	var args postgres.Args
	sql := statement(fmt.Sprintf("%s AND (%s) BETWEEN (%d, %d) AND (%d, %d) AND %s / %d BETWEEN %d AND %d",
		l.where(&args), l.placeSQL(), s.first.location, s.first.idRange, s.last.location, s.last.idRange,
		l.feed.ID, l.run.ChunkRows, s.era.from, s.era.through))
	if err := postgres.EachRow(ctx, tx, sql, args, each); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, byAddressOrKey)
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
