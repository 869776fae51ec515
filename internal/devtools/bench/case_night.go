package bench

import (
	"context"
	"fmt"
	"slices"
)

// thinFeeds each touch few of a store's item-locations, and must reach a third of the rate of sales.
var thinFeeds = []string{"order_upload", "price_upload", "wac_calc", "stock_count_post"}

// nightSide measures the last of so many nights.
func (s *suite) nightSide(name string, r *retailer, from *preparation, t trading, count int) side {
	return side{name, func(ctx context.Context) (sample, error) {
		return s.onPrepared(ctx, r, from, nil, func(srv *server) (sample, error) {
			return s.runNights(ctx, srv, r, t, count)
		})
	}}
}

func (s *suite) usualNightSide(name string, count int) side {
	return s.nightSide(name, s.usualChain(), sourced(s.usualChain()), busyDays(s.Lines), count)
}

func (s *suite) describeNight(which string) string {
	return fmt.Sprintf("A %s night of %s item-locations, %s sales and %s warehouse lines",
		which, grouped(s.usualChain().ItemLocCount()), grouped(s.Lines), grouped(busyDays(s.Lines).warehouseLines))
}

func firstNights(ctx context.Context, s *suite) ([]result, error) {
	sides := []side{s.usualNightSide("direct", 1)}
	if s.runs("delay-night") {
		sides = append(sides, s.over(delayed, s.usualNightSide("delayed", 1)))
	}
	m, err := s.alternate(ctx, sides...)
	if err != nil {
		return nil, err
	}
	s.firstNight = m[0]
	results := nightResults(s.describeNight("first"), m[0])
	if s.runs("delay-night") {
		results = append(results, compareNights(delayed.describe("That night"), m[1], "no delay", m[0], 1.25)...)
	}
	return results, nil
}

func secondNight(ctx context.Context, s *suite) ([]result, error) {
	m, err := s.alternate(ctx, s.usualNightSide("second night", 2))
	if err != nil {
		return nil, err
	}
	return nightResults(s.describeNight("second"), m[0]), nil
}

func nightScale(ctx context.Context, s *suite) ([]result, error) {
	large := s.retailer(10*usualStores, s.Lines/usualStores)
	sides := []side{s.nightSide("ten times", large, sourced(large), busyDays(10*s.Lines), 1)}
	if s.firstNight.rows == 0 {
		sides = append(sides, s.usualNightSide("a tenth", 1))
	}
	m, err := s.alternate(ctx, sides...)
	if err != nil {
		return nil, err
	}
	m = append(m, s.firstNight)
	work := "A first night with ten times the stores, and " + grouped(10*s.Lines) + " sales"
	return append(compareNights(work, m[0], "a tenth", m[1], 11), memory("Memory for it", m[0].peak)), nil
}

// smallNights shows whether a night's cost follows its sales or the size of the tables.
func smallNights(ctx context.Context, s *suite) ([]result, error) {
	quiet := trading{sales: 1000}
	afterFirstNight := func(name string, r *retailer) side {
		opened := &preparation{name: "a first night", after: sourced(r)}
		opened.fill = func(ctx context.Context, srv *server) error {
			_, err := s.runNights(ctx, srv, r, quiet, 1)
			return err
		}
		return s.nightSide(name, r, opened, quiet, 1)
	}
	items := s.Lines / usualStores
	sides := []side{
		afterFirstNight("usual size", s.usualChain()),
		afterFirstNight("a tenth of the items", s.retailer(usualStores, items/10)),
		afterFirstNight("a tenth of the stores", s.retailer(usualStores/10, items)),
	}
	m, err := s.alternate(ctx, sides...)
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("A later night of %s sales and %s item-locations",
		grouped(quiet.sales), grouped(s.usualChain().ItemLocCount()))
	return append(compareNights(work, m[0], sides[1].name, m[1], 2),
		noSlower(work, m[0].elapsed, sides[2].name, m[2].elapsed, 2)), nil
}

// nightResults gives a night's time, and the rate of each job that had rows.
func nightResults(work string, night sample) []result {
	results := []result{{work: work, backroom: duration(night.elapsed)}, memory("Memory for it", night.peak)}
	for _, j := range night.jobs {
		if slices.Contains(thinFeeds, j.name) {
			results = append(results, faster("`"+j.name+"`", j.sample, "`saposupld`", night.job("saposupld"), 1.0/3))
		} else if j.rows > 0 {
			results = append(results, result{work: "`" + j.name + "`", backroom: throughput(j.sample)})
		}
	}
	return results
}

// compareNights wants at most limit times the other night's time, and shows the jobs that take 2% of it or more.
func compareNights(work string, night sample, name string, other sample, limit float64) []result {
	results := []result{noSlower(work, night.elapsed, name, other.elapsed, limit).with(night)}
	for _, j := range night.jobs {
		if theirs := other.job(j.name).elapsed; j.elapsed >= night.elapsed/50 {
			results = append(results, result{
				work: "`" + j.name + "`", backroom: duration(j.elapsed),
				baseline: name + ": " + duration(theirs), ratio: timeRatio(j.elapsed, theirs),
			})
		}
	}
	return results
}
