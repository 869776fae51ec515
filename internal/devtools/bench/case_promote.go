package bench

import (
	"context"
	"fmt"

	"backroom/internal/devtools/workload"
)

// promotionTarget is how many times the tuned SQL's rate a day must reach.
const promotionTarget = 2

// A promotion is a day to stage and then, on the clock, to promote.
type promotion struct {
	shape     string
	retailer  *retailer
	day       workload.Day
	plainCopy bool // Backroom's rows come by COPY, as the baseline's always do, and nothing analyses them
}

func (s *suite) usualPromotion() promotion {
	return promotion{shape: fmt.Sprintf("%d stores", usualStores), retailer: s.usualChain(), day: s.usualDay()}
}

func (p promotion) backroom(s *suite) side {
	return side{p.shape, func(ctx context.Context) (sample, error) {
		return s.onBackroom(ctx, p.retailer, nil, func(srv *server) (m sample, err error) {
			promote := func() error { return srv.promoteSales(ctx) }
			if !p.plainCopy {
				return p.measure(ctx, s, srv.db, srv.postSales, promote)
			}
			err = s.cluster.withoutAutovacuum(ctx, func() error {
				m, err = p.measure(ctx, s, srv.db, srv.db.copySales, promote)
				return err
			})
			return m, err
		})
	}}
}

func (p promotion) baseline(s *suite) side {
	p.day.Numbered = false // the tuned SQL does not look for duplicates
	return side{"tuned SQL", func(ctx context.Context) (sample, error) {
		return s.onBaseline(ctx, p.retailer, func(db *database) (sample, error) {
			return p.measure(ctx, s, db, db.copySales, func() error { return promoteTuned(ctx, db) })
		})
	}}
}

type stageFunc func(context.Context, *retailer, workload.Day) error

func (p promotion) measure(
	ctx context.Context, s *suite, db *database, stage stageFunc, promote func() error,
) (sample, error) {
	if err := stage(ctx, p.retailer, p.day); err != nil {
		return sample{}, err
	}
	m, err := s.timed(ctx, p.day.Lines, promote)
	if err != nil {
		return m, err
	}
	return m, db.checkPromoted(ctx, p.retailer, p.day)
}

// againstTuned measures promotions that are the same work for the tuned SQL.
func (s *suite) againstTuned(ctx context.Context, target float64, promotions ...promotion) ([]result, error) {
	var sides []side
	for _, p := range promotions {
		sides = append(sides, p.backroom(s))
	}
	baseline := promotions[0].baseline(s)
	m, err := s.alternate(ctx, append(sides, baseline)...)
	if err != nil {
		return nil, err
	}
	var results []result
	for i, p := range promotions {
		work := fmt.Sprintf("Promotion of %s lines, %s", grouped(p.day.Lines), p.shape)
		results = append(results, faster(work, m[i], baseline.name, m[len(promotions)], target))
	}
	return results, nil
}

func promoteUsualDay(ctx context.Context, s *suite) ([]result, error) {
	var chosen []promotion
	if s.runs("promote") {
		chosen = append(chosen, s.usualPromotion())
	}
	if s.runs("numbered") {
		p := s.usualPromotion()
		p.shape, p.day.Numbered = "with `tran_no` and `line_no`", true
		chosen = append(chosen, p)
	}
	if s.runs("plain-copy") {
		p := s.usualPromotion()
		p.shape, p.plainCopy = "by plain COPY, never analysed", true
		chosen = append(chosen, p)
	}
	return s.againstTuned(ctx, promotionTarget, chosen...)
}

func promoteOneStore(ctx context.Context, s *suite) ([]result, error) {
	p := promotion{shape: "one store", retailer: s.retailer(1, s.Lines/usualStores), day: s.usualDay()}
	return s.againstTuned(ctx, promotionTarget, p)
}

func promoteManyStores(ctx context.Context, s *suite) ([]result, error) {
	const stores = 5000
	// At full size, 40 lines for a store that ranges 200 items.
	day := workload.TypicalDay(s.Lines / 10)
	p := promotion{shape: grouped(stores) + " stores", retailer: s.chain(stores), day: day}
	return s.againstTuned(ctx, promotionTarget, p)
}

func promoteRejects(ctx context.Context, s *suite) ([]result, error) {
	p := s.usualPromotion()
	p.shape, p.day.FaultShare = "30% rejected", 0.3
	return s.againstTuned(ctx, 1.5, p)
}
