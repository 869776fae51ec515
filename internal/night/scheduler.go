// Package night runs the flow: it starts nights and intraday runs when they are due,
// and lets each job start as soon as it may.
//
// A night's jobs are batches, all made when it starts, behind a gate that keeps the engine from them.
// There is no leader and nothing is remembered between passes. Under the night's row lock, any
// instance reads the jobs, decides what may happen next, and commits that. So a crash loses nothing.
package night

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/night/flow"
	"backroom/internal/platform/clock"
	"backroom/internal/platform/every"
	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres"
	"backroom/internal/platform/problem"
	"backroom/internal/promotion/batch"
)

// Scheduler operates on nights and, while Run is running, carries them on.
type Scheduler struct {
	Pool   *pgxpool.Pool
	Engine *batch.Engine
	Log    *slog.Logger
	// UserPrograms returns the programs of the user feeds as they are in the database, parents first.
	UserPrograms func(context.Context) ([]string, error)
	// KnownUserPrograms and Feeds return what this instance last saw, without asking the database.
	KnownUserPrograms func() []string
	Feeds             func() feed.Set
	// Trickle is whether this instance promotes rows as they come.
	Trickle bool
	// SideJobs are the built-in programs that the next night does not wait for.
	SideJobs []string
	FollowUp flow.FollowUp
	Clock    *clock.Watch

	flow  atomic.Pointer[storedFlow] // the last one read
	ended batch.Broadcast            // whenever a night stops here
}

// Run starts what is due and carries it on, until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	var starting sync.WaitGroup
	defer starting.Wait()
	starting.Go(func() {
		every.Loop{Interval: time.Second, Do: s.startDue,
			Report: s.report("cannot start what is due; will retry")}.Run(ctx)
	})
	s.CarryOn(ctx)
}

// ObserveClock moves the trusted time on. Run does so every second, and a site may have only local commands.
func (s *Scheduler) ObserveClock(ctx context.Context) error { return s.Clock.Observe(ctx, s.Pool) }

// CarryOn advances the nights that have begun, and starts none, until ctx ends.
// The end of a batch wakes it; the interval is for timers, and for what other instances left undone.
func (s *Scheduler) CarryOn(ctx context.Context) {
	every.Loop{
		Interval: 500 * time.Millisecond, Wake: s.Engine.Ends(), Do: s.advanceAll,
		Report: s.report("cannot advance the night; will retry"),
	}.Run(ctx)
}

func (s *Scheduler) report(message string) func(error) {
	return func(err error) { s.Log.Error(message, "error", err) }
}

func (s *Scheduler) advanceAll(ctx context.Context) error {
	rows, _ := s.Pool.Query(ctx, `
		SELECT night_id FROM rms.night WHERE status IN ('running', 'held', 'failed')
		   AND (status = 'running' OR NOT set_aside)
		 ORDER BY intraday NULLS FIRST`)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	for _, id := range ids {
		err = errors.Join(err, s.advanceOne(ctx, id))
	}
	return err
}

const lockRun = "FOR NO KEY UPDATE"

// advanceOne comes between each job and the next, so it begins its transaction and reads the run in one round trip.
func (s *Scheduler) advanceOne(ctx context.Context, id int64) error {
	queries := &pgx.Batch{}
	queries.BeginTx(pgx.TxOptions{})
	r := s.queueLoad(queries, id, lockRun)
	results := s.Pool.SendBatch(ctx, queries)
	err := results.Close()
	tx := results.Tx()
	defer tx.Rollback(ctx)
	if err != nil {
		return orNotFound(err, id)
	}
	if err := r.countClosedStores(ctx, tx); err != nil {
		return err
	}
	return s.advanceAndCommit(ctx, tx, r)
}

// change runs do and advances the night that it returns, if any, in one transaction.
func (s *Scheduler) change(ctx context.Context, do func(pgx.Tx) (nightID int64, err error)) error {
	tx, err := s.Pool.Begin(ctx)
	if err != nil {
		return err
	}
	defer tx.Rollback(ctx)
	id, err := do(tx)
	if err != nil {
		return err
	}
	if id == 0 {
		return tx.Commit(ctx)
	}
	r, err := s.load(ctx, tx, id, lockRun)
	if err != nil {
		return err
	}
	return s.advanceAndCommit(ctx, tx, r)
}

func (s *Scheduler) advanceAndCommit(ctx context.Context, tx pgx.Tx, r *run) error {
	was := r.Status
	moved, err := r.advance(ctx, tx)
	if err != nil {
		return err
	}
	if err := tx.Commit(ctx); err != nil {
		return err
	}
	if moved {
		s.Engine.Changed()
	}
	if r.Status.Final() {
		s.ended.Send()
	}
	if r.Status != was {
		s.Log.Info("night "+string(r.Status), "night_id", r.ID, "business_date", r.Date.Format(time.DateOnly),
			"intraday", r.Intraday)
	}
	return nil
}

// Wait returns when a night has stopped, for good or until an operator acts. Ending ctx cancels nothing.
func (s *Scheduler) Wait(ctx context.Context, id int64) (batch.Outcome, error) {
	outcome, err := s.Engine.Await(ctx, `SELECT status, coalesce(error, '') FROM rms.night WHERE night_id = $1`, id,
		s.ended.Next)
	return outcome, orNotFound(err, id)
}

// takeTurn orders the transactions that start nights or change when they start. It comes before any night's row lock.
// Its transaction id puts it under postgres.Watchdog, so that a frozen instance cannot keep the turn.
func takeTurn(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, 0), pg_current_xact_id()`, postgres.LockNights)
	return err
}

func orNotFound(err error, id int64) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return problem.New(problem.NotFound, "there is no night %d", id)
	}
	return err
}

func subject(collection string, id int64) string { return fmt.Sprint(collection, "/", id) }
