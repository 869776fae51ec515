package report

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// windows returns conditions to try in turn until one fills the page; the last is "true".
//
// The two tables that take millions of rows a night have only a BRIN index, which
// finds a range of ids but cannot give them in order. Sorting the table for each
// page would take seconds, so a page in id order looks at a short range first, and
// widens it as far as it must. Any window gives the right rows; only speed depends on it.
func (r *Reader) windows(ctx context.Context, s *Selection, q Query, from position) ([]string, error) {
	const smallTable, firstWidth, widening = 20_000, 4096, 6
	whole := []string{"true"}
	c, by := s.collection, s.order[0]
	if c.extent == "" || s.searched || q.Key != nil || by.Column.Name != c.Key[0] {
		return whole, nil
	}
	found, _ := r.Pool.Query(ctx, c.extent)
	runs, err := pgx.CollectRows(found, pgx.RowToStructByPos[keyRun])
	var rows int64
	for _, run := range runs {
		rows += run.Rows
	}
	if err != nil || rows <= smallTable {
		return whole, err
	}
	// A descending page is an ascending one of the negated keys.
	sign, within := int64(1), "%s <= %d"
	if by.Descending {
		sign, within = -1, "%s >= %d"
		slices.Reverse(runs)
		for i, run := range runs {
			runs[i].Lowest, runs[i].Highest = -run.Highest, -run.Lowest
		}
	}
	start := runs[0].Lowest
	if len(from.Values) > 0 && from.Values[0] != nil {
		if last, err := strconv.ParseInt(*from.Values[0], 10, 64); err == nil {
			start = max(start, sign*last)
		}
	}
	var windows []string
	for width := firstWidth + q.Offset + min(q.Limit, r.limits.PageRows); width < rows; width *= widening {
		end, more := advance(runs, start, width)
		windows = append(windows, fmt.Sprintf(within, by.Column.Name, sign*end))
		if !more {
			break
		}
	}
	return append(windows, whole...), nil
}

// keyRun is a range of keys in use. tran_data has one for each partition, with wide gaps between them.
type keyRun struct{ Rows, Lowest, Highest int64 }

// advance returns the key that is width past start, not counting gaps, and whether any is left beyond it.
func advance(runs []keyRun, start, width int64) (end int64, more bool) {
	for _, run := range runs {
		start = max(start, run.Lowest)
		if start+width < run.Highest {
			return start + width, true
		} else if start < run.Highest {
			width, start = width-(run.Highest-start), run.Highest
		}
	}
	return start + width, false
}
