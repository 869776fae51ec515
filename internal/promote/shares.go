package promote

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
	"backroom/internal/requeue"
)

// weight is about how many rows have one value of the partition column.
type weight struct {
	Value string
	Rows  int64
}

// Plan implements batch.Program. It first puts back the rejections whose master data has come.
func (p *Program) Plan(ctx context.Context, tx pgx.Tx, run batch.Run) ([]batch.Share, error) {
	if err := requeue.Arrived(ctx, tx, p.Feed, run.BatchID); err != nil {
		return nil, err
	}
	if p.Feed.Partition == "" {
		return divide(nil, run.Threads), nil
	}
	// A sample sets only the balance: the ranges cover every value, whatever it missed.
	const sampledPages = 2000
	table, column := p.Feed.Waiting(), p.Feed.Partition
	percent := fmt.Sprintf(`least(100, 100.0 * %d * 8192 / greatest(pg_relation_size('%s'), 1))`, sampledPages, table)
	return Shares(ctx, tx, run.Threads, fmt.Sprintf(`
		SELECT w.%[1]s::text, (count(*) * 100 / (SELECT %[3]s))::bigint FROM %[2]s w TABLESAMPLE SYSTEM (%[3]s)
		 WHERE w.%[1]s IS NOT NULL GROUP BY w.%[1]s ORDER BY w.%[1]s`, column, table, percent))
}

// Shares makes ranges with about as many rows each. The query lists the values in order, as text, each with its number of rows.
func Shares(ctx context.Context, tx pgx.Tx, threads int, weights string, args ...any) ([]batch.Share, error) {
	rows, _ := tx.Query(ctx, weights, args...)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[weight])
	if err != nil {
		return nil, err
	}
	return divide(all, threads), nil
}

// divide gives each value to the thread in whose part of the total its middle row falls.
// With no values, the first thread has everything and the others a range that is empty.
func divide(weights []weight, threads int) []batch.Share {
	shares := make([]batch.Share, threads)
	if len(weights) == 0 {
		for i := 1; i < threads; i++ {
			shares[i].From, shares[i].Before = new("0"), new("0")
		}
		return shares
	}
	var total, before int64
	for _, w := range weights {
		total += w.Rows
	}
	current := 0
	for i, w := range weights {
		thread := int(int64(threads) * (2*before + w.Rows) / (2 * total))
		if i == len(weights)-1 {
			thread = threads - 1
		}
		for ; current < thread; current++ {
			shares[current].Before, shares[current+1].From = &w.Value, &w.Value
		}
		shares[thread].Rows += w.Rows
		before += w.Rows
	}
	return shares
}
