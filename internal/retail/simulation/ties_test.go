package simulation

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// leg is one item's part of a receipt or a transfer. The order of a day's legs changes the average cost.
type leg struct {
	fact
	stock                  *stock
	units, unitCost, total num
	lineCost               num // the line's unit cost: for a component, that of its whole pack
}

// byDocument puts no number first, then numbers of digits by value, then the rest as text.
func byDocument(x, y leg) int {
	rank := func(document string) (class, value int) {
		if value, err := strconv.Atoi(document); err == nil || document == "" {
			return min(len(document), 1), value
		}
		return 2, 0
	}
	xClass, xValue := rank(x.document)
	yClass, yValue := rank(y.document)
	return cmp.Or(xClass-yClass, xValue-yValue, strings.Compare(x.document, y.document), x.line-y.line)
}

// receiveAll adds up one day's receipts.
func (b *books) receiveAll(receipts []fact) {
	var legs []leg
	for _, f := range receipts {
		cost := b.exchange(f.cost, f.currency, locationCurrency[f.loc])
		for _, p := range b.parts(f) {
			l := leg{f, p.stock, p.units, cost, p.share(f.quantity.times(cost).round()), cost}
			if f.item == pack {
				l.unitCost = l.total.over(l.units).round()
			}
			legs = append(legs, l)
		}
	}
	slices.SortFunc(legs, func(x, y leg) int {
		return cmp.Or(byDocument(x, y), x.lineCost.cmp(y.lineCost), x.units.cmp(y.units))
	})
	for _, l := range legs {
		b.receive(l.stock, 20, l.units, l.unitCost, l.total)
	}
}

// transferAll adds up one day's transfers.
func (b *books) transferAll(transfers []fact) {
	byItem := map[string][]leg{}
	for _, f := range transfers {
		for _, p := range b.parts(f) {
			byItem[p.item] = append(byItem[p.item], leg{fact: f, stock: p.stock, units: p.units})
		}
	}
	for item, toCome := range byItem {
		slices.SortFunc(toCome, func(x, y leg) int {
			return cmp.Or(byDocument(x, y), x.units.cmp(y.units), x.loc-y.loc, x.to-y.to)
		})
		for len(toCome) > 0 {
			i := nextTransfer(toCome)
			l := toCome[i]
			cost := b.exchange(l.stock.cost, locationCurrency[l.loc], locationCurrency[l.to])
			b.move(l.stock, 32, l.units, l.units.times(l.stock.cost))
			b.receive(b.stock(l.to, item), 30, l.units, cost, l.units.times(cost))
			toCome = slices.Delete(toCome, i, i+1)
		}
	}
}

// nextTransfer is the first whose sender awaits none, or else the first on a circle that nothing outside it feeds.
func nextTransfer(toCome []leg) int {
	reaches := map[[2]int]bool{}
	for _, l := range toCome {
		reaches[[2]int{l.loc, l.to}] = true
	}
	for _, via := range locations {
		for _, from := range locations {
			for _, to := range locations {
				if reaches[[2]int{from, via}] && reaches[[2]int{via, to}] {
					reaches[[2]int{from, to}] = true
				}
			}
		}
	}
	if i := slices.IndexFunc(toCome, func(l leg) bool {
		return !slices.ContainsFunc(toCome, func(in leg) bool { return in.to == l.loc })
	}); i >= 0 {
		return i
	}
	return slices.IndexFunc(toCome, func(l leg) bool {
		feeds := func(loc int) bool { return reaches[[2]int{loc, l.loc}] && !reaches[[2]int{l.loc, loc}] }
		return reaches[[2]int{l.to, l.loc}] && !slices.ContainsFunc(locations, feeds)
	})
}
