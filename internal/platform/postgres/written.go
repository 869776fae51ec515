package postgres

// WrittenFrom is an SQL condition on a row: that a transaction, given as an xid8, or a later one wrote it.
// Given the xmin of an earlier snapshot, it is true of every row that the snapshot did not have.
//
// PostgreSQL sets xmin however a row is written, and at no cost to the writer. The price is a scan, though one that
// looks at no column. The condition may also be true of a row so old that its xmin has come round again.
//
// Rely on it only if backroom.table_storage is what it was then, backroom.is_recent holds of the transaction,
// and the database has not been restored from a dump since, which numbers all transactions afresh.
func WrittenFrom(transaction string) string {
	return `age(xmin) <= (SELECT age(` + transaction + `::xid))
		AND age(xmin) >= (SELECT age(pg_snapshot_xmax(pg_current_snapshot())::xid))`
}
