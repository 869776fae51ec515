// Package tally holds all the SQL that reads or writes backroom.tally: the exact number of
// rows in each staging table, waiting or rejected, which is known without a scan.
//
// Writers only append changes, so they never wait for each other, and readers add them up.
// A change must commit with the rows that it counts. Triggers see to that for statements that name
// a staging table. Loading and promotion name its partitions, so they use this package.
//
// Much of it is fragments of SQL, which join a caller's statement and cost no round trip.
package tally

// Rejections is a subquery with a row for each reason that has rejected rows: staging_table,
// error_code, rejected_count. The code is empty for rows that were rejected by plain SQL with none.
const Rejections = `(
	SELECT staging_table, error_code, sum(added - removed)::bigint AS rejected_count
	  FROM backroom.tally WHERE error_code IS NOT NULL GROUP BY 1, 2 HAVING sum(added - removed) > 0)`

// Totals is a subquery with a row for each table that the tally knows: staging_table, waiting_count,
// rejected_count, and oldest, which is no later than the oldest waiting row. Any but the first may be NULL.
const Totals = `(
	SELECT staging_table, sum(added - removed) FILTER (WHERE error_code IS NULL) AS waiting_count,
	       sum(added - removed) FILTER (WHERE error_code IS NOT NULL) AS rejected_count,
	       min(oldest) FILTER (WHERE error_code IS NULL AND isfinite(oldest)) AS oldest
	  FROM backroom.tally GROUP BY 1)`

// Waiting is a subquery with one row about a table's waiting rows: waiting_count, removed_count since
// the last Recount, and lowest_id, which no waiting row is below. table is the SQL for its name.
func Waiting(table string) string {
	return `(
		SELECT coalesce(sum(added - removed), 0) AS waiting_count, coalesce(sum(removed), 0) AS removed_count,
		       coalesce(min(lowest_id), 0) AS lowest_id
		  FROM backroom.tally WHERE staging_table = ` + table + ` AND error_code IS NULL)`
}

// Loads is a subquery with a row for each table in which a load's rows may wait: staging_table, lowest_load and
// touched_load. No load below the first has a waiting row. Any other that is above the second has all that it staged.
const Loads = `(
	SELECT staging_table, min(lowest_load) FILTER (WHERE added > 0) AS lowest_load,
	       coalesce(max(touched_load), 0) AS touched_load
	  FROM backroom.tally WHERE error_code IS NULL GROUP BY 1 HAVING count(lowest_load) FILTER (WHERE added > 0) > 0)`
