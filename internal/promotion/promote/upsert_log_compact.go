package promote

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/feed"
)

//go:embed upsert_log_compact.sql
var compactLogSQL string

// CompactUpsertLogs drops from each feed's log what is older than all its staged rows, and the marks of rows
// that have left. A rejection can stay for years, so it also merges what the log says again and again.
func CompactUpsertLogs(ctx context.Context, tx pgx.Tx, feeds feed.Set) error {
	statements := &pgx.Batch{}
	for _, f := range feeds {
		statements.Queue(dropUnneededSQL(f), f.Table)
		statements.Queue(compactLogSQL, f.Table)
	}
	if err := tx.SendBatch(ctx, statements).Close(); err != nil {
		return fmt.Errorf("compact the logs of the upserts: %w", err)
	}
	return nil
}

func dropUnneededSQL(f *feed.Feed) string {
	return fmt.Sprintf(`
		WITH staged (row_id, arrival) AS (
		    SELECT %s, %s FROM %s s UNION ALL SELECT row_id, row_id FROM rms.unreadable_row WHERE staging_table = $1
		), unmarked AS (
		    DELETE FROM backroom.overtaken_row WHERE staging_table = $1 AND row_id IN (
		        SELECT row_id FROM backroom.overtaken_row WHERE staging_table = $1 EXCEPT SELECT row_id FROM staged)
		), settled AS (
		    DELETE FROM backroom.doubtful_row WHERE staging_table = $1 AND row_id IN (
		        SELECT row_id FROM backroom.doubtful_row WHERE staging_table = $1 EXCEPT SELECT row_id FROM staged))
		DELETE FROM backroom.upsert_log
		 WHERE staging_table = $1 AND (last_arrival > (SELECT min(arrival) FROM staged)) IS NOT TRUE`,
		f.ID, f.ArrivalOf("s"), f.Relation())
}
