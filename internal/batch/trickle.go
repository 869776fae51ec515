package batch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// Trickle promotes whatever waits, at an interval, until ctx ends.
func (e *Engine) Trickle(ctx context.Context, every time.Duration) {
	tick := time.NewTicker(every)
	defer tick.Stop()
	for failing := false; ; {
		err := e.TrickleOnce(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			e.log.Error("trickle is held up; trying on", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

// TrickleOnce runs each program that has rows waiting, parents first.
func (e *Engine) TrickleOnce(ctx context.Context) error {
	// The marks are taken children first. A sale that is under its mark then has
	// its item under the items' mark, so it is never judged before an item that was sent first.
	marks := make([]*int64, len(e.programs))
	for i, program := range slices.Backward(e.programs) {
		if backlogged, ok := program.(Backlogged); ok {
			var err error
			if marks[i], err = backlogged.Backlog(ctx, e.control); err != nil {
				return fmt.Errorf("%s: %w", program.Name(), err)
			}
		}
	}
	for i, program := range e.programs {
		if marks[i] != nil {
			if err := e.trickleThrough(ctx, program, *marks[i]); err != nil {
				return fmt.Errorf("%s: %w", program.Name(), err)
			}
		}
	}
	return nil
}

// trickleThrough reopens the program's batch for today, and waits for it.
func (e *Engine) trickleThrough(ctx context.Context, program Program, mark int64) error {
	for {
		var id int64
		var ours bool
		// Not an upsert alone, which would use up a batch id on every round.
		err := e.control.QueryRow(ctx, `
			WITH today AS (
			    SELECT batch_id FROM rms.batch WHERE program_name = $1 AND trickle_date = current_date
			), reopened AS (
			    UPDATE rms.batch SET status = 'queued', planned = false, through_id = $2, error = NULL, end_datetime = NULL
			     WHERE batch_id IN (TABLE today) AND status NOT IN ('queued', 'running') RETURNING batch_id
			), opened AS (
			    INSERT INTO rms.batch (program_name, trickle_date, through_id, threads, requested_by)
			    SELECT $1, current_date, $2, $3, 'trickle' WHERE NOT EXISTS (TABLE today) ON CONFLICT DO NOTHING RETURNING batch_id
			)
			SELECT batch_id, true FROM opened UNION ALL SELECT batch_id, EXISTS (TABLE reopened) FROM today`,
			program.Name(), mark, e.settings.Threads).Scan(&id, &ours)
		if errors.Is(err, pgx.ErrNoRows) {
			continue // another instance opened it this instant
		} else if err != nil {
			return err
		}
		e.poke()
		// A round that another instance began has an older mark, so ours follows it.
		if _, err := e.Wait(ctx, id, nil); err != nil || ours {
			return err
		}
	}
}
