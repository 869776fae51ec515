package replenish

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres/planner"
	"backroom/internal/promotion/batch"
	"backroom/internal/retail/books"
)

//go:embed plan_orders.sql
var planOrdersSQL string

// Orders is the program auto_po_create. Its threads share the locations.
type Orders struct{}

// Name implements batch.Program.
func (Orders) Name() string { return "auto_po_create" }

// holdNeeds keeps replenish from replacing the needs until the transaction ends.
func holdNeeds(ctx context.Context, tx pgx.Tx) error {
	var batchID *int64
	var complete bool
	err := tx.QueryRow(ctx, `SELECT batch_id, complete FROM backroom.replenishment FOR SHARE`).Scan(&batchID, &complete)
	if err != nil {
		return fmt.Errorf("lock the needs: %w", err)
	}
	if !complete {
		return fmt.Errorf("batch %d of replenish has not completed; restart it, or run replenish again", *batchID)
	}
	return nil
}

// Plan implements batch.Program. It numbers the orders, so that their numbers depend on neither threads nor crashes.
func (Orders) Plan(ctx context.Context, tx pgx.Tx, run batch.Run) ([]batch.Share, error) {
	if err := holdNeeds(ctx, tx); err != nil {
		return nil, err
	}
	_, err := tx.Exec(ctx, planOrdersSQL)
	if err != nil {
		return nil, fmt.Errorf("plan the orders: %w", err)
	}
	return batch.DivideBy(ctx, tx, run.Threads, `
		SELECT o.loc::text, sum(lines)::bigint FROM backroom.repl_order o WHERE NOT raised GROUP BY o.loc
		 ORDER BY o.loc`)
}

// Thread implements batch.Program. A chunk is all the orders of some locations.
func (Orders) Thread(run batch.Run, share batch.Share, bookmark string) batch.Work {
	first, shareEnd := share.Remaining(bookmark)
	return func(ctx context.Context, tx pgx.Tx) (chunk batch.Chunk, err error) {
		if err := holdNeeds(ctx, tx); err != nil {
			return chunk, err
		}
		var last *int64
		err = tx.QueryRow(ctx, `
			SELECT max(loc), coalesce(sum(lines - refused), 0), coalesce(sum(refused), 0) FROM (
			       SELECT *, sum(lines) OVER (ORDER BY loc) - lines AS earlier FROM (
			              SELECT loc, sum(lines) AS lines,
			                     coalesce(sum(lines) FILTER (WHERE error_code IS NOT NULL), 0) AS refused
			                FROM backroom.repl_order WHERE loc BETWEEN $1 AND $2 AND NOT raised GROUP BY loc
			               ORDER BY loc LIMIT 200) l) l
			 WHERE earlier < $3`, first, shareEnd, run.ChunkRows).Scan(&last, &chunk.Promoted, &chunk.Rejected)
		if err != nil {
			return batch.Chunk{Last: true}, fmt.Errorf("choose the next locations to order for: %w", err)
		}
		if last == nil {
			return batch.Chunk{Last: true}, nil
		}
		err = raise(ctx, tx, run.BatchID, first, *last, int(chunk.Promoted))
		if err != nil {
			err = fmt.Errorf("raise the orders of locations %d to %d: %w", first, *last, err)
		}
		first, chunk.Bookmark = *last+1, strconv.FormatInt(*last, 10)
		return chunk, err
	}
}

// Consolidation implements batch.Program.
func (Orders) Consolidation(batch.Run) batch.Work { return nil }

// raise writes the orders of the locations from first through last.
func raise(ctx context.Context, tx pgx.Tx, batchID, first, last int64, lines int) error {
	// The lock lets a look at item_loc stand in for the lines' foreign key.
	_, err := tx.Exec(ctx, `LOCK rms.item_loc IN SHARE MODE; `+string(planner.RangeAndHash))
	if err != nil {
		return err
	}
	const due = `loc BETWEEN $1 AND $2 AND order_no IS NOT NULL AND NOT raised`
	const needs = `
		(SELECT * FROM (SELECT * FROM backroom.repl_need WHERE loc BETWEEN $1 AND $2 AND error_code IS NULL) n
		JOIN (SELECT loc, supplier, order_no, from_rate, to_rate FROM backroom.repl_order
		       WHERE ` + due + `) o USING (loc, supplier) OFFSET 0) n`
	_, err = tx.Exec(ctx, `
		INSERT INTO rms.ordhead (order_no, supplier, currency_code, written_date, origin, batch_id)
		SELECT order_no, supplier, currency_code, (SELECT vdate FROM rms.period), 'replenishment', $3
		  FROM backroom.repl_order WHERE `+due,
		first, last, batchID)
	if err != nil {
		return err
	}
	err = books.OrderLineKeys.InsertHeld(ctx, tx, lines, func() error {
		// The cast makes the division exact enough to round once.
		_, err := tx.Exec(ctx, `
			INSERT INTO rms.ordloc (order_no, loc, item, qty_ordered, unit_cost)
			SELECT order_no, loc, item, order_qty,
			       greatest(CASE WHEN from_rate = to_rate THEN av_cost
			                     ELSE round((av_cost * to_rate)::numeric(70, 30) / from_rate, 4) END, 0)
			  FROM `+needs+` WHERE EXISTS (SELECT FROM rms.item_loc WHERE (loc, item) = (n.loc, n.item) OFFSET 0)`,
			first, last)
		return err
	})
	if err != nil {
		return err
	}
	statements := &pgx.Batch{}
	for _, statement := range []string{
		`DELETE FROM backroom.repl_remainder r USING ` + needs + `
			 WHERE r.loc BETWEEN $1 AND $2 AND (r.loc, r.item) = (n.loc, n.item)`,
		`INSERT INTO backroom.repl_remainder SELECT loc, item, order_up_to - net_stock - order_qty FROM ` + needs + `
		  WHERE net_stock + order_qty < least(order_point, order_up_to)`,
		`UPDATE backroom.repl_order SET raised = true WHERE ` + due,
	} {
		statements.Queue(statement, first, last)
	}
	return tx.SendBatch(ctx, statements).Close()
}
