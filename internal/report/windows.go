package report

import (
	"context"
	"fmt"
	"strconv"
)

// windows returns conditions to try in turn until one fills the page; the last is "true".
//
// Waiting rows have only a BRIN index, which finds a range of ids but cannot give
// them in order. Sorting millions of rows for each page would take seconds, so a
// page in id order looks at a short range first and widens it as far as it must.
func (r *Reader) windows(ctx context.Context, s *Selection, q Query, from position) ([]string, error) {
	const smallTable, firstWidth, widening = 20_000, 2048, 4
	whole := []string{"true"}
	f := s.collection.Feed
	if f == nil || q.Key != nil || s.order[0].Column.Name != f.ID {
		return whole, nil
	}
	var waiting, lowest, highest int64
	err := r.Pool.QueryRow(ctx, `
		SELECT coalesce(sum(added - removed), 0), coalesce(min(lowest_id), 0), (SELECT last_value FROM `+f.Sequence()+`)
		  FROM backroom.tally WHERE staging_table = $1 AND error_code IS NULL`, f.Table).Scan(&waiting, &lowest, &highest)
	if err != nil || waiting <= smallTable {
		return whole, err
	}
	if len(from.Values) > 0 && from.Values[0] != nil {
		if last, err := strconv.ParseInt(*from.Values[0], 10, 64); err == nil && s.order[0].Descending {
			highest = min(highest, last)
		} else if err == nil {
			lowest = max(lowest, last)
		}
	}
	var windows []string
	// Past a quarter of the rows, one more try would cost as much as reading them all.
	for width := firstWidth + q.Offset + min(q.Limit, r.limits.PageRows); width > 0 && width < waiting/widening; width *= widening {
		if s.order[0].Descending {
			windows = append(windows, fmt.Sprintf("%s >= %d", f.ID, highest-width))
		} else {
			windows = append(windows, fmt.Sprintf("%s <= %d", f.ID, lowest+width))
		}
	}
	return append(windows, whole...), nil
}
