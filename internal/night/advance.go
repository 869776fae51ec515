package night

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/webhook"
	"backroom/internal/promotion/batch"
)

// schedulerName is who acts when no person does.
const schedulerName = "scheduler"

// advance commits to tx whatever may happen now in a locked run, and reports whether any job moved.
func (r *run) advance(ctx context.Context, tx pgx.Tx) (bool, error) {
	if r.Status == batch.Completed || r.Status == batch.Cancelled {
		return false, nil
	}
	moves := r.decide()
	pending := &pgx.Batch{}
	for _, m := range moves {
		if m.queue(pending) {
			continue
		}
		if err := tx.SendBatch(ctx, pending).Close(); err != nil {
			return false, err
		}
		pending = &pgx.Batch{}
		// If the job ended by itself this instant, the rest was decided on a false premise.
		// The next pass decides again.
		if made, err := m.apply(ctx, tx); err != nil || !made {
			return true, err
		}
	}
	return len(moves) > 0, r.sumUp(ctx, tx, pending)
}

// queue adds the statements of a move that needs no answer, and reports false for any other.
func (m move) queue(statements *pgx.Batch) bool {
	id := m.job.BatchID
	switch m.kind {
	case open:
		statements.Queue(`UPDATE rms.night_job SET ready_datetime = now() WHERE batch_id = $1`, id)
		batch.QueueOpenGate(statements, id)
		if m.job.isWait() {
			batch.QueueStartWait(statements, id)
		}
	case block:
		batch.QueueBlock(statements, id)
	case unblock:
		batch.QueueUnblock(statements, id)
	default:
		return false
	}
	return true
}

func (m move) apply(ctx context.Context, tx pgx.Tx) (made bool, err error) {
	id, by := m.job.BatchID, batch.Actor{Who: schedulerName, Why: m.why}
	switch m.kind {
	case abort:
		return batch.Abort(ctx, tx, id, m.why)
	case complete:
		return true, batch.EndWait(ctx, tx, id, m.why)
	case giveWay:
		return true, batch.Apply(ctx, tx, id, batch.Skip, by)
	}
	_, err = tx.Exec(ctx, `UPDATE rms.night_job SET retries_left = retries_left - 1 WHERE batch_id = $1`, id)
	if err != nil {
		return false, err
	}
	return true, batch.Apply(ctx, tx, id, batch.Restart, by)
}

// sumUp sends the pending moves with the run's status and forecast, if those have changed, and announces what is news.
func (r *run) sumUp(ctx context.Context, tx pgx.Tx, pending *pgx.Batch) error {
	const worthStoring = 5 * time.Second
	was := r.Status
	status, why := r.verdict()
	forecast := r.forecast()
	newlyLate := r.isLate(forecast.end) && !r.AnnouncedLate && !r.SetAside
	newlySetAside := status == batch.Failed && !r.SetAside && r.mayBeSetAside()
	if status == was && why == r.Error && !newlyLate && !newlySetAside && slices.Equal(forecast.path, r.CriticalPath) &&
		r.ExpectedEnd != nil && forecast.end.Sub(*r.ExpectedEnd).Abs() < worthStoring {
		return tx.SendBatch(ctx, pending).Close()
	}
	r.Status, r.Error, r.ExpectedEnd, r.CriticalPath = status, why, &forecast.end, forecast.path
	pending.Queue(`
		UPDATE rms.night SET status = $2, error = nullif($3, ''), expected_end_datetime = $4, critical_path = $5,
		       announced_late = announced_late OR $6, set_aside = set_aside OR $7,
		       end_datetime = CASE WHEN $2 = 'completed' THEN clock_timestamp() END
		 WHERE night_id = $1`, r.ID, status, why, forecast.end, forecast.path, newlyLate, newlySetAside)
	err := tx.SendBatch(ctx, pending).Close()
	if err == nil && newlyLate {
		err = r.announce(ctx, tx, "late", fmt.Sprintf("is late: it is expected to end at %s, and its window ends at %s",
			forecast.end.UTC().Format(time.RFC3339), r.WindowEnd.UTC().Format(time.RFC3339)))
	}
	if err == nil && status != was && status != batch.Running {
		err = r.announce(ctx, tx, string(status), map[batch.Status]string{
			batch.Completed: "has completed", batch.Failed: "has stopped: " + why, batch.Held: "is held: " + why,
		}[status])
	}
	return err
}

func (r *run) isLate(end time.Time) bool { return r.WindowEnd != nil && end.After(*r.WindowEnd) }

// news is the data of a night's webhooks.
type news struct {
	NightID      int64        `json:"night_id,omitempty"`
	BusinessDate string       `json:"business_date"`
	Status       batch.Status `json:"status"`
	Error        string       `json:"error,omitempty"`
	WindowEnd    *time.Time   `json:"window_end_datetime,omitempty"`
	ExpectedEnd  *time.Time   `json:"expected_end_datetime,omitempty"`
}

// announce says nothing of intraday runs, which end many times a day. Their batches announce their own failures.
func (r *run) announce(ctx context.Context, tx pgx.Tx, event, predicate string) error {
	if r.Intraday != "" {
		return nil
	}
	date := r.Date.Format(time.DateOnly)
	return webhook.Announce(ctx, tx, "night."+event, fmt.Sprintf("Night %d, for %s, %s.", r.ID, date, predicate),
		news{r.ID, date, r.Status, r.Error, r.WindowEnd, r.ExpectedEnd})
}
