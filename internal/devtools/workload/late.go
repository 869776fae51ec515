package workload

import (
	"iter"
	"time"
)

// Backdated yields sales with every nth of them given another date.
func Backdated(sales iter.Seq[Sale], nth int, date time.Time) iter.Seq[Sale] {
	text := date.Format(time.DateOnly)
	return func(yield func(Sale) bool) {
		n := 0
		for sale := range sales {
			if n++; n%nth == 0 {
				sale.Date = text
			}
			if !yield(sale) {
				return
			}
		}
	}
}

// BySales divides the item-locations into those that have a good line in a day and those that have none.
func (r *Retailer) BySales(day Day) (sold, unsold []ItemLoc) {
	type key struct {
		loc  int64
		item string
	}
	seen := map[key]bool{}
	for sale := range r.Sales(day) {
		if sale.Fault == "" {
			seen[key{sale.Store, sale.Item}] = true
		}
	}
	for l := range r.ItemLocs() {
		if seen[key{l.Loc, l.Item}] {
			sold = append(sold, l)
		} else {
			unsold = append(unsold, l)
		}
	}
	return sold, unsold
}

// DearReceipts is a receipt at a quarter above the opening cost for each of count item-locations,
// which are spread evenly among the given ones.
func DearReceipts(among []ItemLoc, count int, date time.Time) Delivery {
	text := date.Format(time.DateOnly)
	return Delivery{"if_receipt", numbered(count, func(n int) Line {
		l := among[n*len(among)/count]
		return linef(`{"loc":%d,"item":"%s","tran_date":"%s","quantity":240,"unit_cost":%s,`+
			`"receipt_no":"D%d","line_no":%d}`, l.Loc, l.Item, text, l.UnitCost*5/4, n/linesAnOrder, 1+n%linesAnOrder)
	})}
}
