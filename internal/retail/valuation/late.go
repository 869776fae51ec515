package valuation

import (
	"github.com/quagmt/udecimal"

	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/retail/trancode"
)

// Late says that something was posted after what it should have come before.
// The position's stock is right, but its values from the date on wait for a Replay.
type Late struct {
	Position *Position
	Date     pgbin.Day
	SetsCost bool // it is a receipt or a transfer in
}

// move adds a movement's units to the stock, and notes if the movement is late.
func (t *Posting) move(p *Position, code trancode.Code, date pgbin.Day, units udecimal.Decimal) {
	at := momentOf(date, code)
	p.Moved = max(p.Moved, at)
	if t.replaying {
		p.OnHand = p.OnHand.Add(units)
		return
	}
	_, counted := p.CountFrom(date)
	repriced := p.History != nil && p.History.repricedAfter(date)
	noted := len(t.Late) > 0 && t.Late[len(t.Late)-1].Position == p
	if (p.Costed > at || counted || repriced) && !noted {
		t.Late = append(t.Late, Late{Position: p, Date: date})
	}
	if code == trancode.CountVariance {
		t.stock(p, date, units, date+1)
	} else {
		t.stock(p, date, units, date)
	}
}

// stock adds units as of a date. The first count dated seenFrom or later already includes them,
// so they are taken back out of its variance, and the stock stays as it is.
func (t *Posting) stock(p *Position, date pgbin.Day, units udecimal.Decimal, seenFrom pgbin.Day) {
	if p.History == nil || units.IsZero() {
		p.OnHand = p.OnHand.Add(units)
		return
	}
	count, seen := p.CountFrom(seenFrom)
	for _, change := range p.History.Changes {
		// No replay reaches a change from before the upgrade.
		if change.Turn == BeforeUpgrade && change.Date > date && (!seen || change.Date <= count.Date) {
			t.bookPriceChange(p, change, units)
		}
	}
	if !seen {
		p.OnHand = p.OnHand.Add(units)
		return
	}
	takenBack := countVariance(p, count.Date, units.Neg())
	takenBack.Corrects = true
	t.Entries = append(t.Entries, takenBack)
}
