// Package period keeps the business date, and closes fiscal months behind it.
package period

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/problem"
	"backroom/internal/retail/calendar"
)

// Period is where the installation stands in time.
type Period struct {
	Vdate       time.Time
	OpenFrom    *time.Time // the start of the earliest open month; nil until one has closed
	HistoryFrom *time.Time // tran_data before this was purged
	Today       time.Time
	Calendar    calendar.Calendar
	CloseDays   int
	HasLedger   bool
}

const periodSQL = `
	SELECT vdate, open_from, history_from, backroom.today(), calendar, month_close_days,
	       EXISTS (SELECT FROM backroom.ledger_location)
	  FROM rms.period, rms.system_options`

// Read returns the period as it is now.
func Read(ctx context.Context, tx pgx.Tx) (Period, error) { return readAfter(ctx, tx, "") }

// Hold is Read for one who posts the ledger. Until the transaction ends, nobody can Lock.
func Hold(ctx context.Context, tx pgx.Tx) (Period, error) { return readAfter(ctx, tx, "FOR SHARE") }

// Lock is Read for one who changes the date, the calendar or anything else that the ledger is posted by.
func Lock(ctx context.Context, tx pgx.Tx) (Period, error) { return readAfter(ctx, tx, "FOR UPDATE") }

func readAfter(ctx context.Context, tx pgx.Tx, lock string) (p Period, err error) {
	statements := &pgx.Batch{}
	if lock != "" { // a statement of its own, so that the next one sees what the last holder did
		statements.Queue("SELECT FROM rms.period " + lock)
	}
	statements.Queue(periodSQL).Query(func(rows pgx.Rows) error {
		p, err = pgx.CollectOneRow(rows, pgx.RowToStructByPos[Period])
		return err
	})
	if err := tx.SendBatch(ctx, statements).Close(); err != nil {
		return p, fmt.Errorf("read the period: %w", err)
	}
	return p, nil
}

// FirstOpenDay is the day on which the ledger takes anything dated earlier. Until a month has closed
// it is two years back: room for a go-live's history, but not for the weeks since a mistyped year.
func (p Period) FirstOpenDay() time.Time {
	if p.OpenFrom != nil {
		return *p.OpenFrom
	}
	return p.Calendar.Month(p.Vdate.AddDate(-2, 0, 0)).Start
}

// SetVdate makes a day the business date, and returns the one that it replaces.
func SetVdate(ctx context.Context, tx pgx.Tx, day time.Time) (time.Time, error) {
	p, err := Lock(ctx, tx)
	if err != nil {
		return p.Vdate, err
	}
	var night *int64
	err = tx.QueryRow(ctx, `SELECT min(night_id) FROM backroom.open_night WHERE business_date <> $1`, day).Scan(&night)
	if err != nil {
		return p.Vdate, fmt.Errorf("look for an unfinished night: %w", err)
	}
	const furthestAhead = 366
	switch {
	case day.Equal(p.Vdate):
		return p.Vdate, nil
	case night != nil:
		return p.Vdate, problem.New(problem.Conflict,
			"night %d is unfinished, and its jobs must all have one business date; finish or cancel it first", *night)
	case day.Year() < 1970:
		return p.Vdate, problem.New(problem.BadRequest,
			"the business date cannot be %s, which is before 1970", text(day))
	case p.OpenFrom != nil && day.Before(*p.OpenFrom):
		return p.Vdate, problem.New(problem.Conflict,
			"the business date cannot be %s: the ledger is closed before %s", text(day), text(*p.OpenFrom))
	case day.After(p.Vdate.AddDate(0, 0, furthestAhead)) && day.After(p.Today.AddDate(0, 0, furthestAhead)):
		// A mistyped year would close every month up to it, for good.
		return p.Vdate, problem.New(problem.Conflict,
			"the business date cannot be %s, which is over %d days past both today and %s",
			text(day), furthestAhead, text(p.Vdate))
	}
	if _, err := tx.Exec(ctx, `UPDATE rms.period SET vdate = $1`, day); err != nil {
		return p.Vdate, fmt.Errorf("set the business date to %s: %w", text(day), err)
	}
	return p.Vdate, nil
}

func text(day time.Time) string { return day.Format(time.DateOnly) }
