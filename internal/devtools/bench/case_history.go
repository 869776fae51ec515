package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// historyDays of 2,000,000 lines, with the opening balances, pass 30,000,000 rows.
const historyDays = 15

// searchHistory searches tran_data, and again with three times the days.
func searchHistory(ctx context.Context, s *suite) (results []result, err error) {
	r := s.usualChain()
	_, err = s.onBackroom(ctx, r, nil, func(srv *server) (m sample, err error) {
		h := s.newHistory(srv, r)
		for _, days := range []int{historyDays, 3 * historyDays} {
			if err := h.grow(ctx, days); err != nil {
				return m, err
			}
			lag, err := stopwatch(func() error { return srv.db.awaitJournalIndex(ctx) })
			if err != nil {
				return m, err
			}
			s.logf("the index caught up %s after the last day", duration(lag))
			for _, kind := range []string{byReceipt, byItem, byLoad, byItemAtStore} {
				slowest, err := h.slowestSearch(ctx, kind)
				if err != nil {
					return m, err
				}
				results = append(results, slowest)
			}
		}
		first, last := summarize(h.rates[:3]), summarize(h.rates[len(h.rates)-3:])
		work := fmt.Sprintf("Promotion of the last three of %d numbered days", len(h.rates))
		results = append(results, faster(work, last, "the first three", first, growthTarget))

		var sales int
		err = srv.db.QueryRow(ctx, `SELECT count(*) FROM rms.tran_data WHERE tran_code = 1`).Scan(&sales)
		if err != nil {
			return m, err
		}
		if sales != h.posted {
			return m, wrongTotals("promoted lines", sales, h.posted)
		}
		return m, nil
	})
	return results, err
}

// slowestSearch takes the median of three calls for each search of a kind, and reports the worst.
func (h *history) slowestSearch(ctx context.Context, kind string) (result, error) {
	var worst sample
	var about string
	for _, s := range h.searches {
		if s.kind != kind {
			continue
		}
		calls, err := drive(ctx, 1, 0, 3, func(ctx context.Context, _, _ int) error { return s.run(ctx, h.srv) })
		if err != nil {
			return result{}, err
		}
		h.logf("%s (%s): %s, at first %s", kind, s.about, duration(median(calls)), duration(calls[0]))
		if median(calls) > worst.median {
			worst.median, about = median(calls), s.about
		}
		worst.p99 = max(worst.p99, slices.Max(calls))
	}
	rows := grouped(h.posted + h.retailer.ItemLocCount())
	work := fmt.Sprintf("`tran_data` of %s rows: %s, the slowest (%s)", rows, kind, about)
	return within(work, worst.median, 100*time.Millisecond).with(worst), nil
}

// run reads the first page, and checks it.
func (s *search) run(ctx context.Context, srv *server) error {
	const pageRows = 25
	filter, err := json.Marshal(s.filter)
	if err != nil {
		return err
	}
	var page struct {
		Items []map[string]json.RawMessage `json:"items"`
	}
	if err := srv.call(ctx, srv.admin, http.MethodGet, filtered("tran_data/", string(filter)), nil, &page); err != nil {
		return err
	}
	if len(page.Items) != min(s.rows, pageRows) {
		return wrongTotals(fmt.Sprintf("rows for %s", filter), len(page.Items), min(s.rows, pageRows))
	}
	for _, row := range page.Items {
		for column, value := range s.filter {
			if want, _ := json.Marshal(value); string(row[column]) != string(want) {
				return fmt.Errorf("%s found a row whose %s is %s", filter, column, row[column])
			}
		}
	}
	return nil
}
