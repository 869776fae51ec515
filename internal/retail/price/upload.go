// Package price takes price events with one program, and executes them with three.
package price

import (
	"context"

	"github.com/quagmt/udecimal"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres/foreign"
	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/promotion/promote"
	"backroom/internal/retail/rule"
	"backroom/internal/retail/valuation"
)

// Changes is the feed of price events.
var Changes = &feed.Feed{
	Table: "if_price_change", Program: "price_upload",
	Description: "Regular prices, clearances and promotions, with the dates that they take effect",
	ID:          "price_change_id", State: "status",
	Partition: "loc", Location: "loc", Item: "item",
	Columns: []feed.Column{
		{Name: "loc", Type: feed.Location, Required: true},
		{Name: "item", Type: feed.Item, Required: true, Doc: rule.ItemDoc},
		{Name: "change_type", Type: ChangeType, Required: true, Upper: true, Doc: "REGULAR, CLEARANCE or PROMOTION."},
		{Name: "unit_retail", Type: feed.Money, Required: true},
		{Name: "effective_date", Type: feed.Date, Required: true},
		{Name: "end_date", Type: feed.Date, Doc: "The last day of a promotion, which has no end without it."},
	},
}

var (
	ChangeType = feed.Text(20)

	priceType = Changes.MustIndex("change_type")
	priceFrom = Changes.MustIndex("effective_date")
	priceEnd  = Changes.MustIndex("end_date")
)

var priceRules = append(rule.InRange(Changes),
	rule.OneOf(Changes, "change_type", string(valuation.Regular), string(valuation.Clearance),
		string(valuation.Promotional)),
	rule.OnNumber(Changes, "unit_retail", rule.NegativePrice, "", udecimal.Decimal.IsNeg),
	rule.OfChange{
		Reason: rule.InvalidValue,
		Broken: func(c *promote.Change) bool {
			return c.After[priceEnd] != nil && valuation.ChangeType(c.After[priceType]) != valuation.Promotional
		},
		Detail: func(c *promote.Change) string {
			return promote.Values(Changes, c.After, priceType, priceEnd) + "; only a promotion ends"
		},
	},
	rule.OfChange{
		Reason: rule.InvalidValue,
		Broken: func(c *promote.Change) bool {
			return c.After[priceEnd] != nil && pgbin.Date(c.After[priceEnd]) < pgbin.Date(c.After[priceFrom])
		},
		Detail: func(c *promote.Change) string {
			return promote.Values(Changes, c.After, priceEnd) + " is before " +
				promote.Values(Changes, c.After, priceFrom)
		},
	})

// Upload accepts price events into price_change, where they wait for their dates.
var upload = &promote.Program{
	Feed: Changes, NewJudge: func() promote.Judge { return new(uploader).upload },
	Reasons: []promote.Reason{rule.ItemNotFound, rule.StoreNotFound, rule.ItemNotRanged},
}

// uploader is one thread of price_upload.
type uploader struct{ ranges rule.RangeReader }

func (u *uploader) upload(ctx context.Context, chunk *promote.Chunk) error {
	rows, err := u.ranges.Read(ctx, chunk)
	if err != nil {
		return err
	}
	columns := append(feed.Names(Changes.Columns), "row_id", "load_id", feed.ArrivalColumn)
	item := Changes.MustIndex("item")
	var accepted []byte
	count := 0
	for i, row := range chunk.Rows {
		var storeFault *promote.Reason
		if !rows[i].Store.Exists {
			storeFault = &rule.StoreNotFound
		}
		if rows[i].RejectsNames(chunk, row, storeFault) ||
			promote.Rejects(chunk, row, priceRules, rule.AsSent(chunk, row)) {
			continue
		}
		accepted, row.Cells[item] = pgbin.AppendRowStart(accepted, len(columns)), []byte(rows[i].Item.Code)
		for _, cell := range row.Cells {
			accepted = pgbin.AppendCell(accepted, cell)
		}
		accepted = pgbin.AppendCell(pgbin.AppendInt8(accepted, row.ID), row.LoadID)
		accepted = pgbin.AppendInt8(accepted, row.Arrival)
		count++
	}
	return u.ranges.Ranges.Insert(ctx, chunk.Tx, eventKeys, count, func() error {
		return pgbin.Copy(ctx, chunk.Tx, "rms.price_change", columns, accepted)
	})
}

var eventKeys = foreign.Keys{
	Tables: []string{"rms.price_change"}, Constraints: []string{"price_change_item_loc"},
}
