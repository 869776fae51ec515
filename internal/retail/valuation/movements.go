package valuation

import (
	"github.com/quagmt/udecimal"

	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/retail/trancode"
)

// Goods are what one line moves at one location.
type Goods struct {
	Date     pgbin.Day
	Quantity udecimal.Decimal // in the item's own unit
	Own      *Position        // of the item that the line names
	Parts    []Part           // a pack's components, or nil
}

// basisOf describes one component's part in a line of a pack.
func (g Goods) basisOf(part int, line Basis, takings udecimal.Decimal) *Basis {
	line.Pack = &PackLine{Item: g.Own.Item, Quantity: g.Quantity, Takings: takings, Part: part}
	for _, p := range g.Parts {
		line.Pack.Parts = append(line.Pack.Parts, PackPart{p.Position.Item, p.PackQty})
	}
	return &line
}

// Sell posts a till's line. A return is negative.
// A pack's takings, and the markdown of its own promotion, are shared among its components.
func (t *Posting) Sell(g Goods, takings udecimal.Decimal) {
	markdown := g.Own.MarkdownOn(g.Date, g.Quantity)
	if g.Parts == nil {
		t.sell(g.Own, g.Date, g.Quantity, takings, markdown, nil)
		return
	}
	shares, markdowns := Share(takings, g.Parts, g.Date), Share(markdown, g.Parts, g.Date)
	for i, part := range g.Parts {
		t.sell(part.Position, g.Date, part.Units(g.Quantity), shares[i], markdowns[i], g.basisOf(i, Basis{}, takings))
	}
}

func (t *Posting) sell(p *Position, date pgbin.Day, units, takings, promoted udecimal.Decimal, basis *Basis) {
	t.begin(p)
	t.Entries = append(t.Entries, Entry{
		Position: p, Code: trancode.NetSales, Date: date, Units: units,
		Retail: takings, Cost: Extend(units, p.AverageCost), Basis: basis,
	})
	t.bookMarkdown(p, trancode.PromotionalMarkdown, date, units, promoted)
	t.bookMarkdown(p, trancode.TillMarkdown, date, units, Extend(units, p.PriceOn(date)).Sub(promoted).Sub(takings))
	t.move(p, trancode.NetSales, date, units.Neg())
	t.end()
}

func (t *Posting) bookMarkdown(p *Position, code trancode.Code, date pgbin.Day, units, retail udecimal.Decimal) {
	if !retail.IsZero() {
		t.Entries = append(t.Entries, Entry{Position: p, Code: code, Date: date, Units: units, Retail: retail})
	}
}

// Move posts goods that come or go at their average cost, as those of an adjustment do.
func (t *Posting) Move(g Goods, code trancode.Code) {
	if g.Parts == nil {
		t.moveAt(g.Own, code, g.Date, g.Quantity, Extend(g.Quantity, g.Own.AverageCost), nil)
	}
	for _, part := range g.Parts {
		t.Move(Goods{Date: g.Date, Quantity: part.Units(g.Quantity), Own: part.Position}, code)
	}
}

// MoveAt is Move for goods whose cost is stated. The average stays, so the difference is a cost variance.
func (t *Posting) MoveAt(g Goods, code trancode.Code, cost udecimal.Decimal) {
	total, stated := Extend(g.Quantity, cost), Basis{Cost: &cost}
	if g.Parts == nil {
		t.moveAt(g.Own, code, g.Date, g.Quantity, total, &stated)
		return
	}
	for i, share := range Share(total, g.Parts, g.Date) {
		part := g.Parts[i]
		t.moveAt(part.Position, code, g.Date, part.Units(g.Quantity), share, g.basisOf(i, stated, udecimal.Zero))
	}
}

func (t *Posting) moveAt(p *Position, code trancode.Code, date pgbin.Day, units, total udecimal.Decimal, b *Basis) {
	t.begin(p)
	t.Entries = append(t.Entries, Entry{
		Position: p, Code: code, Date: date, Units: units, Retail: Extend(units, p.PriceOn(date)), Cost: total, Basis: b,
	})
	t.bookVariance(p, date, units, effect(code, total.Sub(Extend(units, p.AverageCost))))
	t.move(p, code, date, effect(code, units))
	t.end()
}

func (t *Posting) bookVariance(p *Position, date pgbin.Day, units, cost udecimal.Decimal) {
	if !cost.IsZero() {
		t.Entries = append(t.Entries, Entry{
			Position: p, Code: trancode.CostVariance, Date: date, Units: units, Cost: cost,
		})
	}
}

// Purchase posts goods from a supplier, at a cost in the conversion's first currency.
// A pack's cost is shared among its components.
func (t *Posting) Purchase(g Goods, cost udecimal.Decimal, c Conversion, rates Rates) {
	stated := c.basis()
	stated.Cost = &cost
	local := rates.Convert(cost, c)
	total := Extend(g.Quantity, local)
	if g.Parts == nil {
		t.receive(g.Own, trancode.Purchase, g.Date, g.Quantity, local, total, &stated)
		return
	}
	for i, share := range Share(total, g.Parts, g.Date) {
		units, basis := g.Parts[i].Units(g.Quantity), g.basisOf(i, stated, udecimal.Zero)
		t.receive(g.Parts[i].Position, trancode.Purchase, g.Date, units, UnitCost(share, units), share, basis)
	}
}

// Transfer posts units that leave at the sender's average cost, and arrive like a receipt at that cost.
func (t *Posting) Transfer(from, to *Position, units udecimal.Decimal, c Conversion, rates Rates) {
	var converted *Basis
	if c.From != c.To {
		converted = new(c.basis())
	}
	cost := rates.Convert(from.AverageCost, c)
	t.moveAt(from, trancode.TransferOut, c.Date, units, Extend(units, from.AverageCost), converted)
	t.receive(to, trancode.TransferIn, c.Date, units, cost, Extend(units, cost), new(c.basis()))
}

// receive posts units, which are not negative, that set the average cost.
func (t *Posting) receive(
	p *Position, code trancode.Code, date pgbin.Day, units, unitCost, total udecimal.Decimal, basis *Basis,
) {
	t.begin(p)
	t.Entries = append(t.Entries, Entry{
		Position: p, Code: code, Date: date, Units: units,
		Retail: Extend(units, p.PriceOn(date)), Cost: total, Basis: basis,
	})
	before := p.AverageCost
	if units.IsPos() {
		var variance udecimal.Decimal
		onHand := p.OnHand.Sub(t.early)
		p.AverageCost, variance = Average(onHand, p.AverageCost, units, unitCost)
		t.bookVariance(p, date, onHand.Neg(), variance)
		if gain := Extend(t.early, p.AverageCost.Sub(before)); !gain.IsZero() { // the count gives them back at this cost
			t.Entries = append(t.Entries, Entry{Position: p, Code: trancode.CountVariance, Date: date, Cost: gain})
		}
	}
	// A purchase at the stock's own cost changes nothing after it. Any transfer may change the order of others.
	at, harmless := momentOf(date, code), code == trancode.Purchase && unitCost.Equal(before)
	late := p.Costed >= at || p.Moved == Unsettled || p.Moved >= at && !harmless
	if late && !t.replaying {
		t.Late = append(t.Late, Late{Position: p, Date: date, SetsCost: true})
		if p.Moved != Unsettled {
			basis.Average, basis.Late, p.Moved = &before, true, Unsettled
		}
	} else {
		basis.Average = &before
	}
	t.move(p, code, date, units)
	p.Costed = max(p.Costed, at)
	t.end()
}

// Count posts the difference between a count and the book stock at the close of its date.
// After an earlier count of that date the book is that count, so a recount replaces it.
func (t *Posting) Count(p *Position, date pgbin.Day, counted udecimal.Decimal) {
	t.postVariance(p, date, counted.Sub(p.bookStock(date)))
	p.HistoryThrough = max(p.HistoryThrough, date)
}

func (t *Posting) postVariance(p *Position, date pgbin.Day, units udecimal.Decimal) {
	t.begin(p)
	t.Entries = append(t.Entries, countVariance(p, date, units))
	t.move(p, trancode.CountVariance, date, units)
	t.end()
}

func countVariance(p *Position, date pgbin.Day, units udecimal.Decimal) Entry {
	return Entry{
		Position: p, Code: trancode.CountVariance, Date: date, Units: units,
		Retail: Extend(units, p.PriceOn(date)), Cost: Extend(units, p.AverageCost),
	}
}

// reprice sets the regular price, and books the change on the stock on hand.
func (t *Posting) reprice(p *Position, change PriceChange) {
	t.begin(p)
	change.Old = p.Price
	t.bookPriceChange(p, change, p.OnHand)
	p.Price = change.New
	t.end()
}

// bookPriceChange enters a price change's markdown or markup on some units.
func (t *Posting) bookPriceChange(p *Position, change PriceChange, units udecimal.Decimal) {
	if units.IsZero() || change.New.Equal(change.Old) {
		return
	}
	e := Entry{
		Position: p, Code: trancode.PermanentMarkdown, Date: change.Date, Units: units,
		Retail: Extend(units, change.Old.Sub(change.New).Abs()),
	}
	if change.New.GreaterThan(change.Old) {
		e.Code = trancode.Markup
	} else if change.Clearance {
		e.Code = trancode.ClearanceMarkdown
	}
	if change.Turn == BeforeUpgrade {
		e.Corrects, e.Basis = true, &Basis{Final: true}
	}
	t.Entries = append(t.Entries, e)
}
