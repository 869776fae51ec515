package bench

import (
	"context"
	"fmt"

	"backroom/internal/devtools/workload"
)

const (
	daysLate      = 3
	lateSaleEvery = 50
	receivedEvery = 10 // item-locations
)

// lateNight compares two fourth nights that run the same flow on the same sales and warehouse lines,
// with one more receipt for a tenth of the item-locations.
//
// On one, every 50th sale is dated three days back, and the receipts are yesterday's, where yesterday had sales.
// On the other, they are today's, where today has none, so that they revalue no sale.
func lateNight(ctx context.Context, s *suite) ([]result, error) {
	r := s.usualChain()
	past := &preparation{name: "three nights", after: sourced(r), fill: func(ctx context.Context, srv *server) error {
		if _, err := s.runNights(ctx, srv, r, busyDays(s.Lines), daysLate); err != nil {
			return err
		}
		return srv.db.awaitJournalIndex(ctx)
	}}
	fourth := func(name string, late bool) side {
		return side{name, func(ctx context.Context) (sample, error) {
			return s.onPrepared(ctx, r, past, nil, func(srv *server) (sample, error) {
				return s.runFourthNight(ctx, srv, r, late)
			})
		}}
	}
	m, err := s.alternate(ctx, fourth("late", true), fourth("on time", false))
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("%s, with 2%% of the sales three days late, and %s more receipts a day late, after their sales",
		s.describeNight("fourth"), grouped(r.ItemLocCount()/receivedEvery))
	results := compareNights(work, m[0], "on time", m[1], 1.3)
	return append(results, memory("Memory for it", m[0].peak)), nil
}

func (s *suite) runFourthNight(ctx context.Context, srv *server, r *retailer, late bool) (m sample, err error) {
	today, err := srv.today(ctx, s.Lines)
	if err != nil {
		return m, err
	}
	days := make([]workload.Day, daysLate+1)
	for n := range days {
		days[n] = today
		days[n].Date = today.Date.AddDate(0, 0, n-daysLate)
	}

	sales, receiptDay := r.Sales(today), today
	if late {
		sales, receiptDay = workload.Backdated(sales, lateSaleEvery, days[0].Date), days[daysLate-1]
	}
	sold, receiving := r.BySales(receiptDay)
	if late {
		receiving = sold
	}
	count := r.ItemLocCount() / receivedEvery
	if len(receiving) < count {
		return m, fmt.Errorf("only %d item-locations suit the %d receipts", len(receiving), count)
	}
	deliveries := append(r.Warehouse(today.Date, busyDays(s.Lines).warehouseLines),
		workload.DearReceipts(receiving, count, receiptDay.Date))
	if err := srv.stageDay(ctx, sales, deliveries); err != nil {
		return m, err
	}
	if m, err = s.timeNight(ctx, srv, s.Lines); err != nil {
		return m, err
	}
	return m, srv.db.checkNights(ctx, r, days)
}
