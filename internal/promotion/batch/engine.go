package batch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/platform/every"
	"backroom/internal/platform/postgres"
	"backroom/internal/platform/postgres/planner"
)

// Settings tune an engine.
type Settings struct {
	Threads     int           `flag:"threads" validate:"min=1,max=64"`       // for a batch that names no number
	Workers     int           `flag:"batch-workers" validate:"min=1,max=64"` // threads that this process runs at once
	Readers     int           // connections on which they read ahead; at least one is made
	ChunkRows   int           `flag:"chunk-rows" validate:"min=1,max=1000000"`
	LockTimeout time.Duration `flag:"lock-timeout" validate:"min=1ms,max=24h"`
	Retries     int           `flag:"retries" validate:"min=0"` // of one chunk
}

// DefaultSettings are the documented ones.
func DefaultSettings() Settings {
	return Settings{Threads: min(max(runtime.GOMAXPROCS(0), 2), 8), Workers: 8, ChunkRows: 20_000,
		LockTimeout: 5 * time.Second, Retries: 5}
}

// lookEvery is how soon work from other processes, or left by a dead one, is noticed.
const lookEvery = 250 * time.Millisecond

// Engine submits batches and, while Run is running, works on them.
type Engine struct {
	// FollowUp is the last step of a night's job that has FollowsUp.
	FollowUp func(Run) Work

	control  *pgxpool.Pool // short statements only
	workers  *pgxpool.Pool
	spare    *pgxpool.Pool
	programs func() []Program // parents first; user feeds come and go
	settings Settings
	log      *slog.Logger

	wake     chan struct{}
	ends     chan struct{}
	ended    Broadcast // whenever a batch ends here
	observed time.Time // when observe last looked
	mu       sync.Mutex
	tasks    map[taskID]*task // those that this process is running
}

// NewEngine makes an engine for the given programs, parents first.
func NewEngine(
	databaseURL string, control *pgxpool.Pool, programs func() []Program, settings Settings, log *slog.Logger,
) (*Engine, error) {
	workers, err := postgres.NewPool(databaseURL, "batch", settings.Workers, postgres.Settings{
		"lock_timeout":      fmt.Sprint(settings.LockTimeout.Milliseconds()),
		"statement_timeout": "0",
		"work_mem":          "64MB",
		// A frozen process must lose its threads within seconds, as a dead one does.
		"idle_in_transaction_session_timeout": silenceLimit,
		"tcp_user_timeout":                    silenceLimit,
	})
	if err != nil {
		return nil, err
	}
	// A thread waits for its read ahead, and must not be silent for long.
	spare, err := postgres.NewPool(databaseURL, "batch reader", max(settings.Readers, 1),
		planner.Probing.With(postgres.Settings{"lock_timeout": "100ms"}))
	if err != nil {
		workers.Close()
		return nil, err
	}
	return &Engine{
		control: control, workers: workers, spare: spare, programs: programs, settings: settings, log: log,
		wake: make(chan struct{}, 1), ends: make(chan struct{}, 1), tasks: map[taskID]*task{},
	}, nil
}

// Close frees the workers' connections. Run must have returned.
func (e *Engine) Close() {
	e.workers.Close()
	e.spare.Close()
}

// Scope limits what a process works on. The zero value is everything.
type Scope struct {
	Program string
	UpTo    int64 // batch id
}

// Run works on batches until ctx ends. Chunks in progress are then rolled back,
// and their threads are left for the next process.
func (e *Engine) Run(ctx context.Context, scope Scope) {
	var running sync.WaitGroup
	defer running.Wait()
	// An outage is reported by dispatch.
	running.Go(func() { every.Loop{Interval: lookEvery, Do: e.observe, Report: func(error) {}}.Run(ctx) })
	every.Loop{
		Interval: lookEvery, Wake: e.wake,
		Do:     func(ctx context.Context) error { return e.dispatch(ctx, scope, &running) },
		Report: func(err error) { e.log.Error("cannot look for batch work; will retry", "error", err) },
	}.Run(ctx)
}

// Poke makes the engine look for work at once.
func (e *Engine) Poke() { signal(e.wake) }

// Ends signals, to one listener, that a batch has ended in this process.
func (e *Engine) Ends() <-chan struct{} { return e.ends }

// DefaultThreads is the threads of a batch that names no number.
func (e *Engine) DefaultThreads() int { return e.settings.Threads }

func signal(listener chan<- struct{}) {
	select {
	case listener <- struct{}{}:
	default:
	}
}

// dispatch starts the open tasks that nobody holds, and stops those of cancelled batches.
func (e *Engine) dispatch(ctx context.Context, scope Scope, running *sync.WaitGroup) error {
	names := []string{scope.Program}
	if scope.Program == "" {
		names = e.ProgramNames()
	}
	if scope.UpTo == 0 {
		scope.UpTo = math.MaxInt64
	}
	// A task that is held elsewhere is listed too, to tell it from one that was cancelled.
	batch := &pgx.Batch{}
	batch.Queue(`
		UPDATE rms.batch SET status = 'running', start_datetime = coalesce(start_datetime, now()),
		       attempt_datetime = now()
		 WHERE status = 'queued' AND NOT gated AND batch_id IN (
		       SELECT min(batch_id) FROM rms.batch WHERE status IN ('queued', 'running') AND NOT gated
		          AND program_name = ANY($1) AND batch_id <= $2
		        GROUP BY program_name HAVING bool_and(status = 'queued'))`, names, scope.UpTo)
	var open []openTask
	batch.Queue(`
		SELECT b.batch_id, coalesce(t.thread_no, 0), b.program_name,
		       (b.batch_id, coalesce(t.thread_no, 0)) IN (
		           SELECT classid::bigint, objid::bigint FROM pg_locks
		            WHERE locktype = 'advisory' AND objsubid = 2
		              AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
		  FROM rms.batch b
		  LEFT JOIN rms.restart_control t ON t.batch_id = b.batch_id AND b.planned AND t.status IN ('N', 'S')
		 WHERE b.status = 'running' AND b.program_name = ANY($1)
		 ORDER BY 2, 1`, names).Query(func(rows pgx.Rows) (err error) {
		open, err = pgx.CollectRows(rows, pgx.RowToStructByPos[openTask])
		return err
	})
	if err := e.control.SendBatch(ctx, batch).Close(); err != nil {
		if postgres.Code(err) == pgerrcode.UniqueViolation {
			return nil // another instance has just started a batch of the same program
		}
		return err
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	stillRunning := map[int64]bool{}
	for _, o := range open {
		stillRunning[o.BatchID] = true
		if program := e.program(o.Program); program != nil && !o.Held {
			e.start(ctx, taskID{o.BatchID, o.Thread}, program, running)
		}
	}
	for id, s := range e.tasks {
		if !stillRunning[id.batchID] && !s.releasing.Load() {
			s.stop()
		}
	}
	return nil
}

type openTask struct {
	BatchID int64
	Thread  int
	Program string
	Held    bool
}

// start runs a task, unless this process is running it already or has no worker free. The caller holds e.mu.
func (e *Engine) start(ctx context.Context, id taskID, program Program, running *sync.WaitGroup) {
	if e.tasks[id] != nil || len(e.tasks) == e.settings.Workers {
		return
	}
	taskCtx, stop := context.WithCancel(ctx)
	s := &task{taskID: id, engine: e, program: program, stop: stop, began: time.Now()}
	e.tasks[id] = s
	running.Go(func() {
		defer stop()
		err := s.run(taskCtx)
		if err != nil && !errors.Is(err, errNotOurs) && taskCtx.Err() == nil {
			s.log().Warn("step interrupted; it will be taken up again", "error", err)
		}
		e.follow(ctx, s, err, running)
	})
}

// follow starts the tasks that one which has ended made ready, without asking the database which they are.
func (e *Engine) follow(ctx context.Context, ended *task, err error, running *sync.WaitGroup) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// With every worker taken, other batches may be waiting, and dispatch gives each its turn.
	crowded := len(e.tasks)+len(ended.successors)-1 > e.settings.Workers || len(e.tasks) == e.settings.Workers
	delete(e.tasks, ended.taskID)
	switch {
	case err != nil && !ended.askedAgain: // the next tick is soon enough
	case err != nil, crowded, len(ended.successors) == 0, ended.askedAgain:
		e.Poke()
	default:
		for _, thread := range ended.successors {
			id := taskID{ended.batchID, thread}
			if s := e.tasks[id]; s != nil {
				s.askedAgain = true
			}
			e.start(ctx, id, ended.program, running)
		}
	}
}

// ProgramNames lists the programs, parents first.
func (e *Engine) ProgramNames() []string {
	var names []string
	for _, p := range e.programs() {
		names = append(names, p.Name())
	}
	return names
}

func (e *Engine) program(name string) Program {
	for _, p := range e.programs() {
		if p.Name() == name {
			return p
		}
	}
	return nil
}

func (e *Engine) announceEnd() {
	e.ended.Send()
	signal(e.ends)
}
