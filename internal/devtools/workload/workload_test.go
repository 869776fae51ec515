package workload

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSalesFollowFromSeedAndDate(t *testing.T) {
	sales := func(seed uint64, day Day) []Sale { return slices.Collect(NewRetailer(seed, 5, 100).Sales(day)) }
	day := TypicalDay(1000)
	want := sales(1, day)
	if len(want) != day.Lines {
		t.Fatalf("got %d lines, want %d", len(want), day.Lines)
	}
	if !slices.Equal(sales(1, TypicalDay(333)), want[:333]) {
		t.Error("a shorter day is not the start of a longer one")
	}
	if slices.Equal(sales(2, day), want) {
		t.Error("another seed gave the same lines")
	}
	day.Date = day.Date.AddDate(0, 0, 1)
	if slices.EqualFunc(sales(1, day), want, func(a, b Sale) bool { return a.Item == b.Item }) {
		t.Error("the next day sold the same items")
	}
}

func TestExpectedAgreesWithTheRules(t *testing.T) {
	r := NewRetailer(7, 4, 51)
	day := TypicalDay(5000)
	day.FaultShare = 0.3

	want := Totals{Rejected: map[string]int64{}}
	known, active, ranged := map[string]bool{}, map[int64]bool{}, map[string]bool{}
	for item := range r.Items() {
		known[item.Item] = true
	}
	for store := range r.Stores() {
		active[store.Store] = !store.Closed
	}
	for l := range r.ItemLocs() {
		ranged[fmt.Sprint(l.Loc, "/", l.Item)] = true
		want.StockOnHand += OpeningStock
	}
	for s := range r.Sales(day) {
		switch {
		case !known[s.Item]:
			want.Rejected[ItemNotFound]++
		case !active[s.Store]:
			want.Rejected[StoreNotActive]++
		case !ranged[fmt.Sprint(s.Store, "/", s.Item)]:
			want.Rejected[ItemNotRanged]++
		case s.TotalRetail != Cents(s.Quantity)*s.UnitRetail:
			want.Rejected[TotalMismatch]++
		default:
			want.Promoted++
			want.Units += s.Quantity
			want.TotalRetail += s.TotalRetail
			want.StockOnHand -= s.Quantity
		}
	}
	if got := r.Expected(day); !reflect.DeepEqual(got, want) || len(got.Rejected) != len(faults) {
		t.Errorf("got %+v, want %+v with every fault", got, want)
	}
}

func TestShares(t *testing.T) {
	r := NewRetailer(1, 20, 200)
	day := TypicalDay(100_000)
	day.FaultShare = 0.03
	for name, c := range map[string]struct {
		want float64
		is   func(Sale) bool
	}{
		"faults":  {day.FaultShare, func(s Sale) bool { return s.Fault != "" }},
		"returns": {returnShare, func(s Sale) bool { return s.Quantity < 0 }},
	} {
		var got float64
		for sale := range r.Sales(day) {
			if c.is(sale) {
				got += 1 / float64(day.Lines)
			}
		}
		if math.Abs(got/c.want-1) > 0.1 {
			t.Errorf("%s: share %.4f, want about %.4f", name, got, c.want)
		}
	}
}

func TestNumberingIsUniqueAndChangesNothingElse(t *testing.T) {
	r := NewRetailer(1, 3, 20)
	day := TypicalDay(2000)
	plain := slices.Collect(r.Sales(day))
	day.Numbered = true
	var last Sale
	for i, s := range slices.Collect(r.Sales(day)) {
		sameBasket := s.TranNo == last.TranNo && s.LineNo == last.LineNo+1 && s.Register == last.Register
		nextBasket := s.TranNo == last.TranNo+1 && s.LineNo == 1
		if !sameBasket && !nextBasket {
			t.Fatalf("%+v follows %+v", s, last)
		}
		last = s
		if s.TranNo, s.LineNo = 0, 0; s != plain[i] {
			t.Fatalf("line %d is %+v, want %+v", i, s, plain[i])
		}
	}
}

func TestEncodingsAgree(t *testing.T) {
	r := NewRetailer(1, 3, 20)
	day := TypicalDay(1000)
	checkEncodings(t, StoreColumns, r.Stores())
	checkEncodings(t, ItemColumns, r.Items())
	checkEncodings(t, ItemLocColumns, r.ItemLocs())
	checkEncodings(t, SaleColumns, r.Sales(day))
	day.Numbered = true
	checkEncodings(t, NumberedSaleColumns, r.Sales(day))
}

func checkEncodings[R Row](t *testing.T, columns string, rows iter.Seq[R]) {
	t.Helper()
	decode := func(r io.Reader) (objects []map[string]any) {
		decoder := json.NewDecoder(r)
		decoder.UseNumber()
		if err := decoder.Decode(&objects); err != nil {
			t.Fatalf("%s: %v", columns, err)
		}
		return objects
	}
	objects := decode(JSON(rows))

	var batched []map[string]any
	for _, body := range slices.Collect(JSONArrays(rows, 7)) {
		batch := decode(bytes.NewReader(body))
		if want := min(7, len(objects)-len(batched)); len(batch) != want {
			t.Fatalf("%s: a body has %d rows, want %d", columns, len(batch), want)
		}
		batched = append(batched, batch...)
	}
	if !reflect.DeepEqual(batched, objects) {
		t.Errorf("%s: JSONArrays and JSON differ", columns)
	}

	records, err := csv.NewReader(CSV(rows)).ReadAll()
	if err != nil || len(records) != len(objects) {
		t.Fatalf("%s: %d CSV records for %d objects, error %v", columns, len(records), len(objects), err)
	}
	for i, object := range objects {
		var want []string
		for column := range strings.SplitSeq(columns, ",") {
			want = append(want, fmt.Sprint(object[column]))
		}
		if len(object) != len(want) || !slices.Equal(records[i], want) {
			t.Fatalf("%s: CSV has %v, JSON has %v", columns, records[i], object)
		}
	}
}

func TestCentsString(t *testing.T) {
	for cents, want := range map[Cents]string{0: "0.00", -5: "-0.05", 49: "0.49", 123450: "1234.50"} {
		if got := cents.String(); got != want {
			t.Errorf("%d cents: got %s, want %s", int64(cents), got, want)
		}
	}
}
