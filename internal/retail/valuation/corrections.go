package valuation

import (
	"cmp"

	"github.com/quagmt/udecimal"

	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/retail/trancode"
)

// Correction is what must be added to an account's rows of one date, code and reference to make them right.
type Correction struct {
	Entry
	Reference Reference
	Cause     Cause
}

// ChangesTotals is false for a correction that only restates rounding, or the average that its date began with.
func (c *Correction) ChangesTotals() bool {
	return !c.Units.IsZero() || !c.Retail.IsZero() || !c.Cost.IsZero()
}

// correct adds a correction, in the department of a row that it corrects, if there is one.
func (a *Account) correct(e Entry, reference Reference, corrected *Row) {
	e.Position, e.Corrects = a.Position, true
	if corrected != nil && corrected.Dept != a.Position.Dept {
		e.Position = &Position{Loc: a.Position.Loc, Item: a.Position.Item, Dept: corrected.Dept}
	}
	cause, found := a.causeOn(e.Date, !e.Cost.IsZero())
	if !found && len(a.Causes) > 0 {
		cause = a.Causes[0]
	}
	a.Corrections = append(a.Corrections, Correction{e, reference, cause})
}

// followDepartment passes on to the item's department what corrections do to the stock of one that it has left.
func (a *Account) followDepartment() {
	for _, c := range a.Corrections {
		left := Entry{
			Position: c.Position, Code: trancode.ReclassOut, Date: c.Date, Corrects: true,
			Retail: effect(c.Code, c.Retail).Add(c.RetailResidual), Cost: effect(c.Code, c.Cost).Add(c.CostResidual),
		}
		if c.Position != a.Position && !(left.Retail.IsZero() && left.Cost.IsZero()) {
			joined := left
			joined.Position, joined.Code = a.Position, trancode.ReclassIn
			a.Corrections = append(a.Corrections,
				Correction{Entry: left, Cause: c.Cause}, Correction{Entry: joined, Cause: c.Cause})
		}
	}
}

// day is one date of an account: what the replay has posted, less what was booked.
type day struct {
	account *Account
	begun   bool
	date    pgbin.Day

	differences                  []difference
	places                       map[differenceKey]int // in differences, once they are many
	retailResidual, costResidual udecimal.Decimal

	first          *Row
	openingAverage udecimal.Decimal
	received       bool
	averageToldBy  *Row
	counted        bool
	bookedVariance udecimal.Decimal
}

type differenceKey struct {
	code      trancode.Code
	reference Reference
}

type difference struct {
	differenceKey
	units, retail, cost udecimal.Decimal
	first               *Row // of those that were booked
}

func (d *day) begin(a *Account, date pgbin.Day) {
	*d = day{account: a, begun: true, date: date, differences: d.differences[:0], openingAverage: a.running.AverageCost}
}

// differenceOf finds or adds one. A warehouse's day has one for each store that it sends to.
func (d *day) differenceOf(code trancode.Code, reference Reference) *difference {
	const worthAMap = 16
	key := differenceKey{code, reference}
	if code == trancode.CountVariance { // what a late movement takes back has the reference of that movement
		key.reference = Reference{}
	}
	for i := range d.differences[:min(len(d.differences), worthAMap)] {
		if d.differences[i].differenceKey == key {
			return &d.differences[i]
		}
	}
	if i, found := d.places[key]; found {
		return &d.differences[i]
	}
	if len(d.differences) >= worthAMap {
		if d.places == nil {
			d.places = map[differenceKey]int{}
		}
		d.places[key] = len(d.differences)
	}
	d.differences = append(d.differences, difference{differenceKey: key})
	return &d.differences[len(d.differences)-1]
}

// add takes in an entry of the replay.
func (d *day) add(e *Entry, reference Reference) {
	sum := d.differenceOf(e.Code, reference)
	sum.units, sum.retail, sum.cost = sum.units.Add(e.Units), sum.retail.Add(e.Retail), sum.cost.Add(e.Cost)
	d.retailResidual, d.costResidual = d.retailResidual.Add(e.RetailResidual), d.costResidual.Add(e.CostResidual)
	d.received = d.received || e.Code == trancode.Purchase || e.Code == trancode.TransferIn
}

// note takes out a row that was booked.
func (d *day) note(row *Row) {
	if row.Origin == ByHand {
		d.account.running.OnHand = d.account.running.OnHand.Add(row.moved())
		return
	}
	sum, lines := d.differenceOf(row.Code, row.Reference), uint64(row.Lines)
	sum.first, d.first = earlier(sum.first, row), earlier(d.first, row)
	sum.units = sum.units.Sub(row.Units.Mul64(lines))
	sum.retail, sum.cost = sum.retail.Sub(row.Retail.Mul64(lines)), sum.cost.Sub(row.Cost.Mul64(lines))
	d.retailResidual, d.costResidual = d.retailResidual.Sub(row.RetailResidual), d.costResidual.Sub(row.CostResidual)
	if row.Code == trancode.CountVariance {
		d.counted, d.bookedVariance = true, d.bookedVariance.Add(row.moved())
	}
	if row.Basis.Average != nil && (d.averageToldBy == nil || row.tellsAverageBetter(d.averageToldBy)) {
		d.averageToldBy = row
	}
}

func earlier(known, row *Row) *Row {
	if known != nil && known.ID < row.ID {
		return known
	}
	return row
}

// close turns the day's differences into corrections. The first takes the residuals,
// and the average that the day began with if no row has it right, so that a later replay can start here.
func (d *day) close() {
	d.begun = false
	a, first := d.account, len(d.account.Corrections)
	for _, sum := range d.differences {
		if !sum.units.IsZero() || !sum.retail.IsZero() || !sum.cost.IsZero() {
			a.correct(Entry{Code: sum.code, Date: d.date, Units: sum.units, Retail: sum.retail, Cost: sum.cost},
				sum.reference, cmp.Or(sum.first, d.first))
		}
	}
	restates := d.received
	if d.averageToldBy != nil {
		restates = !d.averageToldBy.Basis.Average.Equal(d.openingAverage)
	}
	if first == len(a.Corrections) {
		if !restates && d.retailResidual.IsZero() && d.costResidual.IsZero() {
			return
		}
		a.correct(Entry{Code: d.differences[0].code, Date: d.date}, d.differences[0].reference, d.first)
	}
	e := &a.Corrections[first]
	e.RetailResidual, e.CostResidual = d.retailResidual, d.costResidual
	if restates {
		e.Basis = &Basis{Average: new(d.openingAverage)}
	}
}
