package pgbin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Stream is a COPY that is under way, so that PostgreSQL stores some rows while the next are being made.
// Its connection can do nothing else until Close or Abandon.
type Stream struct {
	pipe  *io.PipeWriter
	ended chan struct{}
	tag   pgconn.CommandTag
	err   error
}

// OpenStream begins a COPY to a table.
func OpenStream(ctx context.Context, tx pgx.Tx, table string, columns []string) *Stream {
	rows, pipe := io.Pipe()
	s := &Stream{pipe: pipe, ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		data := io.MultiReader(strings.NewReader(CopyHeader), rows, strings.NewReader(CopyTrailer))
		if s.tag, s.err = tx.Conn().PgConn().CopyFrom(ctx, data, CopyStatement(table, columns)); s.err != nil {
			s.err = fmt.Errorf("write to %s: %w", table, s.err)
		}
		rows.CloseWithError(io.ErrClosedPipe)
	}()
	return s
}

// Write sends encoded rows.
func (s *Stream) Write(rows []byte) error {
	if _, err := s.pipe.Write(rows); err != nil {
		<-s.ended
		return cmp.Or(s.err, err)
	}
	return nil
}

// Close waits until the rows are stored, and counts them.
func (s *Stream) Close() (rows int64, _ error) {
	_ = s.pipe.Close() // cannot fail
	<-s.ended
	return s.tag.RowsAffected(), s.err
}

// Abandon makes the COPY fail, and with it the transaction.
func (s *Stream) Abandon() {
	s.pipe.CloseWithError(errors.New("abandoned"))
	<-s.ended
}
