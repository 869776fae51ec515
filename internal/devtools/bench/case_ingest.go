package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"backroom/internal/devtools/workload"
)

// traffic is a day of sales cut into requests, built before any clock starts.
type traffic struct {
	retailer      *retailer
	day           workload.Day
	rows, senders int
	arrays        [][]byte
}

func (s *suite) traffic(lines, rows, senders int) traffic {
	t := traffic{retailer: s.usualChain(), day: workload.TypicalDay(lines), rows: rows, senders: senders}
	t.arrays = slices.Collect(workload.JSONArrays(t.retailer.Sales(t.day), rows))
	return t
}

// first is the start of t.
func (t traffic) first(requests int) traffic {
	t.arrays = t.arrays[:max(requests, 1)]
	t.day.Lines = min(t.day.Lines, len(t.arrays)*t.rows)
	return t
}

// dial connects the senders. One row goes as a bare object, as ORDS clients send it.
func (t traffic) dial(ctx context.Context, srv *server) (*senders, error) {
	bodies := slices.Clone(t.arrays)
	if t.rows == 1 {
		for i, array := range bodies {
			bodies[i] = array[1 : len(array)-1]
		}
	}
	return srv.dial(ctx, srv.feeder, "if_tran_data", t.senders, bodies)
}

// measureTraffic sends all of t and checks that db staged it. The first
// twentieth is not timed: it opens pools and fills caches.
func (s *suite) measureTraffic(ctx context.Context, db *database, t traffic, send sendFunc) (sample, error) {
	warmUp := len(t.arrays) / 20
	if _, err := drive(ctx, t.senders, 0, warmUp, send); err != nil {
		return sample{}, err
	}
	var latencies []time.Duration
	m, err := s.timed(ctx, t.day.Lines-warmUp*t.rows, func() (err error) {
		latencies, err = drive(ctx, t.senders, warmUp, len(t.arrays), send)
		return err
	})
	if err != nil {
		return m, err
	}
	m.median, m.p99 = median(latencies), p99(latencies)
	return m, db.checkStaged(ctx, t.retailer, t.day)
}

func (s *suite) postSide(t traffic) side {
	return side{"Backroom", func(ctx context.Context) (sample, error) {
		return s.onBackroom(ctx, s.cornerShop(), nil, func(srv *server) (sample, error) {
			senders, err := t.dial(ctx, srv)
			if err != nil {
				return sample{}, err
			}
			defer senders.close()
			return s.measureTraffic(ctx, srv.db, t, senders.send)
		})
	}}
}

// jsonInsertSides is the JSON baseline on 2 connections, and on 10 if there are senders to use them.
func (s *suite) jsonInsertSides(t traffic, l link) []side {
	var sides []side
	most := min(10, t.senders)
	for _, connections := range slices.Compact([]int{2, most}) {
		share := t
		if l == delayed { // each connection is then limited by its round trips, so a smaller pool gets less to send
			share = t.first(len(t.arrays) * connections / most)
		}
		sides = append(sides, s.over(l, s.jsonInsertSide(share, connections)))
	}
	return sides
}

// An ingest compares requests of one size with the JSON baseline at its best.
type ingest struct {
	rows, senders int
	divisor       int     // of the day's lines, since small requests are slow
	target        float64 // times the baseline's rate
	tail          float64 // the most that p99 may be, in medians; zero for no limit
	link          link
}

func (c ingest) run(ctx context.Context, s *suite) ([]result, error) {
	t := s.traffic(s.Lines/c.divisor, c.rows, c.senders)
	m, err := s.alternate(ctx, append([]side{s.over(c.link, s.postSide(t))}, s.jsonInsertSides(t, c.link)...)...)
	if err != nil {
		return nil, err
	}
	ours := m[0]
	best := slices.MaxFunc(m[1:], func(a, b sample) int { return cmp.Compare(a.rate(), b.rate()) })
	work := c.link.describe(fmt.Sprintf("JSON, %s-row requests, %d senders", grouped(c.rows), c.senders))
	results := []result{faster(work, ours, "JSON INSERT", best, c.target)}
	if c.tail > 0 {
		results = append(results, noSlower(work+": p99", ours.p99, "own median", ours.median, c.tail))
	}
	return results, nil
}
