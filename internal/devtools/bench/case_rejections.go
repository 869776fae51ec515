package bench

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// timeGet is the median time of a report.
func (srv *server) timeGet(ctx context.Context, path string) (time.Duration, error) {
	calls, err := drive(ctx, 1, 0, reportCalls, func(ctx context.Context, _, _ int) error {
		return srv.call(ctx, srv.admin, http.MethodGet, path, nil, nil)
	})
	if err != nil {
		return 0, err
	}
	return median(calls), nil
}

func filtered(collection, q string) string { return apiRoot + collection + "?q=" + url.QueryEscape(q) }

// resolveRejections has every line name an unknown item of its own, which is the most that there can be to look through.
func resolveRejections(ctx context.Context, s *suite) (results []result, err error) {
	rows := s.Lines / 2
	beside := " beside " + grouped(rows) + " rejections, median"
	m, err := s.onBackroom(ctx, s.retailer(usualStores, 20), nil, func(srv *server) (m sample, err error) {
		_, err = srv.db.Exec(ctx, `
			INSERT INTO rms.if_tran_data (store, tran_date, item, quantity, unit_retail)
			SELECT stores[1 + n % cardinality(stores)], current_date, 'NEW' || n, 1, 5
			  FROM generate_series(1, $1::int) n, (SELECT array_agg(store) AS stores FROM rms.store WHERE status = 'A' AND store IN (SELECT loc FROM rms.item_loc)) s`, rows)
		if err != nil {
			return m, err
		}
		if err := srv.promoteSales(ctx); err != nil {
			return m, err
		}
		if err := s.cluster.settle(ctx); err != nil {
			return m, err
		}
		for _, page := range [][2]string{
			{"The summary", apiRoot + "rejections/summary"},
			{"A page of a common code", filtered("rejections/", `{"staging_table":"if_tran_data","error_code":"ITEM_NOT_FOUND"}`)},
			{"A page of a rare code", filtered("rejections/", `{"staging_table":"if_tran_data","error_code":"DUPLICATE"}`)},
		} {
			took, err := srv.timeGet(ctx, page[1])
			if err != nil {
				return m, err
			}
			results = append(results, within(page[0]+beside, took, 100*time.Millisecond))
		}
		arrival, err := srv.timeArrivals(ctx)
		if err != nil {
			return m, err
		}
		results = append(results, within("The run that posts a line whose item has arrived,"+beside, arrival, 100*time.Millisecond))
		bulk, err := s.timeBulk(ctx, srv, rows-reportCalls)
		results = append(results, bulk...)
		return m, err
	})
	return append(results, memory("Memory to reject, retry and discard "+grouped(rows)+" rejections", m.peak)), err
}

// timeArrivals supplies one missing item at a time, and times the run that follows.
func (srv *server) timeArrivals(ctx context.Context) (time.Duration, error) {
	var runs []time.Duration
	for n := 1; n <= reportCalls; n++ {
		_, err := srv.db.Exec(ctx, `
			INSERT INTO rms.item_master (item, item_desc, dept, item_parent)
			SELECT s.item, 'A barcode', 1, min(l.item) FROM rms.if_tran_data s JOIN rms.item_loc l ON l.loc = s.store WHERE s.item = $1 GROUP BY 1`, fmt.Sprint("NEW", n))
		if err != nil {
			return 0, err
		}
		took, err := stopwatch(func() error { return srv.promoteSales(ctx) })
		if err != nil {
			return 0, err
		}
		runs = append(runs, took)
	}
	var posted int
	if err := srv.db.QueryRow(ctx, `SELECT count(*) FROM rms.tran_data WHERE tran_code = 1`).Scan(&posted); err != nil || posted == reportCalls {
		return median(runs), err
	}
	return 0, wrongTotals("lines posted when their items arrived", posted, reportCalls)
}

// timeBulk compares a retry and a discard, which archive each row, with doing the same to a plain table with one index.
func (s *suite) timeBulk(ctx context.Context, srv *server, rows int) (results []result, err error) {
	_, err = srv.db.Exec(ctx, `
		CREATE TABLE public.plain AS TABLE rms.if_tran_data; ALTER TABLE public.plain ADD PRIMARY KEY (tran_data_id);
		CREATE TABLE public.plain_archive (row_id bigint, row_data jsonb); CREATE INDEX ON public.plain_archive (row_id)`)
	if err != nil {
		return nil, err
	}
	for _, step := range [][2]string{{"retry", "UPDATE public.plain p SET status = 'N'"}, {"discard", "DELETE FROM public.plain p"}} {
		if err := srv.promoteSales(ctx); err != nil { // rejects again what was retried
			return nil, err
		}
		plain, err := s.timed(ctx, rows, func() error {
			_, err := srv.db.Exec(ctx, `WITH done AS (`+step[1]+` RETURNING tran_data_id, to_jsonb(p)) INSERT INTO public.plain_archive TABLE done`)
			return err
		})
		if err != nil {
			return nil, err
		}
		ours, err := s.timed(ctx, rows, func() error {
			task := fmt.Sprintf(`{"staging_table":"if_tran_data","q":{"error_code":"ITEM_NOT_FOUND"},"expect":%d}`, rows)
			return srv.call(ctx, srv.admin, http.MethodPost, apiRoot+"rejections/"+step[0], strings.NewReader(task), nil)
		})
		if err != nil {
			return nil, err
		}
		work := fmt.Sprintf("`rejections/%s` of %s rows", step[0], grouped(rows))
		results = append(results, noSlower(work, ours.elapsed, "one statement on a plain table", plain.elapsed, 2))
	}
	return results, nil
}

// storeDays reads with nothing waiting, as under trickle, and then with a whole day waiting, as before a night.
func storeDays(ctx context.Context, s *suite) (results []result, err error) {
	r, day := s.usualChain(), s.usualDay()
	stores := max(s.Lines/2000, 1)
	_, err = s.onBackroom(ctx, r, nil, func(srv *server) (m sample, err error) {
		_, err = srv.db.Exec(ctx, fmt.Sprintf(`
			INSERT INTO rms.store (store, store_name, currency_code) SELECT n, 'Store', 'USD' FROM generate_series(900001, 900000 + %d) n;
			INSERT INTO backroom.posted_day
			SELECT day, store, 2000, day + interval '9 hours', 2500, 9000 FROM generate_series(current_date - 1095, current_date - 1, '1 day') day, rms.store WHERE store > 900000 ORDER BY 1;
			INSERT INTO rms.store_close SELECT store, tran_date, lines, units, value FROM backroom.posted_day;
			ANALYZE backroom.posted_day, rms.store_close`, stores))
		if err != nil {
			return m, err
		}
		measure := func(state string, limit time.Duration) error {
			if err := s.cluster.settle(ctx); err != nil {
				return err
			}
			for _, page := range []struct {
				name, path string
				limit      time.Duration
			}{
				{"`store_days/`", apiRoot + "store_days/", limit},
				{"`store_days/` for a date", filtered("store_days/", `{"tran_date":"`+time.Now().AddDate(0, 0, -400).Format(time.DateOnly)+`"}`), limit},
				{"`store_days/` for a store", filtered("store_days/", `{"store":900001}`), limit},
				{"`staging_health/`", apiRoot + "staging_health/", 100 * time.Millisecond},
				{"`/metrics`", "/metrics", 100 * time.Millisecond},
			} {
				took, err := srv.timeGet(ctx, page.path)
				if err != nil {
					return err
				}
				results = append(results, within(fmt.Sprintf("%s, three years of %s stores, %s, median", page.name, grouped(stores), state), took, page.limit))
			}
			return nil
		}
		if err := measure("nothing waiting", 100*time.Millisecond); err != nil {
			return m, err
		}
		if err := srv.postSales(ctx, r, day); err != nil {
			return m, err
		}
		return m, measure(grouped(day.Lines)+" lines waiting", time.Second)
	})
	return results, err
}
