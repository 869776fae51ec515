package batch

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres"
)

// This file has a task's lock and transactions. A night has hundreds of these steps in a row,
// and each would wait for the network, so all that can go together are sent as one pipeline.

const (
	commitAndBegin = `COMMIT AND CHAIN`
	// holdsTask is true in claim's statement if the lock before it was taken.
	holdsTask = `current_setting('backroom.holds_task')::boolean`
	// taskClosed is the SQLSTATE of backroom.require_open_task.
	taskClosed = "BR001"
)

// claim takes the task's lock, commits a statement that selects one row if the task is open, and begins a transaction.
func (s *task) claim(ctx context.Context, sql string, args []any, into ...any) error {
	statements := &pgx.Batch{}
	statements.BeginTx(pgx.TxOptions{})
	// A statement of its own, so that the next one sees all that the last holder did.
	statements.Queue(`
		SELECT set_config('backroom.holds_task', pg_try_advisory_lock($1, $2)::text, true),
		       set_config('idle_session_timeout', $3, false)`, s.batchID, s.thread, silenceLimit)
	open := true
	statements.Queue(sql, args...).QueryRow(func(row pgx.Row) error {
		err := row.Scan(into...)
		if errors.Is(err, pgx.ErrNoRows) { // returned, it would make pgx prepare these statements again
			open, err = false, nil
		}
		return err
	})
	statements.Queue(commitAndBegin)
	results := s.conn.SendBatch(ctx, statements)
	s.tx = results.Tx()
	if err := results.Close(); err != nil || open {
		return err
	}
	return errNotOurs
}

func (s *task) inTransaction() bool { return s.conn.PgConn().TxStatus() != 'I' }

// begin opens a transaction, unless the last commit has.
func (s *task) begin(ctx context.Context) (err error) {
	if !s.inTransaction() {
		s.tx, err = s.conn.Begin(ctx)
	}
	return err
}

// rollBack ends the open transaction, if there is one. If it cannot, it closes the connection.
func (s *task) rollBack(ctx context.Context) {
	if !s.inTransaction() {
		return
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	if _, err := s.conn.Exec(ctx, `ROLLBACK`); err != nil {
		_ = s.conn.Close(ctx)
	}
}

// queueProgress adds an UPDATE that fails the pipeline if it changes no row.
func queueProgress(statements *pgx.Batch, update string, args ...any) {
	statements.Queue(`WITH updated AS (`+update+` RETURNING true)
		SELECT backroom.require_open_task(count(*)) FROM updated`, args...)
}

// send runs a pipeline. PostgreSQL skips whatever follows a statement that fails, and so its COMMIT.
func (s *task) send(ctx context.Context, statements *pgx.Batch) error {
	err := s.conn.SendBatch(ctx, statements).Close()
	if postgres.Code(err) == taskClosed {
		return errNotOurs
	}
	return err
}

// queueLastCommit commits, and lets go of the task.
func (s *task) queueLastCommit(statements *pgx.Batch) {
	statements.Queue(`COMMIT`)
	s.queueRelease(statements)
}

func (s *task) queueRelease(statements *pgx.Batch) {
	statements.Queue(`CLOSE ALL`)
	statements.Queue(`RESET idle_session_timeout`)
	statements.Queue(`SELECT pg_advisory_unlock_all()`).QueryRow(func(row pgx.Row) error {
		err := row.Scan(nil)
		s.released = err == nil
		return err
	})
}

// release frees the lock, which would otherwise stay with the pooled connection.
func (s *task) release(ctx context.Context) {
	s.releasing.Store(true)
	if s.released {
		return
	}
	s.rollBack(ctx)
	ctx, cancel := afterwards(ctx)
	defer cancel()
	statements := &pgx.Batch{}
	s.queueRelease(statements)
	if err := s.send(ctx, statements); err != nil {
		_ = s.conn.Close(ctx)
	}
}

// afterwards gives a moment to clean up in, even if ctx has ended.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
}
