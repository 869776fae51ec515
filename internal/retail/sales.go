package retail

import (
	"fmt"
	"strings"
	"time"

	"github.com/quagmt/udecimal"

	"backroom/internal/feed"
	"backroom/internal/postgres/pgbin"
	"backroom/internal/promote"
)

// Sales is the feed of till lines.
var Sales = &feed.Feed{
	Table: "if_tran_data", Program: "saposupld", Description: "Sales and returns, a row for each till line",
	ID: "tran_data_id", State: "status",
	Partition: "store", Location: "store", Item: "item", MovesStock: true,
	Columns: []feed.Column{
		{Name: "store", Type: feed.Location, Required: true},
		{Name: "register_id", Type: feed.Text(50)},
		{Name: "tran_date", Type: feed.Date, Required: true, Doc: "The day as written, whatever time and zone follow it."},
		{Name: "item", Type: feed.Item, Required: true, Doc: "An item, or one of its barcodes."},
		{Name: "quantity", Type: feed.Quantity, Required: true, Doc: "In selling_uom. Negative for a return."},
		{Name: "selling_uom", Type: unitCode, Doc: "The item's own unit when empty."},
		{Name: "unit_retail", Type: feed.Money, Required: true, Doc: "The price of one selling_uom."},
		{Name: "total_retail", Type: feed.Money, Doc: "quantity × unit_retail − discount_amount; computed when empty."},
		{Name: "discount_amount", Type: feed.Money, Default: "0", Doc: "Has the sign of the quantity."},
		{Name: "currency_code", Type: currencyCode, Doc: "The store's when empty."},
		{Name: "tran_no", Type: feed.Text(100), Doc: "The till receipt. With line_no, it stops the line from posting twice."},
		{Name: "line_no", Type: feed.Integer(18)},
	},
}

var (
	saleStore    = Sales.MustIndex("store")
	saleRegister = Sales.MustIndex("register_id")
	saleDate     = Sales.MustIndex("tran_date")
	saleItem     = Sales.MustIndex("item")
	saleQuantity = Sales.MustIndex("quantity")
	saleUnit     = Sales.MustIndex("selling_uom")
	salePrice    = Sales.MustIndex("unit_retail")
	saleTotal    = Sales.MustIndex("total_retail")
	saleDiscount = Sales.MustIndex("discount_amount")
	saleCurrency = Sales.MustIndex("currency_code")
	saleTranNo   = Sales.MustIndex("tran_no")
	saleLineNo   = Sales.MustIndex("line_no")
)

// sale is one till line, with what the rules need to know about it.
type sale struct {
	cells    [][]byte
	store    *store
	item     *item // the stocked one, for a barcode
	position *position
	receipt  *receipt // nil unless the line is numbered
	lastDate pgbin.Day

	// Worked out by value.
	sound       bool // no number is NaN
	convertible bool
	price       udecimal.Decimal
	computed    udecimal.Decimal // the total, unrounded
	amounts
	stockAfter udecimal.Decimal
}

// value does the line's arithmetic. It is safe on a line that breaks any rule.
func (s *sale) value() {
	quantity, quantityOK := pgbin.Numeric(s.cells[saleQuantity])
	price, priceOK := pgbin.Numeric(s.cells[salePrice])
	discount, discountOK := pgbin.Numeric(s.cells[saleDiscount])
	total, totalOK := pgbin.Numeric(s.cells[saleTotal])
	s.sound, s.price = quantityOK && priceOK && discountOK && totalOK, price

	s.units, s.convertible = quantity, true
	if unit := s.cells[saleUnit]; unit != nil && string(unit) != s.item.unit {
		s.units, s.convertible = convert(quantity, string(unit), s.item.unit)
	}
	s.computed = quantity.Mul(price).Sub(discount)
	if s.retail = total; s.cells[saleTotal] == nil {
		s.retail = s.computed.RoundHAZ(feed.Money.Scale)
	}
	s.cost = extend(s.units, s.position.averageCost)
	s.stockAfter = s.position.onHand.Sub(s.units)
}

func (s *sale) date() pgbin.Day { return pgbin.Date(s.cells[saleDate]) }

func (s *sale) lineBit() uint64 { return lineBit(pgbin.Int(s.cells[saleLineNo])) }

func (s *sale) values(columns ...int) string { return promote.Values(Sales, s.cells, columns...) }

// salesRules are tested in order, and the first that a line breaks is its error_code.
var salesRules = []promote.Rule[*sale]{
	{
		Reason: promote.MissingValue,
		Broken: func(s *sale) bool { return promote.Missing(Sales.Columns, s.cells) != "" },
		Detail: func(s *sale) string { return promote.Missing(Sales.Columns, s.cells) },
	}, {
		Reason: itemNotFound,
		Broken: func(s *sale) bool { return !s.item.exists },
		Detail: func(s *sale) string { return s.values(saleItem) },
	}, {
		Reason: promote.Reason{Code: "STORE_NOT_ACTIVE", Message: "The store is unknown or inactive"},
		Broken: func(s *sale) bool { return !s.store.active },
		Detail: func(s *sale) string {
			if s.store.exists {
				return s.values(saleStore) + " is inactive"
			}
			return s.values(saleStore) + " is unknown"
		},
	}, {
		Reason: promote.Reason{Code: "ITEM_NOT_RANGED", Message: "The item is not ranged to the store"},
		Broken: func(s *sale) bool { return !s.position.ranged },
		Detail: func(s *sale) string {
			if s.item.code != string(s.cells[saleItem]) {
				return fmt.Sprintf("%s, a barcode of %q", s.values(saleStore, saleItem), s.item.code)
			}
			return s.values(saleStore, saleItem)
		},
	}, {
		Reason: promote.Reason{Code: "CURRENCY_MISMATCH", Message: "The currency is not the store's"},
		Broken: func(s *sale) bool {
			return s.cells[saleCurrency] != nil && !strings.EqualFold(string(s.cells[saleCurrency]), s.store.currency)
		},
		Detail: func(s *sale) string { return s.values(saleCurrency) + "; the store's is " + s.store.currency },
	}, {
		Reason: promote.Reason{Code: "UOM_MISMATCH", Message: "The selling unit does not convert to the item's unit"},
		Broken: func(s *sale) bool { return !s.convertible },
		Detail: func(s *sale) string { return fmt.Sprintf("%s; the item's is %q", s.values(saleUnit), s.item.unit) },
	}, {
		Reason: negativePrice,
		Broken: func(s *sale) bool { return s.price.IsNeg() },
		Detail: func(s *sale) string { return s.values(salePrice) },
	}, {
		Reason: promote.Reason{Code: "TOTAL_MISMATCH", Message: "The total is not quantity times price less discount"},
		Broken: func(s *sale) bool { return s.sound && !s.computed.Sub(s.retail).Abs().LessThan(s.store.minorUnit) },
		Detail: func(s *sale) string {
			return fmt.Sprintf("%s; %s give %s", s.values(saleTotal), s.values(saleQuantity, salePrice, saleDiscount), s.computed)
		},
	}, {
		Reason: promote.Reason{Code: "FUTURE_DATE", Message: "The date is over a day past both today and the business date"},
		Broken: func(s *sale) bool { return s.date() > s.lastDate },
		Detail: func(s *sale) string { return fmt.Sprintf("%s is after %s", s.values(saleDate), s.lastDate) },
	}, {
		Reason: promote.Reason{Code: "DUPLICATE", Message: "This line of this receipt is already posted"},
		Broken: func(s *sale) bool { return s.receipt != nil && s.receipt.posted&s.lineBit() != 0 },
		Detail: func(s *sale) string { return s.values(saleStore, saleDate, saleRegister, saleTranNo, saleLineNo) },
	}, {
		Reason: outOfRange,
		Broken: func(s *sale) bool { return s.overflow() != "" },
		// No stock or cost is shown: a feeder reads its rejections, and may not read those.
		Detail: func(s *sale) string {
			return s.overflow() + " cannot take " + s.values(saleDate, saleQuantity, salePrice, saleDiscount, saleTotal)
		},
	},
}

var firstDay = pgbin.DayOf(time.Time{})

// overflow names the production column that could not hold the line, if any.
func (s *sale) overflow() string {
	switch {
	case s.date() < firstDay:
		return "tran_data.tran_date"
	case !s.sound || !s.fits():
		return "the amounts in tran_data"
	case !s.position.sound || !feed.Quantity.Holds(s.stockAfter):
		return "item_loc_soh.stock_on_hand"
	}
	return ""
}
