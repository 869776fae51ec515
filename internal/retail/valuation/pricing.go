package valuation

import (
	"cmp"
	"slices"

	"github.com/quagmt/udecimal"

	"backroom/internal/postgres/pgbin"
)

// ChangeType is the kind of a price event.
type ChangeType string

// PromotionEnd appears only in the price history.
const (
	Regular      ChangeType = "REGULAR"
	Clearance    ChangeType = "CLEARANCE"
	Promotional  ChangeType = "PROMOTION"
	PromotionEnd ChangeType = "PROMOTION_END"
)

// Status is where a price event stands.
type Status string

// A change goes from Pending to Executed, and a promotion through Active to Ended.
const (
	Pending    Status = "pending"
	Executed   Status = "executed"
	Active     Status = "active"
	Ended      Status = "ended"
	Superseded Status = "superseded" // a later event took its place
	Failed     Status = "failed"     // its markdown or markup does not fit tran_data
)

// Event is a row of price_change.
type Event struct {
	ID, RowID int64
	Arrival   int64 // of its staging row
	Type      ChangeType
	Status    Status
	Promotion // its dates and price; only a promotion has a Through
}

// Pricing is a position with its price events, and what item_loc says of it.
type Pricing struct {
	Position     *Position
	SellingPrice udecimal.Decimal
	OnClearance  bool
	Events       []*Event
}

// Action is something that an event did. The Pricing shows its result.
type Action struct {
	Event    *Event
	Type     ChangeType
	Date     pgbin.Day
	OldPrice udecimal.Decimal
	Entries  []Entry
}

// Execute applies the events of one type that are due by a date, and reports each action as it is taken.
// Nothing is dated before floor.
func (p *Pricing) Execute(of ChangeType, due, floor pgbin.Day, report func(Action)) {
	// On one date a regular change goes before a clearance, as their programs do.
	rank := map[ChangeType]int{Clearance: 1}
	slices.SortFunc(p.Events, func(a, b *Event) int {
		return cmp.Or(cmp.Compare(a.From, b.From), rank[a.Type]-rank[b.Type], cmp.Compare(a.Arrival, b.Arrival), cmp.Compare(a.ID, b.ID))
	})
	if of == Promotional {
		p.promote(due, floor, report)
	} else {
		p.change(of, due, floor, report)
	}
}

// change also runs the other type's earlier changes, so that the latest date sets the price after a night was missed.
func (p *Pricing) change(of ChangeType, due, floor pgbin.Day, report func(Action)) {
	last, latestRun := -1, NoHistory
	for i, e := range p.Events {
		if e.Type == of && e.Status == Pending && e.From <= due {
			last = i
		} else if e.Status == Executed {
			latestRun = e.From
		}
	}
	newest := p.newest()
	var posting Posting
	for _, e := range p.Events[:last+1] {
		if e.Type == Promotional || e.Status != Pending {
			continue
		}
		if e.From < latestRun || newest[e.slot()] != e {
			e.Status = Superseded
			continue
		}
		action := Action{Event: e, Type: e.Type, Date: max(e.From, floor), OldPrice: p.Position.Price}
		posting.Reset()
		if posting.Reprice(p.Position, action.Date, e.Price, e.Type == Clearance); posting.Overflow() != "" {
			posting.Undo()
			e.Status = Failed
			continue
		}
		e.Status, p.OnClearance, action.Entries = Executed, e.Type == Clearance, posting.Entries
		p.setSellingPrice()
		report(action)
	}
}

// promote starts and ends promotions, in date order.
func (p *Pricing) promote(due, floor pgbin.Day, report func(Action)) {
	newest := p.newest()
	var ends, starts []Action
	for _, e := range p.Events {
		if e.Type != Promotional || e.Status == Superseded || e.Status == Pending && e.From > due {
			continue
		}
		if newest[e.slot()] != e {
			e.Status = Superseded
		}
		if e.Status == Pending {
			starts = append(starts, Action{Event: e, Type: Promotional, Date: e.From})
		}
		if (e.Status == Pending || e.Status == Active) && e.Through < due {
			ends = append(ends, Action{Event: e, Type: PromotionEnd, Date: e.Through + 1})
		}
	}
	actions := append(ends, starts...)
	slices.SortStableFunc(actions, func(a, b Action) int { return cmp.Compare(a.Date, b.Date) })
	for _, action := range actions {
		if action.Event.Status = Ended; action.Type == Promotional {
			action.Event.Status = Active
			p.Position.HistoryThrough, p.Position.Posted = max(p.Position.HistoryThrough, action.Event.Through), true
		}
		action.Date, action.OldPrice = max(action.Date, floor), p.Position.Price
		p.setSellingPrice()
		report(action)
	}
}

// slot is what makes one event a correction of another.
type slot struct {
	of    ChangeType
	from  pgbin.Day
	price string // promotions at different prices may overlap
}

func (e *Event) slot() slot {
	if e.Type == Promotional {
		return slot{e.Type, e.From, e.Price.String()}
	}
	return slot{of: e.Type, from: e.From}
}

// newest is the last event that was sent for each slot.
func (p *Pricing) newest() map[slot]*Event {
	events := map[slot]*Event{}
	for _, e := range p.Events {
		if e.Status != Superseded && e.Status != Failed {
			events[e.slot()] = e
		}
	}
	return events
}

func (p *Pricing) setSellingPrice() {
	promoted := false
	p.SellingPrice = p.Position.Price
	for _, e := range p.Events {
		if e.Status == Active && (!promoted || e.Price.LessThan(p.SellingPrice)) {
			p.SellingPrice, promoted = e.Price, true
		}
	}
}
