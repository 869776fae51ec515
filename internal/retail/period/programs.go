package period

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
	"backroom/internal/retail/journal"
)

// VdateJob sets the business date to its batch's own. It never adds a day, so running it twice
// is running it once, and for the same reason it leaves the date alone when the batch names none.
var VdateJob = batch.Single{Program: "vdate_job", Start: func(run batch.Run, _ string) batch.Work {
	return func(ctx context.Context, tx pgx.Tx) (batch.Chunk, error) {
		done := batch.Chunk{Last: true}
		if run.BusinessDate == nil {
			return done, batch.Note(ctx, tx, run.BatchID, batch.Warning, "no business_date was given, so the date stays as it is")
		}
		was, err := SetVdate(ctx, tx, *run.BusinessDate)
		if done.Bookmark = text(*run.BusinessDate); !was.Equal(*run.BusinessDate) {
			done.Promoted = 1
		}
		return done, err
	}
}}

// FiscalDateUpdate rolls the calendar up to the business date.
var FiscalDateUpdate = batch.Single{Program: "fiscal_date_update", Start: func(batch.Run, string) batch.Work { return roll }}

func roll(ctx context.Context, tx pgx.Tx) (batch.Chunk, error) {
	p, err := Lock(ctx, tx)
	if err == nil {
		err = p.closeMonths(ctx, tx)
	}
	done := batch.Chunk{Bookmark: text(p.Vdate), Last: true}
	if err == nil {
		done.Promoted, err = p.listMonths(ctx, tx)
	}
	if err == nil {
		err = journal.BeginMonth(ctx, tx, p.Calendar.Month(p.Vdate).Start)
	}
	return done, err
}

// closeMonths closes those whose days of grace are over, short of any that the ledger is behind with.
// After missed nights, that includes the sales that those would have posted, which are not late.
func (p Period) closeMonths(ctx context.Context, tx pgx.Tx) error {
	open := p.Calendar.Month(p.Vdate.AddDate(0, 0, -p.CloseDays)).Start
	if !p.HasLedger || !open.After(p.FirstOpenDay()) {
		return nil
	}
	if err := journal.UseIndex(ctx, tx); err != nil {
		return err
	}
	var earliest time.Time
	err := tx.QueryRow(ctx, `
		SELECT least(min(tran_date), $2) FROM (
		       SELECT tran_date FROM `+journal.Ledger.Unread()+` t UNION ALL SELECT tran_date FROM backroom.ledger_pending
		       UNION ALL
		       SELECT tran_date FROM backroom.if_tran_data_waiting WHERE tran_date >= (SELECT max(through_date) FROM backroom.ledger_location)) unposted
		 WHERE tran_date >= $1 AND tran_date < $2`, p.FirstOpenDay(), open).Scan(&earliest)
	if err == nil {
		_, err = tx.Exec(ctx, `UPDATE rms.period SET open_from = $1`, p.Calendar.Month(earliest).Start)
	}
	return err
}

// listMonths fills rms.calendar from last year through next year, and returns how many rows changed.
func (p Period) listMonths(ctx context.Context, tx pgx.Tx) (int64, error) {
	var starts, ends []time.Time
	var years, numbers []int
	thisYear := p.Calendar.Year(p.Vdate)
	lastYear := p.Calendar.Year(thisYear.Start.AddDate(0, 0, -1))
	for m := p.Calendar.Month(lastYear.Start); m.Year <= thisYear.Year+1; m = p.Calendar.Month(m.Next()) {
		starts, ends, years, numbers = append(starts, m.Start), append(ends, m.End), append(years, m.Year), append(numbers, m.No)
	}
	added, err := tx.Exec(ctx, `
		INSERT INTO rms.calendar (start_date, eom_date, fiscal_year, fiscal_month, fiscal_quarter)
		SELECT *, (month + 2) / 3 FROM unnest($1::date[], $2::date[], $3::int[], $4::int[]) m (first, last, year, month)
		    ON CONFLICT DO NOTHING`, starts, ends, years, numbers)
	if err != nil {
		return 0, err
	}
	closed, err := tx.Exec(ctx, `UPDATE rms.calendar SET status = 'closed' FROM rms.period WHERE eom_date < open_from AND status = 'open'`)
	return added.RowsAffected() + closed.RowsAffected(), err
}
