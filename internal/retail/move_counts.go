package retail

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"backroom/internal/feed"
	"backroom/internal/postgres/pgbin"
	"backroom/internal/postgres/upkeep"
	"backroom/internal/promote"
	"backroom/internal/retail/books"
	"backroom/internal/retail/valuation"
)

// Counts is the feed of stock counts.
var Counts = &feed.Feed{
	Table: "if_stock_count", Program: "stock_count_post", Description: "Stock counts",
	ID: "stock_count_id", State: "status",
	Partition: "loc", Location: "loc", Item: "item", MovesStock: true,
	Columns: []feed.Column{
		{Name: "loc", Type: feed.Location, Required: true},
		{Name: "item", Type: feed.Item, Required: true, Doc: "An item, or one of its barcodes."},
		{Name: "count_date", Type: feed.Date, Required: true},
		{Name: "quantity", Type: feed.Quantity, Required: true, Doc: "All the item's stock at the close of count_date. A later row for that date replaces it."},
	},
}

var stockCountPost = &promote.Program{
	Feed: Counts,
	NewJudge: func() promote.Judge {
		return (&poster{movement: newMovement(Counts, valuation.CountVariance, "count_date", "", "")}).postCounts
	},
}

// counted is a row of stock_count. The byte slices are cells.
type counted struct {
	countKey
	rowID            int64
	quantity, loadID []byte
}

type countKey struct {
	position *books.Position
	date     pgbin.Day
}

func (p *poster) postCounts(ctx context.Context, chunk *promote.Chunk) error {
	// Or each chunk would read all that has been posted since tran_data was last summarised, this run's own rows included.
	_ = new(upkeep.Summaries).CatchUp(ctx, chunk.Spare, "rms.tran_data")
	if err := p.read(ctx, chunk); err != nil {
		return err
	}
	if err := p.stock.ReadMoved(ctx, chunk.Tx); err != nil {
		return err
	}
	var counts []counted
	post := func(l *line) {
		if !admits(l, countRules, l) {
			return
		}
		position := l.sites[0].own
		if p.posting.Count(&position.Position, l.date, l.quantity); l.commit() {
			position.NoteCount(valuation.Count{Date: l.date, RowID: l.row.ID}, p.posting.Entries)
			counts = append(counts, counted{countKey{position, l.date}, l.row.ID, l.row.Cells[p.quantityAt], l.row.LoadID})
		}
	}
	if err := p.postLines(ctx, post, books.OnHand, books.HistoryThrough); err != nil {
		return err
	}
	return writeCounts(ctx, chunk.Tx, counts)
}

// writeCounts keeps the last count of each date.
func writeCounts(ctx context.Context, tx pgx.Tx, counts []counted) error {
	var rows promote.Columns
	locs, items, dates := rows.Column("loc", pgbin.Int8Type), rows.Column("item", pgbin.TextType), rows.Column("count_date", pgbin.DateType)
	quantities, rowIDs, loadIDs := rows.Column("quantity", pgbin.NumericType), rows.Column("row_id", pgbin.Int8Type), rows.Column("load_id", pgbin.Int8Type)
	written := make(map[countKey]bool, len(counts))
	for _, c := range slices.Backward(counts) {
		if !written[c.countKey] {
			written[c.countKey] = true
			locs.AddInt8(c.position.Loc)
			items.AddText(c.position.Item)
			dates.AddDate(c.date)
			quantities.Add(c.quantity)
			rowIDs.AddInt8(c.rowID)
			loadIDs.Add(c.loadID)
		}
	}
	return rows.Insert(ctx, tx, "rms.stock_count",
		`ON CONFLICT (loc, item, count_date) DO UPDATE SET quantity = excluded.quantity, row_id = excluded.row_id, load_id = excluded.load_id`)
}

var countRules = []lineRule{
	{
		Reason: invalidValue,
		Broken: func(l *line) bool { return l.quantity.IsNeg() },
		Detail: func(l *line) string { return l.values(l.quantityAt) + " is below zero" },
	}, {
		Reason: invalidValue,
		Broken: (*line).isPack,
		Detail: func(l *line) string {
			return l.values(l.itemAt) + " is a pack, which has no stock of its own; count its components"
		},
	}, {
		Reason: superseded,
		Broken: func(l *line) bool {
			count, found := l.sites[0].own.CountFrom(l.date)
			return found && count.Date == l.date && sentBefore(l.row.ID, count.RowID)
		},
		Detail: func(l *line) string { return l.values(l.locs[0], l.itemAt, l.dateAt) + " has been counted again" },
	},
}
