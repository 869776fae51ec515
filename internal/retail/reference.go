package retail

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/quagmt/udecimal"

	"backroom/internal/postgres/pgbin"
	"backroom/internal/promote"
)

// Reference data is read in two steps, so that a chunk needs one query for each
// table: want gives an empty entry for a key, and read then fills them all.

type store struct {
	exists, active bool
	currency       string
	minorUnit      udecimal.Decimal
}

// estate is the locations that one chunk names.
type estate map[int64]*store

func (e estate) want(id int64) *store {
	s := e[id]
	if s == nil {
		s = &store{}
		e[id] = s
	}
	return s
}

func (e estate) read(ctx context.Context, tx pgx.Tx) error {
	var keys promote.Columns
	ids := keys.Column("store", pgbin.Int8Type)
	wanted := make([]*store, 0, len(e))
	for id, s := range e {
		ids.AddInt8(id)
		wanted = append(wanted, s)
	}
	return promote.Lookup(ctx, tx, "rms.store", keys, []string{"status", "currency_code"}, func(n int, _ promote.Version, cells [][]byte) {
		currency := string(cells[1])
		*wanted[n] = store{exists: true, active: string(cells[0]) == "A", currency: currency, minorUnit: minorUnit(currency)}
	})
}

type item struct {
	code   string
	exists bool
	dept   int64
	unit   string
	parent *item // of a barcode
}

// stocked returns the item whose stock moves when this one is sold.
func (i *item) stocked() *item {
	if i.parent != nil {
		return i.parent
	}
	return i
}

// catalogue is the items that a thread has met. Every store sells much the same
// ones, so they are kept from chunk to chunk.
type catalogue struct {
	byCode  map[string]*item
	unread  []*item
	missing []*item
}

// beginChunk forgets the items that were not found, which may have arrived since.
func (c *catalogue) beginChunk() {
	const mostKept = 50_000
	for _, i := range c.missing {
		delete(c.byCode, i.code)
	}
	c.missing = c.missing[:0]
	if c.byCode == nil || len(c.byCode) > mostKept {
		c.byCode = map[string]*item{}
	}
}

func (c *catalogue) want(code []byte) *item {
	i := c.byCode[string(code)]
	if i == nil {
		i = &item{code: string(code)}
		c.byCode[i.code], c.unread = i, append(c.unread, i)
	}
	return i
}

func (c *catalogue) read(ctx context.Context, tx pgx.Tx) error {
	for len(c.unread) > 0 { // once more for the parents of barcodes
		wanted := c.unread
		c.unread = nil
		var keys promote.Columns
		codes := keys.Column("item", pgbin.TextType)
		for _, i := range wanted {
			codes.Put(pgbin.AppendText(codes.Fields, i.code))
		}
		err := promote.Lookup(ctx, tx, "rms.item_master", keys, []string{"dept", "standard_uom", "item_parent"}, func(n int, _ promote.Version, cells [][]byte) {
			i := wanted[n]
			i.exists, i.dept, i.unit = true, pgbin.Int(cells[0]), string(cells[1])
			if cells[2] != nil {
				i.parent = c.want(cells[2])
			}
		})
		if err != nil {
			return err
		}
		for _, i := range wanted {
			if !i.exists {
				c.missing = append(c.missing, i)
			}
		}
	}
	return nil
}

type dates struct{ today, business pgbin.Day }

// readDates takes today from the database, so that every instance agrees on it.
func readDates(ctx context.Context, tx pgx.Tx) (dates, error) {
	var d dates
	err := tx.QueryRow(ctx, `SELECT current_date - '2000-01-01', vdate - '2000-01-01' FROM rms.period`).Scan(&d.today, &d.business)
	if err != nil {
		return d, fmt.Errorf("read the business date: %w", err)
	}
	return d, nil
}
