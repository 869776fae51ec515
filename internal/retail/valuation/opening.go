package valuation

import (
	"github.com/quagmt/udecimal"

	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/retail/trancode"
)

// Opening is the stock that an item is ranged with, and the cost and the price of one unit.
type Opening struct{ Units, Cost, Price udecimal.Decimal }

// Entry values the opening stock. It lacks its position and date.
func (o Opening) Entry() Entry {
	return Entry{
		Code: trancode.OpeningStock, Units: o.Units, Retail: Extend(o.Units, o.Price), Cost: Extend(o.Units, o.Cost),
	}
}

// Opening returns the opening values of a position that no movement has changed.
func (p *Position) Opening() Opening { return Opening{p.OnHand, p.AverageCost, p.PriceOn(NoHistory)} }

// Repriced reports whether a regular or clearance change is in the position's history.
func (p *Position) Repriced() bool { return p.History != nil && len(p.History.Changes) > 0 }

// Reopen takes back the opening stock of a position that no movement has changed, and posts another.
// If a price change has run, the price must be the old one, and the opening is late for that change.
func (t *Posting) Reopen(p *Position, date pgbin.Day, to Opening) {
	t.begin(p)
	reversal := p.Opening()
	reversal.Units = reversal.Units.Neg()
	for _, opening := range [...]Opening{reversal, to} {
		if entry := opening.Entry(); !entry.Units.IsZero() {
			entry.Position, entry.Date = p, date
			t.Entries = append(t.Entries, entry)
		}
	}
	t.stock(p, NoHistory, to.Units.Sub(p.OnHand), NoHistory)
	p.AverageCost = to.Cost
	if p.Repriced() {
		t.Late = append(t.Late, Late{Position: p, Date: p.History.Changes[0].Date})
	} else {
		p.Price = to.Price
	}
	t.end()
}
