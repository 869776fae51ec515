package report

import (
	"context"
	"fmt"
	"strconv"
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
	if c.extent == "" || q.Key != nil || by.Column.Name != c.Key[0] {
		return whole, nil
	}
	var rows, lowest, highest int64
	if err := r.Pool.QueryRow(ctx, c.extent).Scan(&rows, &lowest, &highest); err != nil || rows <= smallTable {
		return whole, err
	}
	if len(from.Values) > 0 && from.Values[0] != nil {
		if last, err := strconv.ParseInt(*from.Values[0], 10, 64); err == nil && by.Descending {
			highest = min(highest, last)
		} else if err == nil {
			lowest = max(lowest, last)
		}
	}
	var windows []string
	for width := firstWidth + q.Offset + min(q.Limit, r.limits.PageRows); width < rows; width *= widening {
		if by.Descending {
			windows = append(windows, fmt.Sprintf("%s >= %d", by.Column.Name, highest-width))
		} else {
			windows = append(windows, fmt.Sprintf("%s <= %d", by.Column.Name, lowest+width))
		}
		if width > highest-lowest {
			break
		}
	}
	return append(windows, whole...), nil
}
