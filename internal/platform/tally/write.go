package tally

import (
	"context"
	"fmt"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres"
)

// Staged is a statement that counts the rows of new loads.
// The query selects how many there are, their lowest id and their lowest load.
func Staged(f *feed.Feed, query string) string {
	return fmt.Sprintf(`
		INSERT INTO backroom.tally (staging_table, added, lowest_id, lowest_load, oldest, touched_load)
		SELECT '%s', staged.*, now(), NULL FROM (%s) staged`, f.Table, query)
}

// Judged is a statement that counts rows that wait no longer. taken is the SQL
// for how many there are, and rejections selects a code and a count for those that were rejected.
func Judged(f *feed.Feed, taken, rejections string) string {
	return fmt.Sprintf(`
		INSERT INTO backroom.tally (staging_table, error_code, added, removed)
		SELECT '%[1]s', NULL, 0, n FROM (SELECT %[2]s) taken (n) WHERE n > 0
		UNION ALL
		SELECT '%[1]s', code, n, 0 FROM (%[3]s) rejected (code, n) WHERE n > 0`, f.Table, taken, rejections)
}

// Forget is a statement for a staging table that is being dropped.
func Forget(f *feed.Feed) string {
	return fmt.Sprintf(`DELETE FROM backroom.tally WHERE staging_table = '%s'`, f.Table)
}

// NoteLowestID records that a waiting row may have an id as low as this.
func NoteLowestID(ctx context.Context, db postgres.Querier, f *feed.Feed, id int64) error {
	_, err := db.Exec(ctx,
		`INSERT INTO backroom.tally (staging_table, lowest_id, touched_load) VALUES ($1, $2, NULL)`, f.Table, id)
	if err != nil {
		return fmt.Errorf("note the lowest id in %s: %w", f.Table, err)
	}
	return nil
}

// NoteRolledBack records rows that were written and never committed, so that their space is vacuumed.
func NoteRolledBack(ctx context.Context, db postgres.Querier, f *feed.Feed, rows int64) error {
	_, err := db.Exec(ctx, `
		INSERT INTO backroom.tally (staging_table, added, removed, lowest_load, touched_load)
		VALUES ($1, $2, $2, NULL, NULL)`, f.Table, rows)
	if err != nil {
		return fmt.Errorf("note the dead rows in %s: %w", f.Table, err)
	}
	return nil
}

// Recount replaces the tally of a feed's waiting rows, in one snapshot, to learn which is now the oldest.
func Recount(ctx context.Context, db postgres.Querier, f *feed.Feed) error {
	_, err := db.Exec(ctx, fmt.Sprintf(`
		WITH replaced AS (DELETE FROM backroom.tally WHERE staging_table = $1 AND error_code IS NULL RETURNING *)
		INSERT INTO backroom.tally (staging_table, added, lowest_id, oldest, lowest_load, touched_load)
		SELECT $1, count(*), min(%s), min(coalesce(retry_datetime, create_datetime)), min(load_id),
		       (SELECT max(touched_load) FROM replaced)
		  FROM %s`,
		f.ID, f.Waiting()), f.Table)
	if err != nil {
		return fmt.Errorf("recount the waiting rows: %w", err)
	}
	return nil
}

// Fold replaces the changes by their sums, once there are many. It vacuums, so it cannot be in a transaction.
func Fold(ctx context.Context, db postgres.Querier) error {
	const foldAbove = 1000
	var rows int64
	if err := db.QueryRow(ctx, `SELECT count(*) FROM backroom.tally`).Scan(&rows); err != nil {
		return fmt.Errorf("measure the tally: %w", err)
	}
	if rows <= foldAbove {
		return nil
	}
	_, err := db.Exec(ctx, `
		WITH folded AS (DELETE FROM backroom.tally RETURNING *)
		INSERT INTO backroom.tally
		       (staging_table, error_code, added, removed, lowest_id, oldest, lowest_load, touched_load)
		SELECT staging_table, error_code, sum(added), sum(removed), min(lowest_id), min(oldest),
		       min(lowest_load) FILTER (WHERE added > 0), max(touched_load)
		  FROM folded GROUP BY 1, 2`)
	if err != nil {
		return fmt.Errorf("fold the tally: %w", err)
	}
	if _, err := db.Exec(ctx, `VACUUM (TRUNCATE off, SKIP_LOCKED) backroom.tally`); err != nil {
		return fmt.Errorf("vacuum the tally: %w", err)
	}
	return nil
}
