package pgbin

import (
	"cmp"
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Trip is statements that go to the database together, so that they cost one round trip.
// They run in order, each with a snapshot of its own, until one fails. Its zero value is empty.
type Trip struct {
	batch   pgconn.Batch
	readers []reader
}

type reader struct {
	each     func(cells [][]byte)
	needsRow bool
}

// Exec adds statements that have no parameters and no results. Every semicolon ends one.
func (t *Trip) Exec(statements string) {
	for sql := range strings.SplitSeq(statements, ";") {
		t.Query(sql, nil, nil)
	}
}

// Query adds a statement as the function Query would run it. The arrays are copied at once.
func (t *Trip) Query(sql string, arrays []*Array, each func(cells [][]byte)) {
	t.batch.ExecParams(sql, Params(arrays), nil, AllBinary, AllBinary)
	t.readers = append(t.readers, reader{each: each})
}

// QueryRow adds a statement with no parameters. If it gives no row, Send returns pgx.ErrNoRows.
func (t *Trip) QueryRow(sql string, read func(cells [][]byte)) {
	t.Query(sql, nil, read)
	t.readers[len(t.readers)-1].needsRow = true
}

// Send runs the statements and empties the trip. It returns the number of rows that the last one affected.
func (t *Trip) Send(ctx context.Context, conn *pgx.Conn) (affected int64, err error) {
	sent := *t
	*t = Trip{}
	if len(sent.readers) == 0 {
		return 0, nil
	}
	results := conn.PgConn().ExecBatch(ctx, &sent.batch)
	for n := 0; results.NextResult(); n++ {
		result, reader := results.ResultReader(), sent.readers[n]
		for reader.each != nil && result.NextRow() {
			reader.each(result.Values())
		}
		tag, _ := result.Close() // results has the same error
		if affected = tag.RowsAffected(); affected == 0 && reader.needsRow {
			err = pgx.ErrNoRows
		}
	}
	return affected, cmp.Or(results.Close(), err)
}
