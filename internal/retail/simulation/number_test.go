package simulation

import (
	"math/big"
	"strings"
	"time"
)

// num is an exact fraction. Its zero value is 0.
type num struct{ r *big.Rat }

func frac(a, b int) num { return num{big.NewRat(int64(a), int64(b))} }
func whole(n int) num   { return frac(n, 1) }

// tick is the last decimal of an amount.
var tick = frac(1, 10_000)

func (a num) rat() *big.Rat {
	if a.r == nil {
		return new(big.Rat)
	}
	return a.r
}

func (a num) plus(b num) num {
	if b.r == nil {
		return a
	}
	if a.r == nil {
		return b
	}
	return num{new(big.Rat).Add(a.r, b.r)}
}

func (a num) minus(b num) num  { return num{new(big.Rat).Sub(a.rat(), b.rat())} }
func (a num) times(b num) num  { return num{new(big.Rat).Mul(a.rat(), b.rat())} }
func (a num) over(b num) num   { return num{new(big.Rat).Quo(a.rat(), b.rat())} }
func (a num) neg() num         { return num{}.minus(a) }
func (a num) abs() num         { return num{new(big.Rat).Abs(a.rat())} }
func (a num) cmp(b num) int    { return a.rat().Cmp(b.rat()) }
func (a num) below(b num) bool { return a.cmp(b) < 0 }
func (a num) sign() int        { return a.rat().Sign() }

func (a num) floor() num {
	return num{new(big.Rat).SetInt(new(big.Int).Div(a.rat().Num(), a.rat().Denom()))}
}

// round is to four decimals. FloatString takes halves away from zero.
func (a num) round() num {
	if a.rat().IsInt() || a.r.Denom().IsInt64() && 10_000%a.r.Denom().Int64() == 0 {
		return a
	}
	r, _ := new(big.Rat).SetString(a.rat().FloatString(4))
	return num{r}
}

func (a num) String() string {
	return strings.TrimSuffix(strings.TrimRight(a.round().rat().FloatString(4), "0"), ".")
}

// day counts from the first day of trading.
type day int

// A fiscal month ends on 4 April 2026, and closes on the 8th.
const (
	tradingDays     day = 30
	firstOfNewMonth day = 16
)

func (d day) String() string {
	return time.Date(2026, time.March, 20+int(d), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}
