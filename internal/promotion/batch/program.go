// Package batch runs programs as threaded, restartable batches.
//
// A batch is planned into threads with disjoint shares. A thread commits each
// chunk together with its bookmark and counts, so a restart neither skips nor
// repeats work. When every thread has completed, a consolidation step ends the batch.
//
// There is no coordinator. All state is in rms.batch and rms.restart_control, and
// any instance may take any open task. It holds the task by an advisory lock on the
// connection that does the work: when the process dies, the lock and the unfinished
// chunk go together, and the next instance to look takes over.
package batch

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/platform/postgres"
)

// Program says how to divide some work and what to do with a chunk of it.
// The engine does the rest: threads, locks, retries, bookmarks and counts.
type Program interface {
	Name() string
	// Plan divides the work into run.Threads disjoint shares that together cover everything.
	Plan(ctx context.Context, tx pgx.Tx, run Run) ([]Share, error)
	// Thread returns the work of one share, from after the bookmark; "" is the start.
	Thread(run Run, share Share, bookmark string) Work
	// Consolidation returns the work that follows the last thread, or nil.
	// It may be started again, so it must find for itself what is left to do.
	Consolidation(run Run) Work
}

// Backlogged is a Program that trickle can run.
type Backlogged interface {
	Program
	// HasBacklog reports whether any row waits.
	HasBacklog(ctx context.Context, db postgres.Querier) (bool, error)
}

// Work does the next chunk in tx, which the engine commits with the bookmark.
// All calls are on one connection. After an error it is dropped and made anew,
// so it may keep state between chunks.
type Work func(ctx context.Context, tx pgx.Tx) (Chunk, error)

// Run is what a program knows about its batch.
type Run struct {
	BatchID   int64
	Threads   int
	ChunkRows int
	Spare     *pgxpool.Pool // for reading ahead by address or key, outside the chunk's transaction
	ArrivedBy *time.Time    // rows staged after this are left for a later run
	// BusinessDate is the date of the night that the batch is part of, or the one that its trigger named.
	BusinessDate *time.Time
	Full         bool // start from nothing, not from where the program's last run ended
	// Defers is set, for Plan and Consolidation, if later jobs of the night will see to the engine's FollowUp.
	Defers bool
	// Background is for what a thread starts beside its chunks, which must end with their context.
	// The thread is not let go, and the server does not exit, until it has.
	Background *sync.WaitGroup
}

// Share is the range From <= value < Before of a program's partition column. Nil is unbounded.
type Share struct {
	From, Before *string
	Rows         int64 // about how many it has, to show progress; 0 is unknown
}

// Chunk reports one commit of a thread.
type Chunk struct {
	Promoted, Rejected int64
	Bookmark           string // "" keeps the last one
	Last               bool
}
