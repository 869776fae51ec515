package bench

import (
	"context"
)

// growthTarget is the share of the first day's rate that must survive growth.
const growthTarget = 0.75

// scale follows a usual day with one ten times as long. The first gives the
// rate to keep, and rejections for the reports to show while the second waits.
func scale(ctx context.Context, s *suite) ([]result, error) {
	r, usual := s.usualChain(), s.usualDay()
	long := dayAfter(usual, 10*s.Lines)
	var first sample
	var reports []result
	m, err := s.onBackroom(ctx, r, nil, func(srv *server) (m sample, err error) {
		if first, err = s.runDay(ctx, srv, r, usual); err != nil {
			return m, err
		}
		s.logf("%s; staging %s lines", throughput(first), grouped(long.Lines))
		if err := srv.postSales(ctx, r, long); err != nil {
			return m, err
		}
		if reports, err = s.timeReports(ctx, srv, long.Lines, r.Expected(usual).Rejected); err != nil {
			return m, err
		}
		s.logf("promoting")
		if m, err = s.timePromotion(ctx, srv, long); err != nil {
			return m, err
		}
		return m, srv.db.checkPromoted(ctx, r, usual, long)
	})
	if err != nil {
		return nil, err
	}
	lines := grouped(long.Lines) + " lines"
	return append([]result{
		faster("Promotion of "+lines, m, grouped(usual.Lines)+" lines", first, growthTarget),
		memory("Memory for "+lines+", posted and promoted", m.peak),
	}, reports...), nil
}
