package valuation

import "github.com/quagmt/udecimal"

// Average is the weighted average cost after units are received at unitCost. With no stock
// to average over it is unitCost, and the variance is what the shortfall was undercosted by.
func Average(onHand, average, units, unitCost udecimal.Decimal) (after, variance udecimal.Decimal) {
	if !onHand.IsPos() {
		return unitCost, Extend(onHand.Neg(), unitCost.Sub(average))
	}
	return quotient(onHand.Mul(average).Add(units.Mul(unitCost)), onHand.Add(units)), udecimal.Zero
}

// Exchange converts an amount between two currencies. A rate is units of its currency for one of the base currency.
func Exchange(amount, fromRate, toRate udecimal.Decimal) udecimal.Decimal {
	return quotient(amount.Mul(toRate), fromRate)
}

// UnitCost is a total cost for one of its units, or zero if there are none.
func UnitCost(total, units udecimal.Decimal) udecimal.Decimal {
	if units.IsZero() {
		return udecimal.Zero
	}
	return quotient(total, units)
}
