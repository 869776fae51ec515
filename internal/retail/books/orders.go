package books

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/quagmt/udecimal"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres/keyed"
	"backroom/internal/platform/postgres/pgbin"
)

// Order is a row of ordhead.
type Order struct {
	No, Supplier int64
	Exists       bool
	Currency     string
	Date         OrderDate
	DateDoubt    int64 // the arrival of the last row that may have given a date before the upgrade from 0.1.0, or 0
	Amended      bool  // it must be written
	// Locations are those of its lines, if WantLocations was called.
	Locations []int64

	located      bool
	earlierDates []OrderDate
}

// OrderDate is a not_after_date, and where it came from.
type OrderDate struct {
	NotAfter []byte      `json:"not_after"` // a cell
	Arrival  int64       `json:"arrival"`   // of the staging row that gave or cleared it, or 0
	Stores   feed.Stores `json:"stores"`    // of that row's sender
}

// Dates returns a copy of the dates that the order keeps, by arrival. The last is its Date, if it has ever had one.
func (h *Order) Dates() []OrderDate {
	if h.Date.NotAfter == nil && h.Date.Arrival == 0 {
		return nil
	}
	return append(slices.Clone(h.earlierDates), h.Date)
}

// SetDates replaces the order's dates. It needs at least one.
func (h *Order) SetDates(dates []OrderDate) {
	last := len(dates) - 1
	h.earlierDates, h.Date, h.Amended = dates[:last], dates[last], true
}

func (h *Order) earlierDatesCell() ([]byte, error) {
	if len(h.earlierDates) == 0 {
		return nil, nil
	}
	return json.Marshal(h.earlierDates, json.FormatNilSliceAsNull(true)) // nil is no date, or no limit
}

// OrderLine is a row of ordloc.
type OrderLine struct {
	Order                       *Order
	Exists, Cancelled           bool
	Ordered, Received, UnitCost udecimal.Decimal
	RowID, Arrival              int64  // of the staging row that last set it, or 0
	LoadID                      []byte // a cell
	Changed                     bool   // it must be written

	loc             int64
	item            *Item
	stored, wasOpen bool
	version         keyed.Version
}

func (l *OrderLine) open() bool { return !l.Cancelled && l.Received.LessThan(l.Ordered) }

// HasOpen reports whether at least this quantity is still to be delivered.
func (l *OrderLine) HasOpen(quantity udecimal.Decimal) bool {
	return l.open() && !l.Ordered.Sub(l.Received).LessThan(quantity)
}

type orderLineKey struct {
	orderNo, loc int64
	item         *Item
}

// Orders are the orders and lines that one chunk names.
type Orders struct {
	byNo  map[int64]*Order
	byKey map[orderLineKey]*OrderLine
	heads []*Order
	lines []*OrderLine
}

// NewOrders is for one chunk.
func NewOrders() *Orders {
	return &Orders{byNo: map[int64]*Order{}, byKey: map[orderLineKey]*OrderLine{}}
}

// Want returns an order's line for an item at a location.
func (o *Orders) Want(orderNo, loc int64, item *Item) *OrderLine {
	head := o.byNo[orderNo]
	if head == nil {
		head = &Order{No: orderNo}
		o.byNo[orderNo], o.heads = head, append(o.heads, head)
	}
	key := orderLineKey{orderNo, loc, item}
	line := o.byKey[key]
	if line == nil {
		line = &OrderLine{Order: head, loc: loc, item: item}
		o.byKey[key], o.lines = line, append(o.lines, line)
	}
	return line
}

// WantLocations has Read fill the order's Locations.
func (h *Order) WantLocations() { h.located = true }

// AddLocation notes that the order has a line for a location.
func (h *Order) AddLocation(loc int64) {
	if h.located && !slices.Contains(h.Locations, loc) {
		h.Locations = append(h.Locations, loc)
	}
}

// Read fills the wanted orders and lines.
func (o *Orders) Read(ctx context.Context, tx pgx.Tx) error {
	var headKeys, lineKeys keyed.Columns
	numbers := headKeys.Column("order_no", pgbin.Int8Type)
	for _, head := range o.heads {
		numbers.AddInt8(head.No)
	}
	terms := []string{"supplier", "currency_code", "not_after_date",
		"coalesce(backroom_date_arrival, 0)", "coalesce(backroom_date_doubt, 0)", "backroom_date_stores",
		"backroom_earlier_dates"}
	var unreadable error
	err := keyed.Lookup(ctx, tx, "rms.ordhead", headKeys, terms, func(n int, _ keyed.Version, cells [][]byte) {
		head := o.heads[n]
		head.Exists, head.Supplier, head.Currency = true, pgbin.Int(cells[0]), string(cells[1])
		head.Date = OrderDate{slices.Clone(cells[2]), pgbin.Int(cells[3]), feed.StoresIn(cells[5])}
		head.DateDoubt = pgbin.Int(cells[4])
		if cells[6] != nil {
			unreadable = errors.Join(unreadable, json.Unmarshal(cells[6], &head.earlierDates))
		}
	})
	if err := errors.Join(err, unreadable); err != nil {
		return fmt.Errorf("read orders: %w", err)
	}
	if err := o.readLocations(ctx, tx); err != nil {
		return err
	}
	numbers = lineKeys.Column("order_no", pgbin.Int8Type)
	locs, items := lineKeys.Column("loc", pgbin.Int8Type), lineKeys.Column("item", pgbin.TextType)
	var sought []*OrderLine
	for _, line := range o.lines {
		if line.Order.Exists {
			numbers.AddInt8(line.Order.No)
			locs.AddInt8(line.loc)
			items.AddText(line.item.Code)
			sought = append(sought, line)
		}
	}
	selected := []string{"qty_ordered", "qty_received", "unit_cost", "cancel_ind", "coalesce(backroom_arrival, row_id)"}
	return keyed.Lookup(ctx, tx, "rms.ordloc", lineKeys, selected, func(n int, v keyed.Version, cells [][]byte) {
		line := sought[n]
		line.Ordered, _ = pgbin.Numeric(cells[0])
		line.Received, _ = pgbin.Numeric(cells[1])
		line.UnitCost, _ = pgbin.Numeric(cells[2])
		line.Exists, line.stored, line.version = true, true, v
		line.Cancelled, line.Arrival = string(cells[3]) == "Y", pgbin.Int(cells[4])
		line.wasOpen = line.open()
	})
}

func (o *Orders) readLocations(ctx context.Context, tx pgx.Tx) error {
	var numbers []int64
	for _, head := range o.heads {
		if head.located && head.Exists {
			numbers = append(numbers, head.No)
		}
	}
	if numbers == nil {
		return nil
	}
	rows, _ := tx.Query(ctx, `
		SELECT no, ARRAY(SELECT DISTINCT loc FROM rms.ordloc WHERE order_no = no)
		  FROM unnest($1::bigint[]) no`, numbers)
	var no int64
	var locations []int64
	_, err := pgx.ForEachRow(rows, []any{&no, &locations}, func() error {
		o.byNo[no].Locations = slices.Clone(locations)
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the locations of orders: %w", err)
	}
	return nil
}
