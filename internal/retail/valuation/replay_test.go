package valuation

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/quagmt/udecimal"

	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/retail/trancode"
)

func TestWorkedValuesHoldInEitherOrder(t *testing.T) {
	for _, c := range []struct {
		name          string
		onHand        int
		first, second func(*shelf)
		want          string // stock, average, cost of sales, cost variance and count variance
	}{
		{"a count after a receipt", 100,
			func(s *shelf) { s.receive(2, 50, 16) }, func(s *shelf) { s.count(3, 150) }, "150 12 0 0 0"},
		{"a sale after a receipt", 10,
			func(s *shelf) { s.receive(2, 10, 20) }, func(s *shelf) { s.sell(3, 15) }, "5 15 225 0 0"},
		{"both on one day", 100,
			func(s *shelf) { s.sell(2, 150) }, func(s *shelf) { s.receive(2, 100, 14) }, "50 12 1800 0 0"},
		{"a sale before a receipt", 10,
			func(s *shelf) { s.sell(1, 5) }, func(s *shelf) { s.receive(2, 10, 20) }, "15 16.6667 50 0 0"},
	} {
		for _, order := range [][]func(*shelf){{c.first, c.second}, {c.second, c.first}} {
			s := newShelf(c.onHand, 10, 30)
			order[0](s)
			order[1](s)
			settle(t, s)
			expect(t, c.name, c.want, s.OnHand, s.AverageCost, s.total(trancode.NetSales).Cost,
				s.total(trancode.CostVariance).Cost, s.total(trancode.CountVariance).Cost)
		}
	}
}

func TestWhatATillTakesOffThePriceIsAMarkdown(t *testing.T) {
	s := newShelf(100, 2, 10)
	s.sellFor(1, 1, 7)
	expect(t, "below", "3", s.total(trancode.TillMarkdown).Retail)
	s.sellFor(1, 1, 15)
	expect(t, "and above", "-2", s.total(trancode.TillMarkdown).Retail)
	s.reprice(1, 7)
	settle(t, s)
	expect(t, "once the price is known", "-8 300", s.total(trancode.TillMarkdown).Retail,
		s.total(trancode.PermanentMarkdown).Retail)
}

func TestGoodsCrossAHubInADay(t *testing.T) {
	warehouse, hub, store := newShelf(10, 30, 50).at(1), newShelf(0, 0, 50).at(2), newShelf(0, 0, 50).at(3)
	hub.send(store, 1, 10, "1")
	warehouse.send(hub, 1, 10, "2")
	settle(t, warehouse, hub, store)
	expect(t, "the store", "10 30 0", store.OnHand, store.AverageCost, hub.total(trancode.CostVariance).Cost)
}

func TestACircleStartsAtItsFirstDocumentOnceItIsFed(t *testing.T) {
	a, b, c := newShelf(10, 10, 50).at(1), newShelf(10, 20, 50).at(2), newShelf(10, 50, 50).at(3)
	b.send(a, 1, 10, "10")
	a.send(b, 1, 10, "9")
	c.send(a, 1, 10, "11")
	settle(t, a, b, c)
	// 11 makes a's 30, then 9 makes b's 25, and 10 takes that back.
	expect(t, "the averages", "27.5 25", a.AverageCost, b.AverageCost)
}

func TestTheOrderOfArrivalChangesNothing(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		var facts []func([]*shelf)
		for date := range pgbin.Day(8) {
			for loc := range 3 {
				units, amount := udecimal.MustFromInt64(1+random.Int64N(4000), 2), 1+random.IntN(20)
				to, document := (loc+1+random.IntN(2))%3, fmt.Sprint(random.IntN(3))
				for _, fact := range []func([]*shelf){
					func(s []*shelf) { s[loc].sellFor(date, units, amount) },
					func(s []*shelf) { s[loc].count(date, amount) },
					func(s []*shelf) { s[loc].receive(date, units, amount) },
					func(s []*shelf) { s[loc].receive(date, amount, 3) },
					func(s []*shelf) { s[loc].reprice(date, units) },
					func(s []*shelf) { s[loc].send(s[to], date, units, document) },
					func(s []*shelf) { s[to].send(s[loc], date, amount, "1") },
				} {
					if random.IntN(1+int(seed%6)) == 0 {
						facts = append(facts, fact)
					}
				}
			}
		}
		first := booksAfter(t, facts, func() bool { return false })
		for range 3 {
			random.Shuffle(len(facts), func(i, j int) { facts[i], facts[j] = facts[j], facts[i] })
			expect(t, fmt.Sprint("seed ", seed), first, booksAfter(t, facts, func() bool { return random.IntN(4) == 0 }))
		}
	}
}

// booksAfter posts some facts, settling now and then, and checks that the rows add up to the stock's value.
func booksAfter(t *testing.T, facts []func([]*shelf), settleNow func() bool) (books string) {
	shelves := []*shelf{newShelf(20, 3, 10).at(0), newShelf(20, 3, 10).at(1), newShelf(20, 3, 10).at(2)}
	for _, fact := range facts {
		if fact(shelves); settleNow() {
			settle(t, shelves...)
		}
	}
	settle(t, shelves...)
	for _, s := range shelves {
		retail, cost, retailResidual := num(200), num(60), num(0)
		for _, row := range s.rows {
			retail, retailResidual = retail.Add(effect(row.Code, row.Retail)), retailResidual.Add(row.RetailResidual)
			cost = cost.Add(effect(row.Code, row.Cost)).Add(row.CostResidual)
		}
		expect(t, "the values", fmt.Sprint(retail.Add(retailResidual), " ", cost),
			Extend(s.OnHand, s.Price), Extend(s.OnHand, s.AverageCost))
		expect(t, "a residual beyond rounding", "false", retailResidual.Abs().GreaterThan(num("0.002")))
		books += fmt.Sprint("|", s.OnHand, s.AverageCost, s.Price)
		for _, kind := range trancode.Kinds {
			total := s.total(kind.Code)
			books += fmt.Sprint(" ", kind.Code, ":", total.Units, total.Retail, total.Cost)
		}
	}
	return books
}
