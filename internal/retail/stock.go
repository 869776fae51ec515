package retail

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/quagmt/udecimal"

	"backroom/internal/postgres/pgbin"
	"backroom/internal/promote"
)

// position is one row of item_loc_soh, which exists exactly when the item is ranged.
type position struct {
	ranged, sound  bool // sound: neither number is NaN
	version        promote.Version
	stored, onHand udecimal.Decimal
	averageCost    udecimal.Decimal
}

type positionKey struct {
	loc  int64
	item *item
}

// stockBook is the positions that one chunk moves. Each is written once, however many lines move it.
type stockBook struct {
	numbers   map[positionKey]int32
	keys      []positionKey
	positions []position
}

func (b *stockBook) beginChunk() {
	if b.numbers == nil {
		b.numbers = map[positionKey]int32{}
	}
	clear(b.numbers)
	b.keys, b.positions = b.keys[:0], b.positions[:0]
}

// want returns the position's number in b.positions.
func (b *stockBook) want(loc int64, i *item) int32 {
	key := positionKey{loc, i}
	n, known := b.numbers[key]
	if !known {
		n = int32(len(b.keys))
		b.numbers[key], b.keys, b.positions = n, append(b.keys, key), append(b.positions, position{})
	}
	return n
}

func (b *stockBook) read(ctx context.Context, tx pgx.Tx) error {
	var keys promote.Columns
	locs, items := keys.Column("loc", pgbin.Int8Type), keys.Column("item", pgbin.TextType)
	for _, key := range b.keys {
		locs.AddInt8(key.loc)
		items.Put(pgbin.AppendText(items.Fields, key.item.code))
	}
	return promote.Lookup(ctx, tx, "rms.item_loc_soh", keys, []string{"stock_on_hand", "av_cost"}, func(n int, v promote.Version, cells [][]byte) {
		onHand, onHandOK := pgbin.Numeric(cells[0])
		cost, costOK := pgbin.Numeric(cells[1])
		b.positions[n] = position{ranged: true, sound: onHandOK && costOK, version: v, stored: onHand, onHand: onHand, averageCost: cost}
	})
}

func (b *stockBook) write(ctx context.Context, tx pgx.Tx) error {
	var update promote.Update
	onHand := update.Column("stock_on_hand", pgbin.NumericType)
	for i := range b.positions {
		if p := &b.positions[i]; !p.onHand.Equal(p.stored) {
			update.Row(p.version)
			onHand.Put(pgbin.AppendNumeric(onHand.Fields, p.onHand))
		}
	}
	return update.Apply(ctx, tx, "rms.item_loc_soh")
}
