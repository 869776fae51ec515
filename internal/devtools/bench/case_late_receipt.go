package bench

import (
	"context"
	"fmt"

	"backroom/internal/devtools/workload"
)

// lateReceipt revalues one item among a month of usual days' sales, each posted by a night.
func lateReceipt(ctx context.Context, s *suite) ([]result, error) {
	if s.firstNight.rows == 0 {
		nights, err := s.alternate(ctx, s.usualNightSide("a first night", 1))
		if err != nil {
			return nil, err
		}
		s.firstNight = nights[0]
	}
	r := s.usualChain()
	in, err := s.installation(ctx, r, nil)
	if err != nil {
		return nil, err
	}
	// The month is too large to copy as a preparation. A second server keeps its memory out of the figure.
	var m sample
	err = s.cluster.borrow(ctx, in.template, backroomLayout, func(db *database) error {
		var supply workload.Supply
		err := s.serve(ctx, db, nil, func(srv *server) (err error) {
			srv.feeder = in.feeder
			supply, err = s.runSupply(ctx, srv, r)
			return err
		})
		if err != nil {
			return err
		}
		return s.serve(ctx, db, nil, func(srv *server) (err error) {
			m, err = s.timeLateReceipt(ctx, srv, supply)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("A warehouse receipt %d days late, revalued at %d stores, among %s sales",
		workload.SupplyDays, usualStores, grouped(workload.SupplyDays*s.Lines))
	revaluation := noSlower(work, m.elapsed, "a first night", s.firstNight.elapsed, 0.1)
	results := []result{revaluation.with(m)}
	for _, j := range m.jobs {
		results = append(results, result{work: "`" + j.name + "`", backroom: duration(j.elapsed)})
	}
	return append(results, memory("Memory for it", m.peak)), nil
}

// runSupply runs the nights of a supply that begins on the business date, and leaves the server idle.
func (s *suite) runSupply(ctx context.Context, srv *server, r *retailer) (supply workload.Supply, err error) {
	day, err := srv.today(ctx, s.Lines)
	if err != nil {
		return supply, err
	}
	supply = r.Supply(day.Date)
	for n := range workload.SupplyDays {
		if err := srv.stageDay(ctx, supply.Sales(day), supply.Deliveries(day.Date)); err != nil {
			return supply, err
		}
		if _, err := srv.runNight(ctx); err != nil {
			return supply, err
		}
		s.logf("night %d of %d", n+1, workload.SupplyDays)
		day = dayAfter(day, s.Lines)
	}
	if err := srv.db.awaitJournalIndex(ctx); err != nil {
		return supply, err
	}
	return supply, srv.db.checkSupply(ctx, workload.SupplyCost)
}

func (s *suite) timeLateReceipt(ctx context.Context, srv *server, supply workload.Supply) (sample, error) {
	if err := srv.deliver(ctx, supply.LateReceipt()); err != nil {
		return sample{}, err
	}
	var jobs []job
	m, err := s.timed(ctx, 1, func() error {
		for _, program := range []string{"wac_calc", "revalue"} {
			took, err := stopwatch(func() error { return srv.runBatch(ctx, program) })
			if err != nil {
				return err
			}
			jobs = append(jobs, job{program, sample{elapsed: took}})
		}
		return nil
	})
	if err != nil {
		return m, err
	}
	m.jobs, m.peak = jobs, srv.peakMemory()
	return m, srv.db.checkSupply(ctx, workload.SupplyRevalued)
}

// checkSupply confirms that every store has the same, right books for the supply's item.
func (db *database) checkSupply(ctx context.Context, want workload.StoreCost) error {
	what := fmt.Sprintf("the stores with a stock of %d, an average cost of %v, and a cost of sales of %v",
		want.Stock, want.Average, want.OfSales)
	return db.expect(ctx, what, fmt.Sprintf(`
		SELECT count(*) FILTER (WHERE stock_on_hand = %[2]d), count(*) FILTER (WHERE av_cost = %[3]v),
		       count(*) FILTER (WHERE of_sales = %[4]v)
		  FROM (SELECT location AS loc, item, sum(total_cost) AS of_sales
		          FROM rms.tran_data WHERE item = '%[1]s' AND tran_code = 1 GROUP BY 1, 2) sold
		  JOIN rms.item_loc_soh USING (loc, item)`, workload.SupplyItem, want.Stock, want.Average, want.OfSales),
		usualStores, usualStores, usualStores)
}
