package retail

import (
	"context"

	"backroom/internal/postgres"
	"backroom/internal/postgres/pgbin"
	"backroom/internal/promote"
)

// tranCode says what kind of movement a tran_data row is.
type tranCode int16

const (
	openingStockCode tranCode = 0
	netSalesCode     tranCode = 1
)

const tranIDs = "rms.tran_ids"

// posting is one row of tran_data. The byte slices are cells.
type posting struct {
	code     tranCode
	location int64
	item     *item
	date     pgbin.Day
	amounts

	rowID                            int64
	loadID, register, tranNo, lineNo []byte
}

var postingColumns = []string{
	"tran_id", "batch_id", "tran_code", "location", "item", "dept", "tran_date", "units", "total_retail", "total_cost",
	"row_id", "load_id", "register_id", "tran_no", "line_no",
}

// postings gathers a chunk's tran_data rows, at most one for each staged row.
type postings struct {
	chunk *promote.Chunk
	ids   *postgres.IDs
	rows  []byte
}

func (p *postings) begin(ctx context.Context, chunk *promote.Chunk) (err error) {
	p.chunk, p.rows = chunk, p.rows[:0]
	p.ids, err = postgres.ReserveIDs(ctx, chunk.Tx, tranIDs, int64(chunk.Len()))
	return err
}

func (p *postings) add(t *posting) {
	row := pgbin.AppendRowStart(p.rows, len(postingColumns))
	row = pgbin.AppendInt8(row, p.ids.Next())
	row = pgbin.AppendInt8(row, p.chunk.BatchID)
	row = pgbin.AppendInt2(row, int16(t.code))
	row = pgbin.AppendInt8(row, t.location)
	row = pgbin.AppendText(row, t.item.code)
	row = pgbin.AppendInt8(row, t.item.dept)
	row = pgbin.AppendDate(row, t.date)
	row = pgbin.AppendNumeric(row, t.units)
	row = pgbin.AppendNumeric(row, t.retail)
	row = pgbin.AppendNumeric(row, t.cost)
	row = pgbin.AppendInt8(row, t.rowID)
	row = pgbin.AppendCell(row, t.loadID)
	row = pgbin.AppendCell(row, t.register)
	row = pgbin.AppendCell(row, t.tranNo)
	p.rows = pgbin.AppendCell(row, t.lineNo)
}

func (p *postings) write(ctx context.Context) error {
	return pgbin.Copy(ctx, p.chunk.Tx, "rms.tran_data", postingColumns, p.rows)
}
