package valuation

import (
	"github.com/quagmt/udecimal"

	"backroom/internal/platform/postgres/pgbin"
)

// Conversion is from one currency to another, on a date.
type Conversion struct {
	From, To string
	Date     pgbin.Day
}

func (c Conversion) basis() Basis {
	if c.From == c.To {
		return Basis{}
	}
	return Basis{From: c.From, To: c.To}
}

// RateKey names the rate of a currency on a date.
type RateKey struct {
	Currency string
	Date     pgbin.Day
}

// Rates are the exchange rates that one chunk needs. A rate that does not exist is zero.
type Rates map[RateKey]udecimal.Decimal

// Want asks for both rates of a conversion. Within one currency there is none to ask for.
func (r Rates) Want(c Conversion) {
	if c.From != c.To {
		r[RateKey{c.From, c.Date}], r[RateKey{c.To, c.Date}] = udecimal.Zero, udecimal.Zero
	}
}

// Lacking names a currency of the conversion that has no rate, or is "".
func (r Rates) Lacking(c Conversion) string {
	for _, currency := range [...]string{c.From, c.To} {
		if c.From != c.To && r[RateKey{currency, c.Date}].IsZero() {
			return currency
		}
	}
	return ""
}

// Convert needs a conversion that lacks no rate.
func (r Rates) Convert(amount udecimal.Decimal, c Conversion) udecimal.Decimal {
	if c.From == c.To {
		return amount
	}
	return Exchange(amount, r[RateKey{c.From, c.Date}], r[RateKey{c.To, c.Date}])
}
