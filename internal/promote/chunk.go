package promote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
	"backroom/internal/feed"
	"backroom/internal/postgres/pgbin"
)

// Chunk is rows that were taken from staging, in order of location and id.
// They count as promoted unless they are rejected.
type Chunk struct {
	Tx      pgx.Tx
	Feed    *feed.Feed
	BatchID int64

	columns    []string // id, load_id, create_datetime, then the business columns
	fields     []byte   // of all the rows
	rows       []rowRef
	rejected   []byte // COPY rows
	byCode     map[string]int64
	superseded *supersession
}

const ownColumns = 3

type rowRef struct {
	location, id int64
	start, end   int32
}

// Row is one row of a chunk. Its cells are valid until the chunk ends.
type Row struct {
	ID     int64
	LoadID []byte   // a cell; nil for a row that came by SQL
	Cells  [][]byte // by business column. Empty text, which SQL can stage, is as good as NULL
	fields []byte
}

func newChunk(f *feed.Feed, batchID int64) *Chunk {
	columns := append([]string{f.ID, "load_id", "create_datetime"}, feed.Names(f.Columns)...)
	return &Chunk{Feed: f, BatchID: batchID, columns: columns, byCode: map[string]int64{}}
}

// Len is the number of rows.
func (c *Chunk) Len() int { return len(c.rows) }

// Rows yields the rows in order. It reuses one Row, so copy what you keep.
func (c *Chunk) Rows(yield func(int, *Row) bool) {
	cells := make([][]byte, len(c.columns))
	row := &Row{Cells: cells[ownColumns:]}
	for i, ref := range c.rows {
		row.fields = c.fields[ref.start:ref.end]
		pgbin.Split(row.fields, cells)
		row.ID, row.LoadID = ref.id, cells[1]
		if !yield(i, row) {
			return
		}
	}
}

// take deletes a stretch of the worklist from staging, and holds its rows.
func (c *Chunk) take(ctx context.Context, tx pgx.Tx, list *worklist, s stretch) error {
	c.Tx, c.fields, c.rows, c.rejected, c.superseded = tx, c.fields[:0], c.rows[:0], c.rejected[:0], nil
	clear(c.byCode)
	if _, err := tx.Exec(ctx, byAddressOrKey); err != nil {
		return err
	}
	tids := &pgbin.Array{Of: pgbin.TIDType, Fields: make([]byte, 0, s.rows()*(4+tidSize))}
	for tid := range slices.Chunk(s.tids, tidSize) {
		tids.Add(tid)
	}
	location, strayed := chunkLocation(c.Feed), false
	hold := func(cells [][]byte) {
		ref := rowRef{id: pgbin.Int(cells[0]), start: int32(len(c.fields))}
		if location >= 0 {
			ref.location = pgbin.Int(cells[ownColumns+location])
		}
		for _, cell := range cells {
			c.fields = pgbin.AppendCell(c.fields, cell)
		}
		ref.end = int32(len(c.fields))
		c.rows = append(c.rows, ref)
		strayed = strayed || !s.holds(list.placeOf(ref.location, ref.id))
	}
	remove := func(condition string) string {
		return fmt.Sprintf(`DELETE FROM %s w WHERE %s RETURNING %s`, c.Feed.Waiting(), condition, strings.Join(c.columns, ", "))
	}
	// The subquery hides the array from the planner, which would copy and weigh it.
	if _, err := pgbin.Query(ctx, tx, remove(`ctid = ANY((SELECT $1::tid[])::tid[])`), []*pgbin.Array{tids}, hold); err != nil {
		return err
	}
	if strayed { // an address was vacuumed and given to another row, or a row changed store as we took it
		return batch.ErrChanged
	}
	if len(c.rows) < s.rows() {
		// Rows were deleted or edited. An edited row has a new address, and must not lose its place in the order.
		if err := list.rescan(ctx, tx, s, remove, hold); err != nil {
			return err
		}
	}
	slices.SortFunc(c.rows, func(a, b rowRef) int {
		if a.location != b.location {
			return cmp.Compare(a.location, b.location)
		}
		return cmp.Compare(a.id, b.id)
	})
	return nil
}

// Reject keeps a row in staging, in state R.
func (c *Chunk) Reject(row *Row, reason Reason, detail string) {
	fields := append(pgbin.AppendRowStart(c.rejected, len(c.columns)+4), row.fields...)
	for _, text := range [...]string{"R", reason.Code, reason.Message, detail} {
		fields = pgbin.AppendCell(fields, text)
	}
	c.rejected = fields
	c.byCode[reason.Code]++
}

// settle writes the rejections and the tally.
func (c *Chunk) settle(ctx context.Context) (batch.Chunk, error) {
	last := c.rows[len(c.rows)-1]
	done := batch.Chunk{Bookmark: fmt.Sprintf("%s=%d", c.Feed.ID, last.id)}
	if column := chunkLocation(c.Feed); column >= 0 {
		done.Bookmark = fmt.Sprintf("%s=%d %s", c.Feed.Columns[column].Name, last.location, done.Bookmark)
	}
	var codes []string
	var counts []int64
	for code, count := range c.byCode {
		codes, counts = append(codes, code), append(counts, count)
		done.Rejected += count
	}
	done.Promoted = int64(len(c.rows)) - done.Rejected

	columns := slices.Concat(c.columns, []string{c.Feed.State, "error_code", "error_msg", "error_detail"})
	if err := pgbin.Copy(ctx, c.Tx, c.Feed.Rejected(), columns, c.rejected); err != nil {
		return done, err
	}
	_, err := c.Tx.Exec(ctx, `
		INSERT INTO backroom.tally (staging_table, error_code, added, removed)
		SELECT $1::text, NULL, 0, $2::bigint UNION ALL SELECT $1, code, n, 0 FROM unnest($3::text[], $4::bigint[]) AS r (code, n)`,
		c.Feed.Table, len(c.rows), codes, counts)
	if err == nil && c.superseded != nil {
		err = c.superseded.discard(ctx, c)
	}
	return done, err
}
