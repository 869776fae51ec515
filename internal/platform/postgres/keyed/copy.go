package keyed

import (
	"context"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres/pgbin"
)

// Copy is Insert for rows that cannot conflict, and is faster. The arrays' types must be the columns' own.
func (c *Columns) Copy(ctx context.Context, tx pgx.Tx, table string) error {
	columns, size := make([][][]byte, len(c.arrays)), 2*c.arrays[0].Len
	for i, array := range c.arrays {
		columns[i], size = array.Cells(), size+len(array.Fields)
	}
	rows := make([]byte, 0, size)
	for n := range c.arrays[0].Len {
		rows = pgbin.AppendRowStart(rows, len(columns))
		for _, cells := range columns {
			rows = pgbin.AppendCell(rows, cells[n])
		}
	}
	return pgbin.Copy(ctx, tx, table, c.names, rows)
}
