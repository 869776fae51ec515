package promote

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
)

// weight is how many sampled rows have one value of the partition column.
type weight struct {
	Value string
	Rows  int64
}

// Plan implements batch.Program. The shares are ranges of the partition column
// with about as many rows each. A sample sets only the balance: the ranges cover
// every value, whatever it missed.
func (p *Program) Plan(ctx context.Context, tx pgx.Tx, run batch.Run) ([]batch.Share, error) {
	const sampledPages = 2000
	rows, _ := tx.Query(ctx, fmt.Sprintf(`
		SELECT w.%[1]s::text, count(*)
		  FROM %[2]s w TABLESAMPLE SYSTEM (least(100, 100.0 * $1 * 8192 / greatest(pg_relation_size('%[2]s'), 1)))
		 WHERE w.%[1]s IS NOT NULL GROUP BY w.%[1]s ORDER BY w.%[1]s`, p.Feed.Partition, p.Feed.Waiting()), sampledPages)
	weights, err := pgx.CollectRows(rows, pgx.RowToStructByPos[weight])
	if err != nil {
		return nil, err
	}
	return divide(weights, run.Threads), nil
}

// divide gives each value to the thread in whose part of the total its middle row falls.
func divide(weights []weight, threads int) []batch.Share {
	if len(weights) == 0 {
		weights = []weight{{"0", 1}} // a valid bound for text and numbers alike
	}
	var total, before int64
	for _, w := range weights {
		total += w.Rows
	}
	shares := make([]batch.Share, threads)
	current := 0
	for i, w := range weights {
		thread := int(int64(threads) * (2*before + w.Rows) / (2 * total))
		if i == len(weights)-1 {
			thread = threads - 1
		}
		for ; current < thread; current++ {
			shares[current].Before, shares[current+1].From = &w.Value, &w.Value
		}
		before += w.Rows
	}
	return shares
}
