package night

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/night/flow"
	"backroom/internal/platform/audit"
	"backroom/internal/platform/idempotency"
	"backroom/internal/platform/problem"
	"backroom/internal/promotion/batch"
	"backroom/internal/retail/calendar"
	"backroom/internal/retail/period"
)

// furthestAhead catches a mistyped year, which would move the business date and let purge delete history.
const furthestAhead = 92 // days

// Trigger asks for a night.
type Trigger struct {
	// The day after the business date when absent. A date that has a night returns that night.
	BusinessDate string `json:"business_date,omitempty" example:"2026-03-15"`
	Force        bool   `json:"force,omitzero"` // Needed for a date over 2 days past today.
} //	@name	NightTrigger

// ParseDate also takes a date as replies write it. It returns the zero time for "".
func ParseDate(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, "20060102"} {
		if t, err := time.Parse(layout, text); err == nil && t.Year() >= 1900 {
			return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC), nil
		}
	}
	return time.Time{}, problem.New(problem.BadRequest, "business_date must be a date such as 2026-03-15, not %s",
		problem.Quote(text)).At(0, "business_date")
}

// Start begins a night and returns its id, or returns that of the night which was meant.
func (s *Scheduler) Start(ctx context.Context, trigger Trigger, sender batch.Sender) (id int64, err error) {
	date, err := ParseDate(trigger.BusinessDate)
	if err != nil {
		return 0, err
	}
	userPrograms, err := s.UserPrograms(ctx)
	if err != nil {
		return 0, err
	}
	requestHash := sha256.Sum256(fmt.Appendf(nil, "night\x00%s\x00%s", trigger.BusinessDate, sender.Target))
	err = s.change(ctx, func(tx pgx.Tx) (int64, error) {
		if err := takeTurn(ctx, tx); err != nil {
			return 0, err
		}
		if sender.Key != "" {
			id, err = idempotency.FirstResult(ctx, tx, sender.Client, sender.Key, requestHash[:])
			if !errors.Is(err, pgx.ErrNoRows) {
				return 0, err
			}
		}
		t, err := s.timetable(ctx, tx)
		if err != nil {
			return 0, err
		}
		id, err = s.start(ctx, tx, t, request{date: date, who: sender.Client, force: trigger.Force}, userPrograms)
		if err != nil || sender.Key == "" {
			return id, err
		}
		claimed, err := idempotency.Claim(ctx, tx, sender.Client, sender.Key, requestHash[:], id)
		if err != nil || claimed {
			return id, err
		}
		return 0, problem.New(problem.Unprocessable, "Idempotency-Key %s has just been used for another request",
			problem.Quote(sender.Key))
	})
	return id, err
}

// request is a wish for a night.
type request struct {
	date      time.Time // zero for the next
	who       string
	force     bool
	scheduled bool
}

func (s *Scheduler) start(
	ctx context.Context, tx pgx.Tx, t *timetable, asked request, userPrograms []string,
) (int64, error) {
	date, id, err := t.meant(ctx, tx, asked.date)
	if err != nil || id != 0 {
		return id, err
	}
	if err := t.mayStart(ctx, tx, date, asked.force || asked.scheduled); err != nil {
		return 0, err
	}
	windowEnd := t.flow.At(t.flow.End, date, t.zone)
	if windowEnd.Before(t.now) && !asked.scheduled { // a night run by hand for a past date is not late
		windowEnd = t.now.Add(t.flow.Length())
	}
	p := plan{
		date: date, jobs: flow.Expand(t.flow.Jobs, userPrograms), who: asked.who, windowEnd: &windowEnd,
		sideJobs: slices.Concat(s.SideJobs, userPrograms), followUp: &s.FollowUp,
	}
	if p.takenOver, err = s.takeOver(ctx, tx); err != nil {
		return 0, err
	}
	id, err = t.create(ctx, tx, p)
	if err != nil || !asked.force {
		return id, err
	}
	return id, audit.Record(ctx, tx, audit.Entry{
		Actor: asked.who, Action: "night.force", Subject: subject("nights", id),
		Detail: Trigger{BusinessDate: date.Format(time.DateOnly), Force: true},
	})
}

// meant returns the date that a request is for, and that date's night if it has one.
func (t *timetable) meant(ctx context.Context, tx pgx.Tx, date time.Time) (_ time.Time, id int64, err error) {
	if date.IsZero() {
		// Asking twice must not advance the date twice.
		err = tx.QueryRow(ctx, `
			SELECT night_id FROM (SELECT * FROM rms.night WHERE intraday IS NULL ORDER BY night_id DESC LIMIT 1) latest
			 WHERE status = 'running'`).Scan(&id)
		if !errors.Is(err, pgx.ErrNoRows) {
			return date, id, err
		}
		if date, err = firstFreeDate(ctx, tx, t.vdate.AddDate(0, 0, 1)); err != nil {
			return date, 0, err
		}
	}
	id, err = nightOf(ctx, tx, date)
	return date, id, err
}

func (t *timetable) mayStart(ctx context.Context, tx pgx.Tx, date time.Time, force bool) error {
	switch limit := t.now.AddDate(0, 0, furthestAhead); {
	case t.open != nil:
		return problem.New(problem.Conflict, "%s, so no other can start; %s", t.open, t.open.remedy())
	case date.Before(t.vdate):
		return problem.New(problem.Conflict, "the business date is already %s, and a night never moves it back",
			t.vdate.Format(time.DateOnly))
	case date.After(limit) && date.After(t.vdate.AddDate(0, 0, furthestAhead)):
		return problem.New(problem.BadRequest, "%s is over %d days past both today and the business date; "+
			"if it is meant, use backroom vdate --force first",
			date.Format(time.DateOnly), furthestAhead).At(0, "business_date")
	case force:
		return nil
	}
	return period.RefuseFarAhead(ctx, tx, date)
}

func nightOf(ctx context.Context, tx pgx.Tx, date time.Time) (id int64, err error) {
	err = tx.QueryRow(ctx, `
		SELECT coalesce(max(night_id), 0) FROM rms.night WHERE business_date = $1 AND intraday IS NULL`, date).Scan(&id)
	return id, err
}

// firstFreeDate returns the first date, from a given one on, that has no night.
func firstFreeDate(ctx context.Context, tx pgx.Tx, from time.Time) (date time.Time, err error) {
	err = tx.QueryRow(ctx, `
		WITH taken AS (SELECT business_date FROM rms.night WHERE business_date >= $1 AND intraday IS NULL)
		SELECT min(day) FROM (SELECT $1::date
		       UNION SELECT business_date + 1 FROM taken EXCEPT TABLE taken) free (day)`, from).Scan(&date)
	return date, err
}

// plan is a run that is about to begin.
type plan struct {
	intraday  string
	date      time.Time
	jobs      []flow.Job
	who       string
	windowEnd *time.Time
	sideJobs  []string          // by program
	followUp  *flow.FollowUp    // nil in an intraday run, which leaves it to the night
	takenOver map[string]string // jobs that run whatever their calendars say, with their holds
}

// create makes a run and all of its batches. They are its own copy of the flow.
func (t *timetable) create(ctx context.Context, tx pgx.Tx, p plan) (id int64, err error) {
	days, err := t.daysOf(ctx, tx, p)
	if err != nil {
		return 0, err
	}
	err = tx.QueryRow(ctx, `
		INSERT INTO rms.night (intraday, business_date, flow_version, requested_by, window_end_datetime)
		VALUES (nullif($1, ''), $2, $3, $4, $5) RETURNING night_id`,
		p.intraday, p.date, t.flow.shown.Version, p.who, p.windowEnd).Scan(&id)
	if err != nil {
		return 0, fmt.Errorf("create the run for %s: %w", p.date.Format(time.DateOnly), err)
	}
	runs := func(j *flow.Job) bool {
		_, owed := p.takenOver[j.Name]
		return owed || t.flow.Runs(j, days)
	}
	var owing, deferring map[string]bool
	if p.followUp != nil {
		owing, deferring = p.followUp.Owing(p.jobs, runs), p.followUp.Deferring(p.jobs, runs)
	}
	jobs := make([]batch.Job, len(p.jobs))
	for i, j := range p.jobs {
		jobs[i] = batch.Job{
			Name: j.Name, Program: j.Program, Threads: cmp.Or(j.Threads, t.threads), Full: j.Full,
			FollowsUp: owing[j.Name], Defers: deferring[j.Name],
		}
	}
	batchIDs, err := batch.CreateGated(ctx, tx, batch.Night{ID: id, BusinessDate: p.date, RequestedBy: p.who}, jobs)
	if err != nil {
		return 0, err
	}
	at := func(c *flow.Clock) *time.Time {
		if c == nil {
			return nil
		}
		return new(t.flow.At(*c, p.date, t.zone))
	}
	idOf := map[string]int64{}
	var offCalendar []int64
	statements := &pgx.Batch{}
	for i, j := range p.jobs {
		after := make([]int64, len(j.After))
		for k, name := range j.After {
			after[k] = idOf[name]
		}
		idOf[j.Name] = batchIDs[i]
		if !runs(&j) {
			offCalendar = append(offCalendar, batchIDs[i])
		}
		statements.Queue(`
			INSERT INTO rms.night_job (batch_id, after, not_before, timeout, retries_left, retry_after, event,
			       stores_percent, deadline, fail_at_deadline,
			                           side_job, held_by)
			VALUES ($1, $2, $3, nullif($4::interval, '0'), $5, $6, nullif($7, ''), nullif($8, 0), $9, $10, $11,
			       nullif($12, ''))`,
			batchIDs[i], after, at(j.NotBefore), j.Timeout, j.Retries, j.RetryAfter, j.Event, j.StoresPercent,
			at(j.Deadline), j.FailAtDeadline,
			slices.Contains(p.sideJobs, j.Program), p.takenOver[j.Name])
	}
	if err := tx.SendBatch(ctx, statements).Close(); err != nil {
		return 0, err
	}
	for _, batchID := range offCalendar {
		by := batch.Actor{Who: schedulerName, Why: "this is not one of its days"}
		if err := batch.Apply(ctx, tx, batchID, batch.Skip, by); err != nil {
			return 0, err
		}
	}
	return id, batch.RecordUsual(ctx, tx, batchIDs...)
}

// daysOf returns the days by which a run's calendars go: today for an intraday run, and for a night every
// day since the last one that completed or was set aside, so that a month end is not lost to downtime or to a cancelled
// night.
func (t *timetable) daysOf(ctx context.Context, tx pgx.Tx, p plan) ([]flow.Day, error) {
	var fiscal calendar.Calendar
	var first, last time.Time
	err := tx.QueryRow(ctx, `
		SELECT calendar,
		       CASE WHEN $2 THEN backroom.today() ELSE least($1::date - 1, coalesce(
		           (SELECT max(business_date) FROM rms.night
		               WHERE intraday IS NULL AND (status = 'completed' OR set_aside)
		               AND business_date < $1), $3)) END,
		       CASE WHEN $2 THEN backroom.today() ELSE $1::date - 1 END
		  FROM rms.system_options`, p.date, p.intraday != "", t.vdate).Scan(&fiscal, &first, &last)
	var days []flow.Day
	for day := first; err == nil && !day.After(last); day = day.AddDate(0, 0, 1) {
		ends := func(period calendar.Period) bool { return period.End.Equal(day) }
		days = append(days, flow.Day{
			Date: day, WeekEnd: ends(fiscal.Week(day)), MonthEnd: ends(fiscal.Month(day)),
			QuarterEnd: ends(fiscal.Quarter(day)), YearEnd: ends(fiscal.Year(day)),
		})
	}
	return days, err
}
