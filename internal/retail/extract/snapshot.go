package extract

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres/planner"
)

const (
	blockRows = 10_000
	// blocksAtOnce share each round trip, and a thread's chunk.
	blocksAtOnce = 5
)

// snapshot copies the table into blocks, in key order. A cursor sees one snapshot however long it is read.
func (p *program) snapshot(ctx context.Context, tx pgx.Tx, extractID int64) error {
	_, err := tx.Exec(ctx, string(planner.NoSort)+fmt.Sprintf(`;
		DECLARE snapshot NO SCROLL CURSOR FOR SELECT %s FROM %s ORDER BY %s`,
		p.header(), p.table, strings.Join(p.key, ", ")))
	if err != nil {
		return err
	}
	fetch := fmt.Sprintf("FETCH %d FROM snapshot", blocksAtOnce*blockRows)
	b := block{extractID: extractID, no: 1, lastLoc: []byte("0")}
	for total, more := 0, true; more; {
		inserts, fetched := &pgx.Batch{}, 0
		result := tx.Conn().PgConn().ExecParams(ctx, fetch, nil, nil, nil, nil)
		for ; result.NextRow(); fetched++ {
			b.add(result.Values(), len(p.key))
			if b.rows == blockRows {
				b.queueInsert(inserts)
			}
		}
		if _, err := result.Close(); err != nil {
			return err
		}
		total, more = total+fetched, fetched == blocksAtOnce*blockRows
		if b.rows > 0 {
			b.queueInsert(inserts)
		}
		if !more {
			inserts.Queue(`UPDATE backroom.extract SET table_rows = $2 WHERE extract_id = $1`, extractID, total)
		}
		if err := tx.SendBatch(ctx, inserts).Close(); err != nil {
			return err
		}
	}
	return nil
}

// block is a row of backroom.extract_snapshot that is being filled.
type block struct {
	extractID                int64
	no, rows                 int
	firstLoc, firstItem      string
	lastLoc, lastItem, lines []byte
}

func (b *block) add(values [][]byte, keyColumns int) {
	b.lastItem = append(b.lastItem[:0], values[keyColumns-1]...)
	if keyColumns > 1 {
		b.lastLoc = append(b.lastLoc[:0], values[0]...)
	}
	if b.rows == 0 {
		b.firstLoc, b.firstItem = string(b.lastLoc), string(b.lastItem)
	}
	b.lines, b.rows = appendLine(b.lines, values), b.rows+1
}

// queueInsert stores the block, and begins the next.
func (b *block) queueInsert(inserts *pgx.Batch) {
	inserts.Queue(`INSERT INTO backroom.extract_snapshot VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		b.extractID, b.no, b.firstLoc, string(b.lastLoc), b.firstItem, string(b.lastItem), b.rows, len(b.lines),
		pack(b.lines))
	b.no, b.rows, b.lines = b.no+1, 0, b.lines[:0]
}
