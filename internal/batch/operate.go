package batch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/idempotency"
	"backroom/internal/postgres"
	"backroom/internal/problem"
)

// Status is where a batch stands.
type Status string

// The statuses that the engine gives a batch.
const (
	Queued    Status = "queued"
	Running   Status = "running"
	Completed Status = "completed"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Final reports whether the batch has stopped, for good or until it is restarted.
func (s Status) Final() bool { return s != Queued && s != Running }

// Trigger asks for a batch.
type Trigger struct {
	Program string `json:"program" validate:"required" example:"saposupld"`
	Threads *int   `json:"threads,omitempty" validate:"omitnil,min=1,max=64"` // The server's setting when absent.
	// For reconcile and the extracts: start from nothing, not from where the last run ended.
	Full bool `json:"full,omitzero"`
	// For vdate_job: the date to set.
	BusinessDate string `json:"business_date,omitempty" validate:"omitempty,datetime=2006-01-02" example:"2026-03-15"`
} //	@name	BatchTrigger

// Sender is who asks for something, and the Idempotency-Key that they gave, if any.
type Sender struct {
	Client string
	Key    string
	Target string // what, besides the trigger, a retry with the same key must repeat
}

var errKeyTaken = errors.New("idempotency key taken")

// Submit queues a batch behind any other of its program, and returns its id.
func (e *Engine) Submit(ctx context.Context, trigger Trigger, sender Sender) (int64, error) {
	if err := problem.Validate(trigger); err != nil {
		return 0, err
	}
	program := e.program(strings.ToLower(trigger.Program))
	if program == nil {
		return 0, problem.New(problem.BadRequest, "unknown program %s; the nearest is %s (all: %s)", problem.Quote(trigger.Program),
			problem.Nearest(trigger.Program, e.ProgramNames()), strings.Join(e.ProgramNames(), ", ")).At(0, "program")
	}
	asked := 0
	if trigger.Threads != nil {
		asked = *trigger.Threads
	}
	requestHash := sha256.Sum256(fmt.Appendf(nil, "batch\x00%s\x00%d\x00%t\x00%s\x00%s",
		program.Name(), asked, trigger.Full, trigger.BusinessDate, sender.Target))

	var id int64
	err := pgx.BeginFunc(ctx, e.control, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `
			INSERT INTO rms.batch (program_name, threads, requested_by, full_run, business_date)
			VALUES ($1, $2, $3, $4, nullif($5, '')::date) RETURNING batch_id`,
			program.Name(), cmp.Or(asked, e.settings.Threads), sender.Client, trigger.Full, trigger.BusinessDate).Scan(&id)
		if err != nil || sender.Key == "" {
			return err
		}
		claimed, err := idempotency.Claim(ctx, tx, sender.Client, sender.Key, requestHash[:], id)
		if err == nil && !claimed {
			return errKeyTaken
		}
		return err
	})
	if errors.Is(err, errKeyTaken) {
		return idempotency.FirstResult(ctx, e.control, sender.Client, sender.Key, requestHash[:])
	} else if err != nil {
		return 0, fmt.Errorf("queue a batch: %w", err)
	}
	e.poke()
	return id, nil
}

// Restart queues a failed or cancelled batch again. Its threads keep their shares
// and bookmarks, and those that completed do not run again.
func (e *Engine) Restart(ctx context.Context, id int64) error {
	defer e.poke()
	return e.change(ctx, id, "only a failed or cancelled batch can be restarted", []Status{Failed, Cancelled},
		`UPDATE rms.batch SET status = 'queued', restarts = restarts + 1, error = NULL, end_datetime = NULL WHERE batch_id = $1`,
		`UPDATE rms.restart_control SET status = 'N', error = NULL, end_datetime = NULL WHERE batch_id = $1 AND status = 'F'`)
}

// Cancel stops a batch. Committed chunks stay, and once it returns no other will commit.
func (e *Engine) Cancel(ctx context.Context, id int64) error {
	defer e.announceEnd()
	defer e.poke()
	return e.change(ctx, id, "only a queued or running batch can be cancelled", []Status{Queued, Running},
		`UPDATE rms.batch SET status = 'cancelled', end_datetime = now() WHERE batch_id = $1`,
		`UPDATE rms.restart_control SET status = 'F', error = 'cancelled', end_datetime = now() WHERE batch_id = $1 AND status = 'S'`)
}

func (e *Engine) change(ctx context.Context, id int64, rule string, from []Status, statements ...string) error {
	return pgx.BeginFunc(ctx, e.control, func(tx pgx.Tx) error {
		var status Status
		err := tx.QueryRow(ctx, `SELECT status FROM rms.batch WHERE batch_id = $1 FOR NO KEY UPDATE`, id).Scan(&status)
		if err != nil {
			return orNotFound(err, id)
		}
		if !slices.Contains(from, status) {
			return problem.New(problem.Conflict, "batch %d is %s; %s", id, status, rule)
		}
		for _, statement := range statements {
			if _, err := tx.Exec(ctx, statement, id); err != nil {
				return err
			}
		}
		return nil
	})
}

func orNotFound(err error, id int64) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return problem.New(problem.NotFound, "there is no batch %d", id)
	}
	return err
}

// Outcome is how a batch ended.
type Outcome struct {
	Status Status
	Error  string
}

// Wait returns when the batch has a final status, whichever process ran it.
// Ending ctx cancels nothing.
func (e *Engine) Wait(ctx context.Context, id int64) (Outcome, error) {
	const outageLimit = time.Minute // a batch outlives a restart of the database, so its waiter should too
	for lastSeen := time.Now(); ; {
		ended := e.nextEnd()
		var p Outcome
		err := e.control.QueryRow(ctx, `SELECT status, coalesce(error, '') FROM rms.batch WHERE batch_id = $1`, id).Scan(&p.Status, &p.Error)
		if err == nil {
			if lastSeen = time.Now(); p.Status.Final() {
				return p, nil
			}
		} else if !postgres.Unreachable(err) || time.Since(lastSeen) > outageLimit {
			return p, orNotFound(err, id)
		}
		select {
		case <-ctx.Done():
			return p, context.Cause(ctx)
		case <-ended:
		case <-time.After(100 * time.Millisecond):
		}
	}
}
