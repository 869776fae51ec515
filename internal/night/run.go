package night

import (
	"context"
	_ "embed"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/night/flow"
	"backroom/internal/promotion/batch"
	"backroom/internal/retail/storeday"
)

// run is a night, or a run of an intraday schedule, as it stands at one moment.
type run struct {
	ID                     int64
	Intraday               string
	Date                   time.Time
	Status                 batch.Status
	OnHold, SetAside       bool
	Error                  string
	Start, Now             time.Time
	WindowEnd, ExpectedEnd *time.Time
	CriticalPath           []string
	AnnouncedLate          bool
	// MakesWayFor is, on a night, a batch of trickle or of an intraday run that has yet to end,
	// and on an intraday run, a night that has begun. It is 0 if there is none.
	MakesWayFor int64

	jobs           []*job // each after its predecessors
	programs       []string
	closed, stores int64 // read only while a job waits for them
}

// job is a batch and its place in the run.
type job struct {
	BatchID        int64
	Name, Program  string
	Status         batch.Status
	Gated          bool
	SideJob        bool
	HeldBy         string
	NotBefore      *time.Time
	Timeout        time.Duration
	RetriesLeft    int
	RetryAfter     time.Duration
	Event          string
	EventFrom      string // who posted it, if anyone has
	StoresPercent  int64
	Deadline       *time.Time
	FailAtDeadline bool

	// Unclaimed is since when it has been free to start, with no batch ahead of it, if this instance lacks its program.
	Unclaimed *time.Time

	Start, Attempt, End *time.Time
	Usual, Earlier      time.Duration // how long it takes, and how long its earlier attempts ran
	Progress            float64       // the share of its rows that is done; 0 is unknown

	after []*job
	// What decide finds.
	passed    bool // its successors need not wait for it
	stoppedBy *job // the job, itself or one before it, that needs an operator
}

func (j *job) isWait() bool { return flow.IsWait(j.Program) }

// closingDay is the day whose trade the night takes in.
func (r *run) closingDay() time.Time { return r.Date.AddDate(0, 0, -1) }

// past reports whether a moment, if there is one, is at least so long ago.
func (r *run) past(moment *time.Time, by time.Duration) bool {
	return moment != nil && !r.Now.Before(moment.Add(by))
}

// mayRetry reports whether a failed job has had its pause. One that ended in the future did so by a wrong clock.
func (r *run) mayRetry(j *job) bool {
	if j.RetriesLeft == 0 || j.End == nil {
		return false
	}
	return r.past(j.End, max(j.RetryAfter, leastRetryDelay)) || j.End.After(r.Now.Add(clockSlack))
}

//go:embed jobs.sql
var jobsSQL string

// load reads a run, with a locking clause or none.
func (s *Scheduler) load(ctx context.Context, tx pgx.Tx, id int64, lock string) (*run, error) {
	queries := &pgx.Batch{}
	r := s.queueLoad(queries, id, lock)
	if err := tx.SendBatch(ctx, queries).Close(); err != nil {
		return nil, orNotFound(err, id)
	}
	return r, r.countClosedStores(ctx, tx)
}

// queueLoad adds the queries that fill a run. Call countClosedStores after them.
func (s *Scheduler) queueLoad(queries *pgx.Batch, id int64, lock string) *run {
	r := &run{programs: s.Engine.ProgramNames()}
	queries.Queue(`
		SELECT night_id, coalesce(intraday, ''), business_date, status, on_hold, set_aside, coalesce(error, ''),
		       start_datetime, clock_timestamp(),
		       window_end_datetime, expected_end_datetime, critical_path, announced_late,
		       coalesce(CASE WHEN intraday IS NOT NULL THEN (SELECT night_id FROM backroom.open_night) ELSE (
		           SELECT batch_id FROM rms.batch b WHERE b.status IN ('queued', 'running') AND NOT gated
		              AND program_name = ANY($2)
		              AND (trickle_date IS NOT NULL OR b.night_id <> $1) LIMIT 1) END, 0)
		  FROM rms.night WHERE night_id = $1 `+lock, id, r.programs).QueryRow(func(row pgx.Row) error {
		err := row.Scan(&r.ID, &r.Intraday, &r.Date, &r.Status, &r.OnHold, &r.SetAside, &r.Error, &r.Start, &r.Now,
			&r.WindowEnd, &r.ExpectedEnd, &r.CriticalPath, &r.AnnouncedLate, &r.MakesWayFor)
		r.Now = s.Clock.Now(r.Now)
		return err
	})
	queries.Queue(jobsSQL, id, r.programs).Query(r.scanJobs)
	return r
}

func (r *run) countClosedStores(ctx context.Context, tx pgx.Tx) (err error) {
	for _, j := range r.jobs {
		// A wait that begins after its deadline is judged in the same pass.
		if j.StoresPercent > 0 && (j.Status == batch.Running || j.waiting() && r.past(j.Deadline, 0)) {
			r.closed, r.stores, err = storeday.Closed(ctx, tx, r.closingDay())
			return err
		}
	}
	return nil
}

func (r *run) scanJobs(rows pgx.Rows) error {
	byID := map[int64]*job{}
	var j job
	var after []int64
	_, err := pgx.ForEachRow(rows, []any{
		&j.BatchID, &after, &j.Name, &j.Program, (*string)(&j.Status), &j.Gated, &j.SideJob, &j.HeldBy, &j.NotBefore,
		&j.Timeout, &j.RetriesLeft, &j.RetryAfter,
		&j.Event, &j.StoresPercent, &j.Deadline, &j.FailAtDeadline, &j.EventFrom, &j.Unclaimed, &j.Start,
		&j.Attempt, &j.End,
		(*int64)(&j.Usual), (*int64)(&j.Earlier), &j.Progress,
	}, func() error {
		read := new(j)
		for _, id := range after {
			if before := byID[id]; before != nil { // or it was purged
				read.after = append(read.after, before)
			}
		}
		byID[j.BatchID], r.jobs = read, append(r.jobs, read)
		return nil
	})
	return err
}
