package extract

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/klauspost/compress/s2"
)

// base is the last extract that was published. The table as it saw it is its blocks, and then its patch.
type base struct {
	id    int64
	patch []row
}

// readBase takes the packed patch, which may be nil.
func (p *program) readBase(id int64, patch []byte) (*base, error) {
	if patch == nil {
		return &base{id: id}, nil
	}
	lines, err := unpack(patch)
	if err != nil {
		return nil, fmt.Errorf("read the patch of extract %d: %w", id, err)
	}
	return &base{id, p.appendRows(nil, lines)}, nil
}

// compareWithBase marks some rows, which are in key order.
func (p *program) compareWithBase(ctx context.Context, tx pgx.Tx, rows []row, b *base) error {
	if len(rows) == 0 {
		return nil
	}
	first, last := rows[0], rows[len(rows)-1]
	blocks, _ := tx.Query(ctx, `
		SELECT lines FROM backroom.extract_snapshot
		 WHERE extract_id = $1 AND (last_loc, last_item) >= ($2, $3) AND (first_loc, first_item) <= ($4, $5)`,
		b.id, first.loc, string(first.item), last.loc, string(last.item))
	var packed pgtype.DriverBytes
	var lines []byte
	var earlier []row
	_, err := pgx.ForEachRow(blocks, []any{&packed}, func() (err error) {
		lines, err = s2.Decode(lines, packed)
		earlier = p.appendRows(earlier[:0], lines)
		compare(rows, earlier)
		return err
	})
	if err != nil {
		return fmt.Errorf("compare with extract %d: %w", b.id, err)
	}
	compare(rows, b.patch)
	return nil
}

// copyBlocks makes each block from first through last a part, and returns how many lines those have.
func copyBlocks(ctx context.Context, tx pgx.Tx, extractID, first, last int64) (count int64, err error) {
	err = tx.QueryRow(ctx, `
		WITH copied AS (
		    INSERT INTO backroom.extract_part
		    SELECT extract_id, block_no, row_count, byte_count, lines FROM backroom.extract_snapshot
		     WHERE extract_id = $1 AND block_no BETWEEN $2 AND $3
		    RETURNING row_count)
		SELECT coalesce(sum(row_count), 0) FROM copied`, extractID, first, last).Scan(&count)
	return count, err
}

// writeChanges makes a part of the lines that the base lacks, in the blocks from first through last.
func (p *program) writeChanges(ctx context.Context, tx pgx.Tx, extractID, first, last int64, b *base) (int64, error) {
	blocks, _ := tx.Query(ctx, `
		SELECT lines FROM backroom.extract_snapshot WHERE extract_id = $1 AND block_no BETWEEN $2 AND $3
		 ORDER BY block_no`, extractID, first, last)
	var packed pgtype.DriverBytes
	rows := make([]row, 0, (last-first+1)*blockRows)
	_, err := pgx.ForEachRow(blocks, []any{&packed}, func() error {
		lines, err := unpack(packed)
		rows = p.appendRows(rows, lines)
		return err
	})
	if err != nil {
		return 0, err
	}
	if err := p.compareWithBase(ctx, tx, rows, b); err != nil {
		return 0, err
	}
	statements := &pgx.Batch{}
	count := queueChanges(statements, extractID, first, rows)
	return count, tx.SendBatch(ctx, statements).Close()
}

// queueChanges stores the changed rows, if there are any, as one part of the file.
func queueChanges(statements *pgx.Batch, extractID, partNo int64, rows []row) int64 {
	lines, count := changedLines(rows)
	if count > 0 {
		statements.Queue(`INSERT INTO backroom.extract_part VALUES ($1, $2, $3, $4, $5)`,
			extractID, partNo, count, len(lines), pack(lines))
	}
	return count
}
