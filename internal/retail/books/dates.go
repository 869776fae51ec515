// Package books reads and writes the production tables for one chunk of a program.
//
// Reading takes two steps, so that a chunk needs one query for each table: Want
// gives an empty entry for a key, and Read then fills them all. Rows are seldom
// locked. A write notices if a row has changed since, and the chunk is then tried again.
package books

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres/pgbin"
)

// FirstDay and LastDay bound the dates that production takes. Plain SQL can stage others.
var (
	FirstDay = pgbin.DayOf(time.Time{})
	LastDay  = pgbin.DayOf(time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC))
)

// Dates are the business date, and the limits on the date of a movement.
type Dates struct {
	Business    pgbin.Day
	Latest      pgbin.Day // the last date that a movement may have
	HistoryFrom pgbin.Day // tran_data before it was purged; the lowest Day if none was
}

// ReadDates takes today from the database, so that every instance agrees on it.
func ReadDates(ctx context.Context, tx pgx.Tx) (d Dates, err error) {
	var trip pgbin.Trip
	d.ReadOn(&trip)
	if _, err := trip.Send(ctx, tx.Conn()); err != nil {
		return d, fmt.Errorf("read the business date: %w", err)
	}
	return d, nil
}

// ReadOn adds ReadDates to a trip.
func (d *Dates) ReadOn(trip *pgbin.Trip) {
	// A day's grace, because a store east of the server is already in tomorrow.
	trip.QueryRow(`
		SELECT vdate, greatest(vdate, backroom.today()) + 1, coalesce(history_from, '-infinity') FROM rms.period`,
		func(cells [][]byte) { *d = Dates{pgbin.Date(cells[0]), pgbin.Date(cells[1]), pgbin.Date(cells[2])} })
}
