package books

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"backroom/internal/postgres/pgbin"
	"backroom/internal/promote"
	"backroom/internal/retail/valuation"
)

// Document is the posted lines of one till receipt or warehouse document, a bit for each of 64 line numbers.
type Document struct {
	key            string // the fields of documentKey
	stored, posted uint64
	version        promote.Version
}

const linesPerRow = 6 // as a power of two

func lineBit(lineNo []byte) uint64 { return 1 << (pgbin.Int(lineNo) & (1<<linesPerRow - 1)) }

// Has reports whether a line has been posted.
func (d *Document) Has(lineNo []byte) bool { return d.posted&lineBit(lineNo) != 0 }

// Post notes that a line has been posted.
func (d *Document) Post(lineNo []byte) { d.posted |= lineBit(lineNo) }

var documentKey = []struct {
	name string
	of   pgbin.Type
}{
	{"store", pgbin.Int8Type}, {"tran_date", pgbin.DateType}, {"tran_no", pgbin.TextType},
	{"register_id", pgbin.TextType}, {"line_block", pgbin.Int8Type}, {"tran_code", pgbin.Type{Name: "smallint", OID: pgtype.Int2OID}},
}

// Documents are those that one chunk's numbered lines belong to.
type Documents struct {
	numbers   map[string]int32
	documents []Document
	key       []byte
}

// Unnumbered stands for the document of a line that has no document or line number.
const Unnumbered = -1

// BeginChunk forgets every document.
func (b *Documents) BeginChunk() {
	if b.numbers == nil {
		b.numbers = map[string]int32{}
	}
	clear(b.numbers)
	b.documents = b.documents[:0]
}

// Want returns the number of a line's document. loc and date are cells.
func (b *Documents) Want(code valuation.Code, loc, date []byte, line *Source) int32 {
	if len(line.TranNo) == 0 || line.LineNo == nil {
		return Unnumbered
	}
	key := pgbin.AppendCell(b.key[:0], loc)
	key = pgbin.AppendCell(key, date)
	key = pgbin.AppendText(key, line.TranNo)
	key = pgbin.AppendText(key, line.Register)
	key = pgbin.AppendInt8(key, pgbin.Int(line.LineNo)>>linesPerRow)
	b.key = pgbin.AppendInt2(key, int16(code))
	n, known := b.numbers[string(b.key)]
	if !known {
		n = int32(len(b.documents))
		b.documents = append(b.documents, Document{key: string(b.key)})
		b.numbers[b.documents[n].key] = n
	}
	return n
}

// At returns a document by its number, or nil for Unnumbered. The pointer is valid until the next Want.
func (b *Documents) At(n int32) *Document {
	if n == Unnumbered {
		return nil
	}
	return &b.documents[n]
}

// Read fills the wanted documents.
func (b *Documents) Read(ctx context.Context, tx pgx.Tx) error {
	var keys promote.Columns
	arrays, cells := make([]*pgbin.Array, len(documentKey)), make([][]byte, len(documentKey))
	for i, column := range documentKey {
		arrays[i] = keys.Column(column.name, column.of)
	}
	for _, d := range b.documents {
		b.key = append(b.key[:0], d.key...)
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
		d := &b.documents[n]
		d.stored, d.version = uint64(pgbin.Int(cells[0])), v
		d.posted = d.stored
	})
}

// Write stores the lines that were posted.
func (b *Documents) Write(ctx context.Context, tx pgx.Tx) error {
	var update promote.Update
	lines := update.Column("lines", pgbin.Int8Type)
	var created []byte
	for _, d := range b.documents {
		switch {
		case d.posted == d.stored:
		case d.stored == 0:
			created = append(pgbin.AppendRowStart(created, len(documentKey)+1), d.key...)
			created = pgbin.AppendInt8(created, int64(d.posted))
		default:
			update.Row(d.version)
			lines.AddInt8(int64(d.posted))
		}
	}
	var columns []string
	for _, column := range documentKey {
		columns = append(columns, column.name)
	}
	if err := pgbin.Copy(ctx, tx, "backroom.posted_receipt", append(columns, "lines"), created); err != nil {
		return err
	}
	return update.Apply(ctx, tx, "backroom.posted_receipt")
}
