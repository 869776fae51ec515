// Package replenish works out what each location needs, and raises the orders for it.
//
// Only the latest run's needs are kept. A newer run replaces them, and stops any
// older batch of either program from going on, so that no need is ordered twice.
package replenish

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres/planner"
	"backroom/internal/promotion/batch"
)

// Results is the latest run's needs, to read.
var Results = feed.Table{
	Name: "repl_results", Description: "What the latest run of replenish found to order", Key: []string{"loc", "item"},
	Location: "loc",
	Columns: []feed.Column{
		{Name: "loc", Type: feed.Location, Required: true},
		{Name: "item", Type: feed.Item, Required: true},
		{Name: "batch_id", Type: feed.ID, Required: true},
		{Name: "supplier", Type: feed.Integer(10)},
		{Name: "net_stock", Type: feed.Money, Required: true, Doc: "On hand and on order."},
		{Name: "order_point", Type: feed.Money, Required: true},
		{Name: "order_up_to", Type: feed.Money, Required: true},
		{Name: "order_qty", Type: feed.Money, Required: true, Doc: "In whole cases."},
		{Name: "order_no", Type: feed.ID, Doc: "Once auto_po_create has ordered it."},
		{Name: "error_code", Type: feed.Text(0),
			Doc: "Why it cannot be ordered: NO_SUPPLIER, SUPPLIER_NOT_ACTIVE, RATE_NOT_FOUND or OUT_OF_RANGE."},
	},
}

//go:embed needs.sql
var needsSQL string

// Needs is the program replenish. Its threads share the departments.
type Needs struct{}

// Name implements batch.Program.
func (Needs) Name() string { return "replenish" }

// Plan implements batch.Program.
func (Needs) Plan(ctx context.Context, tx pgx.Tx, run batch.Run) ([]batch.Share, error) {
	// The update waits for any chunk of auto_po_create, whose orders the threads then see.
	_, err := tx.Exec(ctx, fmt.Sprintf(`
		UPDATE backroom.replenishment SET batch_id = %d, complete = false;
		DELETE FROM backroom.repl_need;
		DELETE FROM backroom.repl_order`, run.BatchID))
	if err != nil {
		return nil, fmt.Errorf("clear the last run's needs: %w", err)
	}
	shares, err := batch.DivideBy(ctx, tx, run.Threads, `
		SELECT i.dept::text, count(*) FROM rms.item_master i GROUP BY i.dept ORDER BY i.dept`)
	if err != nil {
		return nil, err
	}
	for i := range shares {
		shares[i].Rows = 0 // these were items, but a thread counts needs
	}
	seenBefore, err := noteSource(ctx, tx)
	if err != nil {
		return nil, fmt.Errorf("note what the low stock is listed from: %w", err)
	}
	if err := updateDemand(ctx, tx); err != nil {
		return nil, err
	}
	return shares, listLowStock(ctx, tx, seenBefore)
}

// Thread implements batch.Program. A chunk is the share's departments at some locations.
func (Needs) Thread(run batch.Run, share batch.Share, bookmark string) batch.Work {
	firstDept, lastDept := share.Remaining("")
	firstLoc, _ := batch.Share{}.Remaining(bookmark)
	return func(ctx context.Context, tx pgx.Tx) (batch.Chunk, error) {
		// The sizes of the low stock and the demand say about how many locations make a chunk.
		// Each chunk reads item_master too, so that is never the larger part of the work.
		const bytesPerEntry = 30
		var lastLoc *int64
		var final bool
		err := tx.QueryRow(ctx, `
			SELECT max(store), (max(store) < (SELECT max(store) FROM rms.store)) IS NOT TRUE FROM (
			       SELECT store FROM rms.store WHERE store >= $1 AND $2 = (SELECT batch_id FROM backroom.replenishment)
			        ORDER BY store
			        LIMIT 1 + greatest($3, 2 * (pg_relation_size('rms.item_master') - 8192))
			                  * (SELECT count(*) FROM rms.store)
			                  / (pg_table_size('backroom.repl_low') + pg_table_size('backroom.demand'))) next`,
			firstLoc, run.BatchID, int64(2*run.ChunkRows*run.Threads*bytesPerEntry)).Scan(&lastLoc, &final)
		if err != nil {
			return batch.Chunk{Last: true}, fmt.Errorf("choose the next locations to replenish: %w", err)
		}
		if lastLoc == nil || firstDept > lastDept {
			return batch.Chunk{Last: true}, nil
		}
		chunk := batch.Chunk{Bookmark: strconv.FormatInt(*lastLoc, 10), Last: final}
		err = planner.Use(ctx, tx, planner.RangeAndHash)
		if err == nil {
			err = tx.QueryRow(ctx, needsSQL, firstLoc, *lastLoc, firstDept, lastDept, demandDays).
				Scan(&chunk.Promoted, &chunk.Rejected)
		}
		if err != nil {
			err = fmt.Errorf("work out the needs of locations %d to %d: %w", firstLoc, *lastLoc, err)
		}
		firstLoc = *lastLoc + 1
		return chunk, err
	}
}

// Consolidation implements batch.Program.
func (Needs) Consolidation(run batch.Run) batch.Work {
	return func(ctx context.Context, tx pgx.Tx) (batch.Chunk, error) {
		_, err := tx.Exec(ctx, `UPDATE backroom.replenishment SET complete = true WHERE batch_id = $1`, run.BatchID)
		if err != nil {
			return batch.Chunk{Last: true}, fmt.Errorf("mark the needs as complete: %w", err)
		}
		return batch.Chunk{Last: true}, nil
	}
}
