package bench

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

// loadsAfterBurst reads loads/ the moment that a burst ends, before any upkeep can catch up.
func loadsAfterBurst(ctx context.Context, s *suite) (results []result, err error) {
	for _, t := range []traffic{s.traffic(s.Lines, bulkRows, bulkSenders), s.traffic(s.Lines/10, 12, 64)} {
		m, err := s.alternate(ctx, side{grouped(t.rows) + "-row requests", func(ctx context.Context) (sample, error) {
			return s.onBackroom(ctx, s.cornerShop(), nil, func(srv *server) (sample, error) {
				return srv.readLoadsAfter(ctx, t)
			})
		}})
		if err != nil {
			return nil, err
		}
		work := fmt.Sprintf("The first `loads/` after %s lines in %s-row requests",
			grouped(t.day.Lines), grouped(t.rows))
		results = append(results, within(work, m[0].elapsed, 100*time.Millisecond))
	}
	return results, nil
}

func (srv *server) readLoadsAfter(ctx context.Context, t traffic) (m sample, err error) {
	senders, err := t.dial(ctx, srv)
	if err != nil {
		return m, err
	}
	defer senders.close()
	if _, err := drive(ctx, t.senders, 0, len(t.arrays), senders.send); err != nil {
		return m, err
	}
	var page struct {
		Items []struct {
			Table    string `json:"staging_table"`
			Received int    `json:"rows_received"`
			Waiting  int    `json:"rows_waiting"`
		} `json:"items"`
	}
	m.elapsed, err = stopwatch(func() error {
		return srv.call(ctx, srv.admin, http.MethodGet, apiRoot+"loads/", nil, &page)
	})
	for _, load := range page.Items {
		if load.Table != "if_tran_data" {
			continue
		}
		if m.rows++; load.Waiting == 0 || load.Waiting != load.Received {
			return m, wrongTotals("a load's waiting rows", load.Waiting, load.Received)
		}
	}
	if err == nil && m.rows == 0 {
		err = fmt.Errorf("loads/ shows no load of the burst: %v", page.Items)
	}
	return m, err
}
