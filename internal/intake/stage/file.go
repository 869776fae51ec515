package stage

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/intake/decode"
	"backroom/internal/postgres/pgbin"
	"backroom/internal/problem"
)

// FileOptions are what the load of a file may ask for, beyond any other load.
type FileOptions struct {
	MaxRefused *int64  // stage nothing if more rows than this are unreadable
	Replace    bool    // delete the table's other rows in the same transaction
	Force      bool    // even if they would have moved stock
	DryRun     bool    // read the body and stage nothing
	Part       *string // once the body is read, its sheet: two of one workbook are not a repeated body
	// RefuseRepeat guards against a resend however few the rows, as for a file that a person picks.
	RefuseRepeat bool

	handBack bool
}

// needsOwnTransaction is for a load whose transaction does more than add its rows.
func (l *load) needsOwnTransaction() bool { return l.Replace || l.handBack && l.refused.rows > 0 }

// StageAndHandBack is Stage for a sender that takes its unreadable rows back, to
// correct and send again. They are archived as discarded, so that no operator
// fixes them too. reply gets Stage's result and every such row.
func (s *Stager) StageAndHandBack(ctx context.Context, request Request, reply func(*Receipt, error, iter.Seq2[problem.RowError, error]) error) error {
	request.handBack = true
	l := newLoad(request, s.memory)
	defer l.release()
	receipt, err := s.stage(ctx, l)
	return reply(receipt, err, l.refusals)
}

func (l *load) refusals(yield func(problem.RowError, error) bool) {
	cells := make([][]byte, slices.Index(unreadableColumns, "error_detail")+1)
	for rows := l.refused.read(); rows.left > 0; {
		row, err := rows.next()
		if err != nil {
			yield(problem.RowError{}, err)
			return
		}
		pgbin.Split(row.fields, cells)
		refusal := problem.RowError{Row: row.rowNo, Code: decode.Unreadable}
		_, refusal.Message, _ = strings.Cut(string(cells[len(cells)-1]), ": ")
		if column, _, _ := strings.Cut(refusal.Message, ": "); column == l.Feed.ID || l.Feed.Index(column) >= 0 {
			refusal.Column = column
		}
		if !yield(refusal, nil) {
			return
		}
	}
}

// beforeRows runs in the load's own transaction, once the load is known to be new.
func (l *load) beforeRows(ctx context.Context, conn *pgx.Conn) error {
	if !l.needsOwnTransaction() {
		return nil
	}
	if _, err := conn.Exec(ctx, `SELECT set_config('backroom.actor', $1, true)`, l.Client); err != nil || !l.Replace {
		return err
	}
	if !l.Feed.MovesStock || l.Force {
		_, err := conn.Exec(ctx, "DELETE FROM "+l.Feed.Relation()) // its trigger archives them
		return err
	}
	var others int64
	if err := conn.QueryRow(ctx, "SELECT count(*) FROM "+l.Feed.Relation()).Scan(&others); err != nil || others == 0 {
		return err
	}
	return problem.New(problem.Conflict,
		"%s holds %d rows that have not been posted, and emptying it would lose them, so nothing was changed; append instead, or set force (--force)",
		l.Feed.Table, others)
}

// afterRows is the SQL, if any, that goes between the load's last COPY and its commit.
func (l *load) afterRows() string {
	if !l.handBack || l.refused.rows == 0 {
		return ""
	}
	return fmt.Sprintf("; DELETE FROM rms.unreadable_row WHERE load_id = %d", l.id)
}
