package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres"
)

// silenceLimit is how long the database waits to hear from a process that holds a task.
const silenceLimit = "7s"

// taskID names a thread, or with 0 the steering task that plans and ends the batch.
type taskID struct {
	batchID int64
	thread  int
}

// errNotOurs means that the task was cancelled, finished or taken by another process.
var errNotOurs = errors.New("the step is no longer open")

// task is one process's hold on a taskID.
type task struct {
	taskID
	engine   *Engine
	program  Program
	stop     context.CancelFunc
	conn     *pgx.Conn
	tx       pgx.Tx // open between chunks too: each commit begins the next transaction
	bookmark string // the last one committed
	began    time.Time
	probe    time.Duration // how long the last update and commit of its progress took

	released   bool
	successors []int // the tasks of its batch that it has made ready
	askedAgain bool  // under Engine.mu: something made it ready while it was running

	pid       atomic.Int32
	blocker   atomic.Pointer[string]
	releasing atomic.Bool // its work is over, so there is nothing to stop
}

func (s *task) log() *slog.Logger {
	return s.engine.log.With("batch_id", s.batchID, "program", s.program.Name(), "thread", s.thread)
}

func (s *task) newRun() Run {
	return Run{BatchID: s.batchID, ChunkRows: s.engine.settings.ChunkRows, Spare: s.engine.spare}
}

func (s *task) run(ctx context.Context) error {
	pooled, err := s.engine.workers.Acquire(ctx)
	if err != nil {
		return err
	}
	defer pooled.Release()
	s.conn = pooled.Conn()
	s.pid.Store(int32(s.conn.PgConn().PID()))
	defer s.release(ctx)
	if s.thread == 0 {
		return s.steer(ctx)
	}
	return s.runThread(ctx)
}

// drive commits chunk after chunk until the last. record queues the statements that
// store a chunk's progress and commit it, and they must fail once the task is not ours.
func (s *task) drive(ctx context.Context, start func() Work, record func(*pgx.Batch, Chunk)) error {
	work := start()
	for failures := 0; work != nil; {
		chunk, err := s.commitChunk(ctx, work, record)
		if err == nil {
			s.blocker.Store(nil)
			failures = 0
			if chunk.Last {
				return nil
			}
			continue
		}
		s.rollBack(ctx)
		if !postgres.Contended(err) && !errors.Is(err, postgres.ErrRowChanged) {
			return err
		}
		if blocker := s.blocker.Load(); blocker != nil && postgres.Contended(err) {
			err = fmt.Errorf("%w; blocked by %s", err, *blocker)
		}
		failures++
		if failures > s.engine.settings.Retries {
			return fmt.Errorf("gave up after %d tries: %w", failures, err)
		}
		s.log().Warn("chunk rolled back; trying again", "error", err)
		if err := s.note(ctx, Warning, "rolled a chunk back and tries again: "+describe(err)); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(time.Duration(failures)*100*time.Millisecond, time.Second)):
		}
		work = start()
	}
	return nil
}

func (s *task) commitChunk(ctx context.Context, work Work, record func(*pgx.Batch, Chunk)) (chunk Chunk, err error) {
	defer s.recoverTo(&err)
	if err := s.begin(ctx); err != nil {
		return chunk, err
	}
	if chunk, err = work(ctx, s.tx); err != nil {
		return chunk, err
	}
	worked := time.Now()
	statements := &pgx.Batch{}
	record(statements, chunk)
	if err := s.send(ctx, statements); err != nil {
		return chunk, err
	}
	s.bookmark, s.probe = cmp.Or(chunk.Bookmark, s.bookmark), time.Since(worked)
	return chunk, nil
}

// recoverTo makes a program's bug fail its own thread, and not the tills' server.
func (s *task) recoverTo(err *error) {
	if panicked := recover(); panicked != nil {
		s.log().Error("program panicked", "panic", panicked, "stack", string(debug.Stack()))
		*err = fmt.Errorf("internal error: %v", panicked)
	}
}

// failed reports whether err is the work's own failure, to be recorded. Otherwise
// the task was only interrupted, and stays open for whoever takes it next.
func (s *task) failed(ctx context.Context, err error) bool {
	return err != nil && !errors.Is(err, errNotOurs) && ctx.Err() == nil && !s.conn.IsClosed()
}

func (s *task) runThread(ctx context.Context) error {
	run := s.newRun()
	run.Background = &sync.WaitGroup{}
	defer run.Background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var share Share
	var starts int
	asked := time.Now()
	// FOR SHARE orders this against a cancel, which then sees the thread as started.
	err := s.claim(ctx, `
		UPDATE rms.restart_control t
		   SET status = 'S', starts = starts + 1, start_datetime = coalesce(t.start_datetime, now()),
		       end_datetime = NULL
		  FROM (SELECT threads, arrived_by, business_date, full_run FROM rms.batch
		       WHERE batch_id = $1 AND status = 'running' AND planned FOR SHARE) b
		 WHERE batch_id = $1 AND thread_no = $2 AND status IN ('N', 'S') AND `+holdsTask+`
		RETURNING threads, arrived_by, business_date, full_run, share_from, share_before,
		          coalesce(restart_bookmark, ''), starts`,
		[]any{s.batchID, s.thread},
		&run.Threads, &run.ArrivedBy, &run.BusinessDate, &run.Full, &share.From, &share.Before, &s.bookmark, &starts)
	if err != nil {
		return err
	}
	s.probe = time.Since(asked)
	if starts > 1 {
		s.log().Info("thread resumed", "bookmark", s.bookmark)
		if err := s.note(ctx, Resume, "resumes from "+cmp.Or(s.bookmark, "the start")); err != nil {
			return err
		}
	}

	start := func() Work { return s.program.Thread(run, share, s.bookmark) }
	err = s.drive(ctx, start, s.recordChunk)
	if s.failed(ctx, err) {
		s.log().Error("thread failed", "error", err)
		return s.failThread(ctx, err)
	}
	return err
}

func (s *task) recordChunk(statements *pgx.Batch, chunk Chunk) {
	queueProgress(statements, `
		UPDATE rms.restart_control
		   SET restart_bookmark = coalesce(nullif($3, ''), restart_bookmark),
		       rows_promoted = rows_promoted + $4, rows_rejected = rows_rejected + $5,
		       probes = probes + 1, probe_total_ms = probe_total_ms + $7::bigint / 1000.0,
		       status = CASE WHEN $6 THEN 'C' ELSE 'S' END, end_datetime = CASE WHEN $6 THEN clock_timestamp() END
		 WHERE batch_id = $1 AND thread_no = $2 AND status = 'S'`,
		s.batchID, s.thread, chunk.Bookmark, chunk.Promoted, chunk.Rejected, chunk.Last, s.probe.Microseconds())
	if !chunk.Last {
		statements.Queue(commitAndBegin)
		return
	}
	s.queueLastCommit(statements)
	// After the commit, so that of two threads that end together, at least one sees that both have.
	statements.Queue(`
		SELECT 0 WHERE NOT EXISTS (SELECT FROM rms.restart_control WHERE batch_id = $1 AND status IN ('N', 'S'))`,
		s.batchID).Query(s.scanSuccessors)
}

func (s *task) scanSuccessors(rows pgx.Rows) (err error) {
	s.successors, err = pgx.CollectRows(rows, pgx.RowTo[int])
	return err
}

func (s *task) failThread(ctx context.Context, cause error) error {
	s.rollBack(ctx)
	return pgx.BeginFunc(ctx, s.conn, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, `
			UPDATE rms.restart_control SET status = 'F', end_datetime = now(), error = $3
			 WHERE batch_id = $1 AND thread_no = $2 AND status = 'S'`, s.batchID, s.thread, oneLine(cause.Error()))
		if err != nil || tag.RowsAffected() == 0 {
			return err
		}
		return Note(ctx, tx, s.batchID, Error, s.subject()+"failed: "+describe(cause))
	})
}

// note adds a line about the task to its batch's log. Call it between chunks.
func (s *task) note(ctx context.Context, label Label, message string) error {
	s.rollBack(ctx) // or the line would wait for the next chunk's commit
	return Note(ctx, s.conn, s.batchID, label, s.subject()+message)
}

func (s *task) subject() string {
	if s.thread > 0 {
		return fmt.Sprintf("thread %d ", s.thread)
	}
	return "the batch "
}
