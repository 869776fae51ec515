package books

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"backroom/internal/platform/postgres/foreign"
	"backroom/internal/platform/postgres/keyed"
	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/retail/valuation"
)

// Count is a row of stock_count.
type Count struct {
	Parts valuation.CountParts
	// RowID and LoadID, a cell, are of the staging row that last changed it.
	RowID   int64
	LoadID  []byte
	Changed bool // it must be written

	key    countKey
	stored bool
}

type countKey struct {
	positionKey
	date pgbin.Day
}

// Counts are those that one chunk names. Its zero value is ready for use.
type Counts struct {
	byKey   map[countKey]*Count
	inOrder []*Count
}

// Want returns the count of an item at a location for a date.
func (c *Counts) Want(loc int64, item *Item, date pgbin.Day) *Count {
	if c.byKey == nil {
		c.byKey = map[countKey]*Count{}
	}
	key := countKey{positionKey{loc, item}, date}
	count := c.byKey[key]
	if count == nil {
		count = &Count{key: key}
		c.byKey[key], c.inOrder = count, append(c.inOrder, count)
	}
	return count
}

// countKeys adds the key's columns, and returns the function that fills them.
func countKeys(c *keyed.Columns) func(*Count) {
	locs, items := c.Column("loc", pgbin.Int8Type), c.Column("item", pgbin.TextType)
	dates := c.Column("count_date", pgbin.DateType)
	return func(count *Count) {
		locs.AddInt8(count.key.loc)
		items.AddText(count.key.item.Code)
		dates.AddDate(count.key.date)
	}
}

// Read fills the wanted counts.
func (c *Counts) Read(ctx context.Context, tx pgx.Tx) error {
	var keys keyed.Columns
	addKey := countKeys(&keys)
	for _, count := range c.inOrder {
		addKey(count)
	}
	var malformed error
	selected := []string{"backroom_parts::text"}
	err := keyed.Lookup(ctx, tx, "rms.stock_count", keys, selected, func(n int, _ keyed.Version, cells [][]byte) {
		c.inOrder[n].stored = true
		if err := json.Unmarshal(cells[0], &c.inOrder[n].Parts); err != nil {
			malformed = fmt.Errorf("read the parts of a count: %w", err)
		}
	})
	return errors.Join(err, malformed)
}

var countForeignKeys = foreign.Keys{
	Tables: []string{"rms.stock_count"}, Constraints: []string{"stock_count_item_loc"},
}

// Write stores the counts that have changed. Their stock rows must have been written first:
// the locks on those keep other counts out, and keep the item-locations from being deleted.
func (c *Counts) Write(ctx context.Context, tx pgx.Tx) error {
	var created, amended []*Count
	for _, count := range c.inOrder {
		switch {
		case count.Changed && count.stored:
			amended = append(amended, count)
		case count.Changed:
			created = append(created, count)
		}
	}
	rows, err := countRows(amended)
	if err != nil {
		return err
	}
	err = rows.Insert(ctx, tx, "rms.stock_count", `ON CONFLICT (loc, item, count_date) DO UPDATE
		SET (quantity, backroom_parts, row_id, load_id)
		  = (excluded.quantity, excluded.backroom_parts, excluded.row_id, excluded.load_id)`)
	if err != nil {
		return err
	}
	if rows, err = countRows(created); err != nil {
		return err
	}
	return countForeignKeys.InsertHeld(ctx, tx, len(created), func() error {
		return rows.Copy(ctx, tx, "rms.stock_count")
	})
}

var jsonbType = pgbin.Type{Name: "jsonb", OID: pgtype.JSONBOID}

// countRows sorts them, so that each insert lands on the index page of the one before.
func countRows(counts []*Count) (rows keyed.Columns, err error) {
	slices.SortFunc(counts, func(a, b *Count) int { return a.key.compare(b.key.positionKey) })
	addKey := countKeys(&rows)
	quantities, parts := rows.Column("quantity", pgbin.NumericType), rows.Column("backroom_parts", jsonbType)
	rowIDs, loadIDs := rows.Column("row_id", pgbin.Int8Type), rows.Column("load_id", pgbin.Int8Type)
	var cell bytes.Buffer
	for _, count := range counts {
		const jsonbVersion = 1
		cell.Reset()
		cell.WriteByte(jsonbVersion)
		if err := json.MarshalWrite(&cell, count.Parts); err != nil {
			return rows, fmt.Errorf("write the parts of a count: %w", err)
		}
		addKey(count)
		quantities.AddNumeric(count.Parts.Total())
		parts.Add(cell.Bytes())
		rowIDs.AddInt8(count.RowID)
		loadIDs.Add(count.LoadID)
	}
	return rows, nil
}
