package valuation

import (
	"slices"

	"github.com/quagmt/udecimal"

	"backroom/internal/platform/feed"
)

// Posting is all that one staged row or price event does. Its methods change positions
// at once and gather the entries; Undo takes it all back if some part does not fit.
type Posting struct {
	Entries []Entry
	Late    []Late

	changes   []change
	replaying bool // everything comes in its turn
	// early is how much of the stock, in a replay, had not truly come by the date of a receipt: see Account.takenBack.
	early udecimal.Decimal
}

// change is what one movement did to one position.
type change struct {
	position *Position
	before   Balance
	first    int // its first entry
}

// Reset keeps what was posted, and begins the next posting.
func (t *Posting) Reset() { t.Entries, t.Late, t.changes = t.Entries[:0], t.Late[:0], t.changes[:0] }

// Undoer returns a function that does what Undo would now, for use after the posting has been Reset.
func (t *Posting) Undoer() func() { return (&Posting{changes: slices.Clone(t.changes)}).Undo }

// Undo puts every position back as it was.
func (t *Posting) Undo() {
	for _, s := range slices.Backward(t.changes) {
		s.position.Balance = s.before
	}
	t.Reset()
}

// Overflow names what could not be stored, or is "".
func (t *Posting) Overflow() string {
	for i := range t.Entries {
		if !t.Entries[i].Fits() {
			return "the amounts in tran_data"
		}
	}
	for i := range t.changes {
		switch p := t.changes[i].position; {
		case !feed.Quantity.Holds(p.OnHand):
			return "item_loc_soh.stock_on_hand"
		case !feed.Money.Holds(p.AverageCost):
			return "item_loc_soh.av_cost"
		}
	}
	return ""
}

func (t *Posting) begin(p *Position) {
	t.changes = append(t.changes, change{p, p.Balance, len(t.Entries)})
	p.Posted = true
}

// end works out how far the latest change moved the stock's value beyond the
// totals of its entries, and stores that as the residuals of its first entry.
func (t *Posting) end() {
	s := &t.changes[len(t.changes)-1]
	if s.first == len(t.Entries) {
		return
	}
	p := s.position
	retail := Extend(p.OnHand, p.Price).Sub(Extend(s.before.OnHand, s.before.Price))
	cost := Extend(p.OnHand, p.AverageCost).Sub(Extend(s.before.OnHand, s.before.AverageCost))
	for i := s.first; i < len(t.Entries); i++ {
		e := &t.Entries[i]
		retail, cost = retail.Sub(effect(e.Code, e.Retail)), cost.Sub(effect(e.Code, e.Cost))
	}
	t.Entries[s.first].RetailResidual, t.Entries[s.first].CostResidual = retail, cost
}
