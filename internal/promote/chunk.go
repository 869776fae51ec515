package promote

import (
	"context"
	"fmt"
	"slices"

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

	columns    []string
	fields     []byte // of all the rows
	rows       []rowRef
	rejected   []byte // COPY rows
	byCode     map[string]int64
	superseded *supersession
}

// Row is one row of a chunk. Its cells are valid until the chunk ends.
type Row struct {
	ID     int64
	LoadID []byte   // a cell; nil for a row that came by SQL
	Cells  [][]byte // by business column. Empty text, which SQL can stage, is as good as NULL
	fields []byte
}

func newChunk(f *feed.Feed, batchID int64) *Chunk {
	return &Chunk{Feed: f, BatchID: batchID, columns: takenColumns(f), byCode: map[string]int64{}}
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

func (c *Chunk) begin(tx pgx.Tx, taken *stagedRows) {
	c.Tx, c.fields, c.rows, c.rejected, c.superseded = tx, taken.fields, taken.refs, c.rejected[:0], nil
	clear(c.byCode)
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
