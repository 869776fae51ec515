package batch

import (
	"context"
	"math"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// Weight is how many rows have one value of a program's partition column.
type Weight struct {
	Value string
	Rows  int64
}

// Divide gives each value, in order, to the thread in whose part of the total its middle row falls.
// The shares cover every value, listed or not.
func Divide(weights []Weight, threads int) []Share {
	shares := make([]Share, threads)
	var total, before int64
	for _, w := range weights {
		total += w.Rows
	}
	if total == 0 {
		weights = []Weight{{Value: "0"}} // a valid bound for text and numbers alike
	}
	current := 0
	for i, w := range weights {
		thread := threads - 1
		if i < len(weights)-1 {
			thread = min(thread, int(int64(threads)*(2*before+w.Rows)/(2*total)))
		}
		for ; current < thread; current++ {
			shares[current].Before, shares[current+1].From = &w.Value, &w.Value
		}
		shares[current].Rows += w.Rows
		before += w.Rows
	}
	return shares
}

// DivideBy is Divide for a query that gives each value, as text, and its rows.
func DivideBy(ctx context.Context, tx pgx.Tx, threads int, sql string, args ...any) ([]Share, error) {
	rows, _ := tx.Query(ctx, sql, args...)
	weights, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Weight])
	return Divide(weights, threads), err
}

// Remaining returns the part of a share of whole numbers that is after a bookmark, from first through last.
func (s Share) Remaining(bookmark string) (first, last int64) {
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64) // written by the program itself
		return n
	}
	first, last = math.MinInt64, math.MaxInt64
	if bookmark != "" {
		first = number(bookmark) + 1
	} else if s.From != nil {
		first = number(*s.From)
	}
	if s.Before != nil {
		last = number(*s.Before) - 1
	}
	return first, last
}

// Single is a Program whose work cannot be divided, so it has one thread however many are asked for.
type Single struct {
	Program string
	Start   func(run Run, bookmark string) Work
}

// Name implements Program.
func (s Single) Name() string { return s.Program }

// Plan implements Program.
func (Single) Plan(context.Context, pgx.Tx, Run) ([]Share, error) { return []Share{{}}, nil }

// Thread implements Program.
func (s Single) Thread(run Run, _ Share, bookmark string) Work { return s.Start(run, bookmark) }

// Consolidation implements Program.
func (Single) Consolidation(Run) Work { return nil }

// InTurn is work that does each of some pieces to its end.
func InTurn(pieces ...Work) Work {
	return func(ctx context.Context, tx pgx.Tx) (Chunk, error) {
		chunk, err := pieces[0](ctx, tx)
		if chunk.Last && len(pieces) > 1 {
			pieces, chunk.Last = pieces[1:], false
		}
		return chunk, err
	}
}
