package replenish

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres"
	"backroom/internal/platform/postgres/planner"
)

// isLow is true of an item-location that may have a need even if it has sold nothing.
// Open orders only add to net stock, so the threads can pass over any other.
const isLow = `repl_method IS NOT NULL
	AND stock_on_hand < CASE repl_method WHEN 'C' THEN max_stock WHEN 'M' THEN min_stock ELSE 0 END`

// mostByKey is how many item-locations are looked at one by one, before a pass over all of them is the cheaper.
const mostByKey = 20_000

// listLowStock brings backroom.repl_low up to date, for all departments at once. seenBefore is from noteSource.
func listLowStock(ctx context.Context, tx pgx.Tx, seenBefore *string) error {
	if seenBefore != nil {
		revised, err := reviseLowStock(ctx, tx, *seenBefore)
		if err != nil {
			return fmt.Errorf("revise the list of low stock: %w", err)
		} else if revised {
			return nil
		}
	}
	_, err := tx.Exec(ctx, string(planner.InPageOrder)+`;
		DELETE FROM backroom.repl_low;
		INSERT INTO backroom.repl_low
		SELECT loc, item FROM rms.item_loc JOIN rms.item_loc_soh USING (loc, item) WHERE `+isLow)
	if err != nil {
		return fmt.Errorf("list the low stock: %w", err)
	}
	return nil
}

// noteSource returns from which transaction on a row may be newer than the last list, if xmin can tell.
// Call it before any savepoint, under which its own row would get another xmin and seem restored.
func noteSource(ctx context.Context, tx pgx.Tx) (seenBefore *string, err error) {
	statements := &pgx.Batch{}
	statements.Queue(`LOCK rms.item_loc, rms.item_loc_soh IN ACCESS SHARE MODE`) // to keep their storage
	statements.Queue(`
		WITH last AS (
		    DELETE FROM backroom.repl_low_source RETURNING *, xmin = listed_by::xid AS never_restored
		), noted AS (
		    INSERT INTO backroom.repl_low_source
		    VALUES (backroom.table_storage('rms.item_loc') || '; ' || backroom.table_storage('rms.item_loc_soh'),
		            pg_snapshot_xmin(pg_current_snapshot()), pg_current_xact_id())
		    RETURNING table_storage)
		SELECT (SELECT seen_before::text FROM last JOIN noted USING (table_storage)
		         WHERE never_restored AND backroom.is_recent(seen_before))`,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&seenBefore) })
	err = tx.SendBatch(ctx, statements).Close()
	return seenBefore, err
}

// reviseLowStock looks again at those that were low or have been written since, unless they are too many.
func reviseLowStock(ctx context.Context, tx pgx.Tx, seenBefore string) (revised bool, err error) {
	if err := planner.Use(ctx, tx, planner.OneScan, planner.AllowBRIN, planner.AllowLoops); err != nil {
		return false, err
	}
	written := postgres.WrittenFrom("$1::text::xid8")
	err = tx.QueryRow(ctx, `
		WITH doubtful AS MATERIALIZED (
		    SELECT loc, item FROM backroom.repl_low
		    UNION ALL SELECT loc, item FROM rms.item_loc WHERE repl_method IS NOT NULL AND `+written+`
		    UNION ALL SELECT loc, item FROM rms.item_loc_soh
		               WHERE EXISTS (SELECT FROM rms.item_loc WHERE repl_method IS NOT NULL) AND `+written+`
		    LIMIT $2
		), few AS (
		    SELECT count(*) < $2 FROM doubtful
		), cleared AS (
		    DELETE FROM backroom.repl_low WHERE (TABLE few)
		), listed AS (
		    INSERT INTO backroom.repl_low
		    SELECT loc, item FROM (SELECT DISTINCT loc, item FROM doubtful WHERE (TABLE few)) d,
		           LATERAL (SELECT repl_method, min_stock, max_stock FROM rms.item_loc
		                     WHERE loc = d.loc AND item = d.item OFFSET 0) ranging,
		           LATERAL (SELECT stock_on_hand FROM rms.item_loc_soh
		                     WHERE loc = d.loc AND item = d.item OFFSET 0) stock
		     WHERE `+isLow+`)
		TABLE few`, seenBefore, mostByKey).Scan(&revised)
	return revised, err
}
