package valuation

import (
	"slices"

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

// correct adds a correction in a department.
func (a *Account) correct(e Entry, reference Reference, dept int64) {
	e.Position, e.Corrects = a.Position, true
	if dept != a.Position.Dept {
		e.Position = &Position{Loc: a.Position.Loc, Item: a.Position.Item, Dept: dept}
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
		retail, cost := effect(c.Code, c.Retail).Add(c.RetailResidual), effect(c.Code, c.Cost).Add(c.CostResidual)
		if c.Position == a.Position || retail.IsZero() && cost.IsZero() {
			continue
		}
		left := Entry{
			Position: c.Position, Code: trancode.ReclassOut, Date: a.leftOn(c.Position.Dept, c.Date),
			Retail: retail, Cost: cost, Corrects: true,
		}
		joined := left
		joined.Position, joined.Code = a.Position, trancode.ReclassIn
		a.Corrections = append(a.Corrections,
			Correction{Entry: left, Cause: c.Cause}, Correction{Entry: joined, Cause: c.Cause})
	}
}

// leftOn is the first date from a given one on which the stock left a department. With none, it is the given one.
func (a *Account) leftOn(dept int64, from pgbin.Day) pgbin.Day {
	var dates []pgbin.Day
	for i := range a.Rows {
		if row := &a.Rows[i]; row.Code == trancode.ReclassOut && row.Dept == dept && row.Date >= from {
			dates = append(dates, row.Date)
		}
	}
	if dates == nil {
		return from
	}
	return slices.Min(dates)
}
