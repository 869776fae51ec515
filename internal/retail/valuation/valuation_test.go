package valuation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quagmt/udecimal"

	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/retail/trancode"
)

func num(value any) udecimal.Decimal { return udecimal.MustParse(fmt.Sprint(value)) }

func expect(t *testing.T, what, want string, got ...any) {
	t.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

func TestAverageCost(t *testing.T) {
	for _, c := range []struct {
		onHand, average, units, cost any
		want                         string // the average and the variance
	}{
		{100, 10, 50, 13, "11 0"},
		{-5, 10, 20, 12, "12 10"},
		{-30, 10, 20, 12, "12 60"},
		{0, 10, 20, 12, "12 0"},
		{-5, 12, 1, 10, "10 -10"},
		{2, 1, 1, 2, "1.3333 0"},
		{1, "0.0001", 1, 0, "0.0001 0"}, // a half goes up
		{"99999998", "9999999999999999", 1, "9999999999999999", "9999999999999999 0"},
	} {
		s := newShelf(c.onHand, c.average, 0)
		s.receive(0, c.units, c.cost)
		expect(t, fmt.Sprint(c), c.want, s.AverageCost, s.total(trancode.CostVariance).Cost)
	}
}

func TestExchangeRoundsOnce(t *testing.T) {
	expect(t, "to the base", "12.5", Exchange(num(10), num("0.8"), num(1)))
	expect(t, "across it", "1666.6667", Exchange(num(10), num("0.9"), num(150)))
}

func TestACountStatesTheStockAtTheCloseOfItsDate(t *testing.T) {
	for _, countFirst := range []bool{true, false} {
		s := newShelf(100, 2, 5)
		if countFirst {
			s.count(10, 90)
		}
		s.sell(11, 5)
		if !countFirst {
			s.count(10, 90)
		}
		expect(t, "stock and variance", "85 -10", s.OnHand, s.total(trancode.CountVariance).Units)
		s.sell(10, 4)
		expect(t, "after a late sale", "85 -6", s.OnHand, s.total(trancode.CountVariance).Units)
		s.count(10, 92)
		expect(t, "after a recount", "87 -4", s.OnHand, s.total(trancode.CountVariance).Units)
		s.count(5, 97)
		expect(t, "after an earlier count", "87 -4", s.OnHand, s.total(trancode.CountVariance).Units)
	}
}

func TestAMarkdownIsTheSameWhicheverPostsFirst(t *testing.T) {
	first, second := newShelf(100, 2, 10), newShelf(100, 2, 10)
	first.sell(1, 30)
	first.reprice(2, 8)
	second.reprice(2, 8)
	second.sell(1, 30)
	settle(t, second)
	expect(t, "markdowns", "140 140", first.total(trancode.PermanentMarkdown).Retail, second.total(trancode.PermanentMarkdown).Retail)
	second.sell(2, 10)
	second.reprice(3, 9)
	expect(t, "markdown and markup", "140 60", second.total(trancode.PermanentMarkdown).Retail, second.total(trancode.Markup).Retail)
}

func TestTheLowestPromotionIsBookedOnTheUnitsSold(t *testing.T) {
	s := newShelf(100, 2, 10)
	s.History.Promotions = []Promotion{{From: 2, Through: 5, Price: num(8)}, {From: 4, Through: 4, Price: num(7)}}
	for date := range pgbin.Day(7) {
		s.sell(date, 1)
	}
	expect(t, "units and markdown", "4 9", s.total(trancode.PromotionalMarkdown).Units, s.total(trancode.PromotionalMarkdown).Retail)
}

func TestAPacksValueIsSharedExactly(t *testing.T) {
	part := func(quantity, price any) Part { return Part{&newShelf(0, 0, price).Position, num(quantity)} }
	expect(t, "by retail", "[6 3]", Share(num(9), []Part{part(2, 4), part(1, 4)}, 0))
	expect(t, "in thirds", "[3.3333 3.3334 3.3333]", Share(num(10), []Part{part(1, 1), part(1, 1), part(1, 1)}, 0))
	expect(t, "a return", "[-3.3333 -3.3334 -3.3333]", Share(num(-10), []Part{part(1, 1), part(1, 1), part(1, 1)}, 0))
	expect(t, "with a free part", "[10 0]", Share(num(10), []Part{part(1, 1), part(5, 0)}, 0))
	expect(t, "all free", "[2.5 7.5]", Share(num(10), []Part{part(1, 0), part(3, 0)}, 0))
}

func TestUndoLeavesNoTrace(t *testing.T) {
	s := newShelf(99999999, 2, 5)
	before := s.Balance
	var posting Posting
	posting.Move(s.goods(0, -1), trancode.Adjustment)
	posting.Purchase(s.goods(0, 2), num(9), Conversion{}, nil)
	expect(t, "overflow", "item_loc_soh.stock_on_hand", posting.Overflow())
	if posting.Undo(); s.Balance != before {
		t.Errorf("%+v is not %+v", s.Balance, before)
	}
}
