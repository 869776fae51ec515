package batch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5"
)

// steer does whichever of a batch's single-threaded tasks is due: planning
// before the threads, or consolidation and the verdict after them.
func (s *task) steer(ctx context.Context) error {
	run := s.newRun()
	var planned, threadsOpen, followsUp bool
	var failure *string
	err := s.claim(ctx, `
		SELECT threads, arrived_by, business_date, full_run, follows_up, defers, planned,
		       coalesce(t.open, false), t.failure
		  FROM rms.batch b, LATERAL (
		       SELECT bool_or(status IN ('N', 'S')) AS open,
		              string_agg(format('thread %s: %s', thread_no, error), '; ' ORDER BY thread_no)
		                  FILTER (WHERE status = 'F') AS failure
		         FROM rms.restart_control WHERE batch_id = b.batch_id) t
		 WHERE batch_id = $1 AND status = 'running' AND `+holdsTask, []any{s.batchID},
		&run.Threads, &run.ArrivedBy, &run.BusinessDate, &run.Full, &followsUp, &run.Defers,
		&planned, &threadsOpen, &failure)
	switch {
	case err != nil:
		return err
	case planned && threadsOpen:
		return errNotOurs
	case !planned:
		if err = s.plan(ctx, run); err == nil {
			return nil
		}
	case failure == nil:
		err = s.consolidate(ctx, run, followsUp)
	}
	if s.failed(ctx, err) {
		failure = new(oneLine(err.Error()))
		if err := s.note(ctx, Error, "failed: "+describe(err)); err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	return s.finish(ctx, failure)
}

func (s *task) plan(ctx context.Context, run Run) error {
	var shares []Share
	planShares := func(ctx context.Context, tx pgx.Tx) (_ Chunk, err error) {
		if shares, err = s.program.Plan(ctx, tx, run); err != nil {
			return Chunk{}, fmt.Errorf("plan the threads: %w", err)
		}
		return Chunk{Last: true}, nil
	}
	return s.drive(ctx, func() Work { return planShares }, func(statements *pgx.Batch, _ Chunk) {
		from, before, rows := make([]*string, len(shares)), make([]*string, len(shares)), make([]int64, len(shares))
		for i, share := range shares {
			from[i], before[i], rows[i] = share.From, share.Before, share.Rows
		}
		// A trickle batch is planned many times, and its threads' counts run on.
		statements.Queue(`
			INSERT INTO rms.restart_control (batch_id, program_name, thread_no, share_from, share_before, rows_expected)
			SELECT $1, $2, n, share_from, share_before, nullif(rows, 0)
			  FROM unnest($3::text[], $4::text[], $5::bigint[]) WITH ORDINALITY s (share_from, share_before, rows, n)
			    ON CONFLICT (batch_id, thread_no) DO UPDATE
			   SET status = 'N', starts = 0, error = NULL, rows_expected = NULL,
			       share_from = excluded.share_from, share_before = excluded.share_before
			RETURNING thread_no`,
			s.batchID, s.program.Name(), from, before, rows).Query(s.scanSuccessors)
		queueProgress(statements, `UPDATE rms.batch SET planned = true WHERE batch_id = $1 AND status = 'running'`,
			s.batchID)
		s.queueLastCommit(statements)
	})
}

func (s *task) consolidate(ctx context.Context, run Run, followsUp bool) error {
	start := func() Work {
		own := s.program.Consolidation(run)
		switch {
		case !followsUp:
			return own
		case own == nil:
			return s.engine.FollowUp(run)
		}
		return InTurn(own, s.engine.FollowUp(run))
	}
	err := s.drive(ctx, start, func(statements *pgx.Batch, chunk Chunk) {
		queueProgress(statements, `
			UPDATE rms.batch SET consolidation_promoted = consolidation_promoted + $2,
			       consolidation_rejected = consolidation_rejected + $3
			 WHERE batch_id = $1 AND status = 'running'`, s.batchID, chunk.Promoted, chunk.Rejected)
		statements.Queue(commitAndBegin)
	})
	if err != nil {
		return fmt.Errorf("consolidation: %w", err)
	}
	return nil
}

func (s *task) finish(ctx context.Context, failure *string) error {
	status, level := Completed, slog.LevelInfo
	if failure != nil {
		status, level = Failed, slog.LevelError
	}
	s.releasing.Store(true)
	s.successors = nil // of a plan that failed
	var trickle bool
	var err error
	if failure != nil {
		s.rollBack(ctx)
		err = pgx.BeginFunc(ctx, s.conn, func(tx pgx.Tx) error { return fail(ctx, tx, s.batchID, *failure, Running) })
	} else {
		statements := &pgx.Batch{}
		statements.Queue(`
			UPDATE rms.batch SET status = 'completed', error = NULL, end_datetime = clock_timestamp()
			 WHERE batch_id = $1 AND status = 'running'
			RETURNING trickle_date IS NOT NULL`, s.batchID).
			QueryRow(func(row pgx.Row) error { return row.Scan(&trickle) })
		s.queueLastCommit(statements)
		err = s.send(ctx, statements)
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return errNotOurs
	} else if err != nil {
		return err
	}
	s.engine.announceEnd()
	if !trickle { // a trickle batch ends every second or so
		s.engine.log.Log(ctx, level, "batch ended", "batch_id", s.batchID, "program", s.program.Name(),
			"status", status)
	}
	return nil
}
