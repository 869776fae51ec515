package pgbin

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// The bytes around the rows of a binary COPY.
const (
	CopyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	CopyTrailer = "\xff\xff"
)

// AppendRowStart opens a COPY row, which must be followed by that many fields.
func AppendRowStart(dst []byte, fields int) []byte { return be.AppendUint16(dst, uint16(fields)) }

// CopyStatement returns the statement that reads binary rows into a table.
func CopyStatement(table string, columns []string) string {
	return fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT binary)", table, strings.Join(columns, ", "))
}

// Copy writes encoded rows to a table. It does nothing when there are none.
func Copy(ctx context.Context, tx pgx.Tx, table string, columns []string, rows []byte) error {
	if len(rows) == 0 {
		return nil
	}
	data := io.MultiReader(strings.NewReader(CopyHeader), bytes.NewReader(rows), strings.NewReader(CopyTrailer))
	if _, err := tx.Conn().PgConn().CopyFrom(ctx, data, CopyStatement(table, columns)); err != nil {
		return fmt.Errorf("write to %s: %w", table, err)
	}
	return nil
}

// Type names a PostgreSQL type, in SQL and on the wire.
type Type struct {
	Name string
	OID  uint32
}

// The types that Backroom sends in arrays.
var (
	TextType           = Type{"text", pgtype.TextOID}
	ByteaType          = Type{"bytea", pgtype.ByteaOID}
	Int8Type           = Type{"bigint", pgtype.Int8OID}
	NumericType        = Type{"numeric", pgtype.NumericOID}
	DateType           = Type{"date", pgtype.DateOID}
	TimestampType      = Type{"timestamptz", pgtype.TimestamptzOID}
	JSONType           = Type{"json", pgtype.JSONOID}
	LocalTimestampType = Type{"timestamp", pgtype.TimestampOID}
	TimeType           = Type{"time", pgtype.TimeOID}
	BoolType           = Type{"boolean", pgtype.BoolOID}
	UUIDType           = Type{"uuid", pgtype.UUIDOID}
	TIDType            = Type{"tid", pgtype.TIDOID}
	XIDType            = Type{"xid", pgtype.XIDOID}
)

// Array is a one-dimensional array parameter. Add cells with Add, or append
// fields to Fields and count them in Len.
type Array struct {
	Of     Type
	Len    int
	Fields []byte
}

// NewArrays makes an empty array of each type, with room for a value or two.
func NewArrays(types ...Type) []*Array {
	const room = 48
	memory, backing, arrays := make([]byte, room*len(types)), make([]Array, len(types)), make([]*Array, len(types))
	for i, of := range types {
		backing[i] = Array{Of: of, Fields: memory[i*room : i*room : (i+1)*room]}
		arrays[i] = &backing[i]
	}
	return arrays
}

// Add appends a cell; an empty one is NULL.
func (a *Array) Add(cell []byte) { a.Put(AppendCell(a.Fields, cell)) }

// Put counts one field that the caller appended to Fields.
func (a *Array) Put(fields []byte) { a.Fields, a.Len = fields, a.Len+1 }

// Cells returns the elements. They share the array's memory.
func (a *Array) Cells() [][]byte {
	cells := make([][]byte, a.Len)
	Split(a.Fields, cells)
	return cells
}

// AddInt8 appends a bigint.
func (a *Array) AddInt8(n int64) { a.Put(AppendInt8(a.Fields, n)) }

// Unnest returns the SQL that turns arrays, bound from $1 on, into rows.
func Unnest(arrays []*Array) string { return UnnestFrom(1, arrays) }

// UnnestFrom is Unnest for arrays that are bound from a later parameter on.
func UnnestFrom(first int, arrays []*Array) string {
	params := make([]string, len(arrays))
	for i, array := range arrays {
		params[i] = fmt.Sprintf("$%d::%s[]", first+i, array.Of.Name)
	}
	return "unnest(" + strings.Join(params, ", ") + ")"
}

// AllBinary is the format codes of a statement's parameters, or of its results.
var AllBinary = []int16{pgx.BinaryFormatCode}

const arrayHeaderSize = 20

// Params encodes arrays as a statement's parameters.
func Params(arrays []*Array) [][]byte {
	size := 0
	for _, a := range arrays {
		size += arrayHeaderSize + len(a.Fields)
	}
	memory, params := make([]byte, 0, size), make([][]byte, len(arrays))
	for i, a := range arrays {
		start := len(memory)
		// Dimensions, "may hold NULL", element type, length, lower bound.
		for _, word := range [...]uint32{1, 1, a.Of.OID, uint32(a.Len), 1} {
			memory = be.AppendUint32(memory, word)
		}
		memory = append(memory, a.Fields...)
		params[i] = memory[start:]
	}
	return params
}

// Elements returns the cells of a one-dimensional array cell.
func Elements(array []byte) [][]byte {
	if len(array) < arrayHeaderSize { // NULL, or empty and so without dimensions
		return nil
	}
	cells := make([][]byte, be.Uint32(array[12:]))
	Split(array[arrayHeaderSize:], cells)
	return cells
}

// Query runs a statement whose parameters are all arrays and calls each, if it
// is not nil, with the cells of every row. The cells are valid only during the
// call. It returns the number of rows that the statement affected.
func Query(ctx context.Context, conn *pgx.Conn, sql string, arrays []*Array, each func(cells [][]byte)) (int64, error) {
	result := conn.PgConn().ExecParams(ctx, sql, Params(arrays), nil, AllBinary, AllBinary)
	for each != nil && result.NextRow() {
		each(result.Values())
	}
	tag, err := result.Close()
	return tag.RowsAffected(), err
}
