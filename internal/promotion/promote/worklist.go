package promote

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres"
	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/platform/postgres/planner"
	"backroom/internal/promotion/batch"
)

// worklist is a thread's waiting rows, by group and then by arrival. A group is a location, or a date,
// or else all the rows. A document's rows are all listed with its first, under its earliest date. A large
// backlog is listed a few million rows at a time, or each location would fetch the whole table from disk again.
//
// A B-tree on the staging table would give that order, but would halve the rate
// of loading. One scan groups the rows' physical addresses instead, into a cursor
// that the database holds, so memory here does not grow with the table.
type worklist struct {
	feed      *feed.Feed
	run       batch.Run
	share     batch.Share
	condition string
	byDate    string

	file      int64 // in which the table was stored when it was listed
	fetchSize int   // 0 until the cursor is open
	exhausted bool
	fetched   []keyRange
}

// sortKey is a group and a range of arrivals, which are mostly ids. The rows of one key go in one chunk.
// Each document is a range of its own, because the lines of many can lie among each other.
type sortKey struct{ group, idRange int64 }

func (k sortKey) compare(other sortKey) int {
	if k.group != other.group {
		return cmp.Compare(k.group, other.group)
	}
	return cmp.Compare(k.idRange, other.idRange)
}

func (l *worklist) sortKeyOf(group, arrival int64) sortKey {
	if l.feed.HasDocuments() {
		return sortKey{group, arrival}
	}
	return sortKey{group, arrival / int64(l.run.ChunkRows)}
}

// segment is the id ranges, inclusive, of a few million rows that arrived together, and are listed together.
type segment struct{ from, through int64 }

// chunksPerSegment, over all threads, keeps a segment's pages at about half a gigabyte.
const chunksPerSegment = 200

// keyRange is a segment's rows from one sort key through another.
type keyRange struct {
	segment     segment
	first, last sortKey
	tids        []byte // pgbin.TIDSize bytes a row, in no order
}

func (s *keyRange) rows() int { return len(s.tids) / pgbin.TIDSize }

func (s *keyRange) holds(k sortKey) bool {
	return s.segment.from <= k.idRange && k.idRange <= s.segment.through && s.first.compare(k) <= 0 &&
		k.compare(s.last) <= 0
}

// holdAddresses adds to a trip the locks that keep the table from being rewritten, and then reads which file it is in.
// VACUUM FULL, CLUSTER, TRUNCATE and ALTER TABLE move rows to other addresses, always in a new file.
func (l *worklist) holdAddresses(trip *pgbin.Trip, file *int64) {
	// The parent first, as ALTER TABLE takes them, or the two would deadlock.
	trip.Exec(fmt.Sprintf(`LOCK ONLY %s IN ACCESS SHARE MODE; LOCK %s IN ROW EXCLUSIVE MODE`, l.feed.Relation(),
		l.feed.Waiting()))
	trip.QueryRow(fmt.Sprintf(`SELECT pg_relation_filenode('%s')::bigint`, l.feed.Waiting()),
		func(cells [][]byte) { *file = pgbin.Int(cells[0]) })
}

// restart has the next chunk list the rows that are still waiting.
func (l *worklist) restart() { l.fetchSize, l.exhausted, l.fetched = 0, false, nil }

// next returns the rows of the next chunk. A chunk ends between two groups
// where it can, so that each stock row is updated once.
func (l *worklist) next(ctx context.Context, tx pgx.Tx) (keyRange, error) {
	var chunk keyRange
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
		full := chunk.rows() >= l.run.ChunkRows/2 && following.first.group != chunk.last.group
		if l.feed.HasDocuments() {
			full = chunk.rows()+following.rows() > l.run.ChunkRows
		}
		if chunk.rows() == 0 {
			chunk.segment, chunk.first = following.segment, following.first
		} else if full || following.segment != chunk.segment || chunk.rows()+following.rows() > 2*l.run.ChunkRows {
			return chunk, nil
		}
		chunk.last, chunk.tids, l.fetched = following.last, append(chunk.tids, following.tids...), l.fetched[1:]
	}
}

//go:embed worklist.sql
var declareWorklist string

func (l *worklist) open(ctx context.Context, tx pgx.Tx) error {
	l.fetchSize = 4
	if from, before := l.share.From, l.share.Before; from != nil && before != nil && *from == *before {
		l.exhausted = true
		return nil
	}
	var trip pgbin.Trip
	l.holdAddresses(&trip, &l.file)
	trip.Exec(`CLOSE ALL; ` + string(planner.OneScan))
	if _, err := trip.Send(ctx, tx.Conn()); err != nil {
		return err
	}
	segmentBytes := pgbin.TIDSize * l.run.ChunkRows * chunksPerSegment / l.run.Threads
	if l.byDate != "" { // a second segment would start the dates again
		segmentBytes = math.MaxInt64
	}
	var args postgres.Args
	sql := fmt.Sprintf(declareWorklist, l.rowsSQL(&args), segmentBytes)
	_, err := tx.Exec(ctx, sql, append([]any{pgx.QueryExecModeExec}, args...)...)
	return err
}

func (l *worklist) fetch(ctx context.Context, tx pgx.Tx) error {
	const bytesAtOnce, keysAtOnce = 1 << 20, 5000
	asked := l.fetchSize
	_, err := pgbin.Query(ctx, tx.Conn(), fmt.Sprintf(`FETCH %d FROM worklist`, asked), nil, func(cells [][]byte) {
		in, at := segment{pgbin.Int(cells[0]), pgbin.Int(cells[1])}, sortKey{pgbin.Int(cells[2]), pgbin.Int(cells[3])}
		l.fetched = append(l.fetched, keyRange{in, at, at, slices.Clone(cells[4])})
		l.fetchSize = min(max(bytesAtOnce/int(pgbin.Int(cells[5])), 1), keysAtOnce)
	})
	l.exhausted = len(l.fetched) < asked
	return err
}

// takeByScan deletes and returns whatever now waits within a keyRange, wherever it is stored.
func (l *worklist) takeByScan(
	ctx context.Context, tx pgx.Tx, s keyRange, columns string, each func(cells [][]byte) error,
) error {
	if err := planner.Use(ctx, tx, planner.OneScan); err != nil {
		return err
	}
	var args postgres.Args
	within := fmt.Sprintf("(grp, id_range) BETWEEN (%d, %d) AND (%d, %d) AND id_range BETWEEN %d AND %d",
		s.first.group, s.first.idRange, s.last.group, s.last.idRange, s.segment.from, s.segment.through)
	// By id, which follows a row that is edited while this waits for it.
	sql := fmt.Sprintf(`DELETE FROM %s WHERE %s IN (SELECT id FROM (%s) listed WHERE %s) RETURNING %s`,
		l.feed.Waiting(), l.feed.ID, l.rowsSQL(&args), within, columns)
	if err := postgres.EachRow(ctx, tx, sql, args, each); err != nil {
		return err
	}
	return planner.Use(ctx, tx, planner.ByKey)
}
