package retail

import (
	"context"

	"github.com/jackc/pgx/v5"

	"backroom/internal/postgres/pgbin"
	"backroom/internal/promote"
)

// receipt is the posted lines of one till receipt, a bit for each of 64 line numbers.
type receipt struct {
	key            string // the fields of receiptKey
	stored, posted uint64
	version        promote.Version
}

const linesPerReceiptRow = 6 // as a power of two

func lineBit(lineNo int64) uint64 { return 1 << (lineNo & (1<<linesPerReceiptRow - 1)) }

var receiptKey = []struct {
	name string
	of   pgbin.Type
}{
	{"store", pgbin.Int8Type}, {"tran_date", pgbin.DateType}, {"tran_no", pgbin.TextType},
	{"register_id", pgbin.TextType}, {"line_block", pgbin.Int8Type},
}

// receiptBook is the receipts that one chunk's numbered lines belong to.
type receiptBook struct {
	numbers  map[string]int32
	receipts []receipt
	key      []byte
}

const noReceipt = -1

func (b *receiptBook) beginChunk() {
	if b.numbers == nil {
		b.numbers = map[string]int32{}
	}
	clear(b.numbers)
	b.receipts = b.receipts[:0]
}

// want returns the number in b.receipts of a sale's receipt, or noReceipt if the line is not numbered.
func (b *receiptBook) want(cells [][]byte) int32 {
	if cells[saleTranNo] == nil || cells[saleLineNo] == nil {
		return noReceipt
	}
	key := pgbin.AppendCell(b.key[:0], cells[saleStore])
	key = pgbin.AppendCell(key, cells[saleDate])
	key = pgbin.AppendText(key, cells[saleTranNo])
	key = pgbin.AppendText(key, cells[saleRegister])
	b.key = pgbin.AppendInt8(key, pgbin.Int(cells[saleLineNo])>>linesPerReceiptRow)
	n, known := b.numbers[string(b.key)]
	if !known {
		n = int32(len(b.receipts))
		b.receipts = append(b.receipts, receipt{key: string(b.key)})
		b.numbers[b.receipts[n].key] = n
	}
	return n
}

func (b *receiptBook) read(ctx context.Context, tx pgx.Tx) error {
	var keys promote.Columns
	arrays, cells := make([]*pgbin.Array, len(receiptKey)), make([][]byte, len(receiptKey))
	for i, column := range receiptKey {
		arrays[i] = keys.Column(column.name, column.of)
	}
	for _, r := range b.receipts {
		b.key = append(b.key[:0], r.key...)
		pgbin.Split(b.key, cells)
		for i, array := range arrays {
			if cells[i] == nil {
				array.Add(nil)
			} else {
				array.Put(pgbin.AppendText(array.Fields, cells[i]))
			}
		}
	}
	return promote.Lookup(ctx, tx, "backroom.posted_receipt", keys, []string{"lines"}, func(n int, v promote.Version, cells [][]byte) {
		r := &b.receipts[n]
		r.stored, r.version = uint64(pgbin.Int(cells[0])), v
		r.posted = r.stored
	})
}

func (b *receiptBook) write(ctx context.Context, tx pgx.Tx) error {
	var update promote.Update
	lines := update.Column("lines", pgbin.Int8Type)
	var created []byte
	for _, r := range b.receipts {
		switch {
		case r.posted == r.stored:
		case r.stored == 0:
			created = append(pgbin.AppendRowStart(created, len(receiptKey)+1), r.key...)
			created = pgbin.AppendInt8(created, int64(r.posted))
		default:
			update.Row(r.version)
			lines.AddInt8(int64(r.posted))
		}
	}
	var columns []string
	for _, column := range receiptKey {
		columns = append(columns, column.name)
	}
	if err := pgbin.Copy(ctx, tx, "backroom.posted_receipt", append(columns, "lines"), created); err != nil {
		return err
	}
	return update.Apply(ctx, tx, "backroom.posted_receipt")
}
