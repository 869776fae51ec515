package workload

import (
	"encoding/json"
	"slices"
	"testing"
	"time"
)

func TestBackdatedChangesOnlyEveryNthDate(t *testing.T) {
	r, day := NewRetailer(1, 3, 20), TypicalDay(1000)
	want := slices.Collect(r.Sales(day))
	for n := 49; n < len(want); n += 50 {
		want[n].Date = "2026-03-11"
	}
	if !slices.Equal(slices.Collect(Backdated(r.Sales(day), 50, day.Date.AddDate(0, 0, -3))), want) {
		t.Error("the lines differ")
	}
}

func TestDearReceiptsFollowSales(t *testing.T) {
	r, day := NewRetailer(1, 5, 200), TypicalDay(1000)
	type place struct {
		Loc  int64
		Item string
	}
	sales := map[place]bool{}
	for sale := range r.Sales(day) {
		if sale.Fault == "" {
			sales[place{sale.Store, sale.Item}] = true
		}
	}
	sold, unsold := r.BySales(day)
	for want, among := range map[bool][]ItemLoc{true: sold, false: unsold} {
		received := map[place]bool{}
		for line := range DearReceipts(among, 50, day.Date).Lines {
			var p place
			if err := json.Unmarshal([]byte(line), &p); err != nil || sales[p] != want {
				t.Fatalf("%s: sold is %t, want %t; error %v", line, sales[p], want, err)
			}
			received[p] = true
		}
		if len(received) != 50 {
			t.Errorf("%d item-locations received, want 50", len(received))
		}
	}
}

func TestSupplySellsTenAtEachStore(t *testing.T) {
	for _, lines := range []int{7, 1001} {
		units := map[int64]int64{}
		for sale := range NewRetailer(1, 3, 20).Supply(time.Time{}).Sales(TypicalDay(lines)) {
			if sale.Item == SupplyItem {
				units[sale.Store] += sale.Quantity
			}
		}
		if len(units) != 3 || units[1001] != 10 || units[1002] != 10 || units[1003] != 10 {
			t.Errorf("among %d lines, the stores sold %v", lines, units)
		}
	}
}
