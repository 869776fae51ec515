package reconcile

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
	"backroom/internal/retail/journal"
)

// movementFeeds are those whose every promoted row leaves a row in tran_data.
var movementFeeds = []string{"if_tran_data", "if_receipt", "if_transfer", "if_inv_adj", "if_stock_count"}

// loadRowsOf selects the staged rows behind some rows of tran_data, as bits. A staged row
// can have several, such as a pack's, but all from one batch: in two, it counts twice.
func loadRowsOf(rows string) string {
	return `SELECT load_id, batch_id, row_id >> 6 AS row_block, bit_or(1::bigint << (row_id & 63)::int) AS rows
		FROM ` + rows + ` t WHERE load_id IS NOT NULL AND row_id IS NOT NULL GROUP BY 1, 2, 3`
}

// checkLoads proves that each row of a load is waiting, rejected, discarded or in tran_data, and only
// one of these. A load is looked at when it is new, and then until it adds up with no row left in staging.
func (p Program) checkLoads(ctx context.Context, tx pgx.Tx, _ batch.Run) ([]finding, error) {
	staged := []string{`SELECT load_id FROM rms.unreadable_row`}
	for _, f := range p.Feeds() {
		staged = append(staged, `SELECT load_id FROM `+f.Relation())
	}
	return find(ctx, tx, fmt.Sprintf(`
		WITH seen AS (
		    SELECT load_id, bit_count(bit_or(rows)::bit(64)) AS posted, bool_or(unread) AS unread
		      FROM (SELECT *, false AS unread FROM backroom.proven_row UNION ALL SELECT *, true FROM (%s) u) r
		     GROUP BY load_id, batch_id, row_block
		), counted AS (
		    SELECT load_id, sum(posted) AS posted, sum(staged) AS staged, bool_or(unread) AS unread, bool_or(tracked) AS tracked
		      FROM (SELECT load_id, posted, 0 AS staged, unread, true AS due, NOT unread AS tracked FROM seen
		            UNION ALL
		            SELECT load_id, 0, count(*), false, false, false FROM (%s) s WHERE load_id IS NOT NULL GROUP BY 1
		            UNION ALL
		            SELECT load_id, 0, 0, false, true, false FROM rms.load WHERE load_id > (SELECT through_load_id FROM backroom.proven_loads)) c
		     GROUP BY 1 HAVING bool_or(due)
		), judged AS (
		    SELECT c.*, staging_table, rows_received, discarded,
		           CASE WHEN staging_table IS NULL THEN staged > 0 -- purge keeps such a load
		                WHEN staging_table = ANY($1) AND load_id > (SELECT through_load_id FROM backroom.purged)
		                THEN posted + staged + discarded <> rows_received
		                ELSE posted + staged + discarded > rows_received END AS wrong
		      FROM counted c
		      LEFT JOIN LATERAL (SELECT staging_table, rows_received FROM rms.load WHERE load_id = c.load_id OFFSET 0) l ON true,
		           LATERAL (SELECT count(*) AS discarded FROM rms.archived_row WHERE load_id = c.load_id AND reason <> 'overwritten') a
		), unsettled AS (
		    SELECT load_id, tracked FROM judged WHERE wrong OR staged > 0 OR unread
		), settled AS (
		    DELETE FROM backroom.proven_row r WHERE NOT EXISTS (SELECT FROM unsettled WHERE load_id = r.load_id)
		), carried AS (
		    INSERT INTO backroom.proven_row (load_id, rows) SELECT load_id, 0 FROM unsettled WHERE NOT tracked
		), moved AS (
		    UPDATE backroom.proven_loads SET through_load_id = greatest(through_load_id, (SELECT max(load_id) FROM rms.load))
		)
		SELECT 'loads/' || load_id, format('%%s, but %%s are in staging, %%s were discarded and %%s are in tran_data',
		           coalesce(staging_table || ' received ' || rows_received || ' rows', 'it has no record of its rows'), staged, discarded, posted)
		  FROM judged WHERE wrong ORDER BY load_id`,
		loadRowsOf(journal.Reconcile.Unread()), strings.Join(staged, " UNION ALL ")), movementFeeds)
}
