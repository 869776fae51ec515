package night

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/audit"
	"backroom/internal/problem"
)

// Event is something outside that a job waits for.
type Event struct {
	Event string `json:"event" validate:"required" example:"erp_done"`
	// That of the unfinished night when absent, or else of the next.
	BusinessDate string `json:"business_date,omitempty" example:"2026-03-15"`
} //	@name	Event

// Post records an event for one night, and returns it with that night's date. It may come early, and more than once.
func (s *Scheduler) Post(ctx context.Context, e Event, who string) (Event, error) {
	date, err := ParseDate(e.BusinessDate)
	if err != nil {
		return e, err
	}
	e.Event = strings.ToLower(e.Event)
	err = s.change(ctx, func(tx pgx.Tx) (nightID int64, err error) {
		if err := takeTurn(ctx, tx); err != nil {
			return 0, err
		}
		t, err := s.timetable(ctx, tx)
		if err != nil {
			return 0, err
		}
		if t.open != nil && (date.IsZero() || date.Equal(t.open.Date)) {
			nightID, date = t.open.ID, t.open.Date
		} else if date.IsZero() {
			if date, err = t.nextDate(ctx, tx); err != nil {
				return 0, err
			}
		}
		if err := t.awaits(ctx, tx, nightID, e.Event); err != nil {
			return 0, err
		}
		e.BusinessDate = date.Format(time.DateOnly)
		_, err = tx.Exec(ctx, `INSERT INTO rms.night_event (business_date, event, posted_by) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, date, e.Event, who)
		if err != nil {
			return 0, err
		}
		return nightID, audit.Record(ctx, tx, audit.Entry{Actor: who, Action: "event.post", Subject: "events/" + e.Event, Detail: e})
	})
	return e, err
}

// awaits refuses an event for which neither the flow nor the night waits: a misspelt one would leave the night waiting.
func (t *timetable) awaits(ctx context.Context, tx pgx.Tx, nightID int64, event string) error {
	var known []string
	err := tx.QueryRow(ctx, `SELECT ARRAY(SELECT event FROM rms.night_job JOIN rms.batch USING (batch_id) WHERE night_id = $1 AND event IS NOT NULL)`, nightID).Scan(&known)
	for _, j := range t.flow.Jobs {
		if j.Event != "" {
			known = append(known, j.Event)
		}
	}
	switch {
	case err != nil, slices.Contains(known, event):
		return err
	case len(known) == 0:
		return problem.New(problem.BadRequest, "no job of the flow waits for an event").At(0, "event")
	}
	return problem.New(problem.BadRequest, "no job waits for the event %s; the nearest is %s", problem.Quote(event), problem.Nearest(event, known)).At(0, "event")
}
