package batch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// A night's jobs are batches. Each is made behind a gate, which keeps the engine from it until the night opens it.
// This file has the changes that only a night makes. It does the rest with Apply and Abort.

// Night is the run that some batches are made for.
type Night struct {
	ID           int64
	BusinessDate time.Time
	RequestedBy  string
}

// Job is what a night asks of one batch.
type Job struct {
	Name, Program string
	Threads       int
	Full          bool
	FollowsUp     bool // it ends with the engine's FollowUp
	Defers        bool // see Run
}

// CreateGated makes a batch for each job, behind its gate, and returns their ids in the jobs' order.
func CreateGated(ctx context.Context, tx pgx.Tx, night Night, jobs []Job) ([]int64, error) {
	var names, programs []string
	var threads []int
	var full, followsUp, defers []bool
	for _, j := range jobs {
		names, programs = append(names, j.Name), append(programs, j.Program)
		threads, full = append(threads, j.Threads), append(full, j.Full)
		followsUp, defers = append(followsUp, j.FollowsUp), append(defers, j.Defers)
	}
	rows, _ := tx.Query(ctx, `
		INSERT INTO rms.batch (night_id, business_date, requested_by, gated, job, program_name, threads, full_run,
		                       follows_up, defers)
		SELECT $1, $2, $3, true, job, program, threads, full_run, follows_up, defers
		  FROM unnest($4::text[], $5::text[], $6::int[], $7::boolean[], $8::boolean[], $9::boolean[])
		       WITH ORDINALITY j (job, program, threads, full_run, follows_up, defers, n)
		 ORDER BY n RETURNING batch_id`,
		night.ID, night.BusinessDate, night.RequestedBy, names, programs, threads, full, followsUp, defers)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return nil, fmt.Errorf("create the batches of night %d: %w", night.ID, err)
	}
	slices.Sort(ids) // they are drawn in the jobs' order, but RETURNING promises none
	return ids, nil
}

// The Queue functions add a statement to a pipeline, because one pass of a night can move hundreds of jobs.
// Call Engine.Changed after the commit.

// QueueOpenGate lets the engine take a batch.
func QueueOpenGate(statements *pgx.Batch, id int64) {
	statements.Queue(`UPDATE rms.batch SET gated = false WHERE batch_id = $1`, id)
}

// QueueBlock holds a gated batch, because of something that comes before it.
func QueueBlock(statements *pgx.Batch, id int64) {
	statements.Queue(`UPDATE rms.batch SET status = 'held' WHERE batch_id = $1`, id)
}

// QueueUnblock undoes QueueBlock.
func QueueUnblock(statements *pgx.Batch, id int64) {
	statements.Queue(`UPDATE rms.batch SET status = 'queued' WHERE batch_id = $1`, id)
}

// QueueStartWait starts a batch that has no program to run, and only waits until EndWait.
func QueueStartWait(statements *pgx.Batch, id int64) {
	statements.Queue(`
		UPDATE rms.batch SET status = 'running', start_datetime = coalesce(start_datetime, now()),
		       attempt_datetime = now()
		 WHERE batch_id = $1`, id)
}

// EndWait completes a wait, and notes why in its log.
func EndWait(ctx context.Context, tx pgx.Tx, id int64, why string) error {
	_, err := tx.Exec(ctx, `UPDATE rms.batch SET status = 'completed', end_datetime = now() WHERE batch_id = $1`, id)
	if err != nil {
		return fmt.Errorf("end the wait of batch %d: %w", id, err)
	}
	return Note(ctx, tx, id, Info, why)
}
