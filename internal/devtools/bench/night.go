package bench

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"backroom/internal/devtools/workload"
	"backroom/internal/platform/tally"
)

// A job is a night's run of one program.
type job struct {
	name string
	sample
}

// sourced is an installation with suppliers and replenishment, before its first night.
func sourced(r *retailer) *preparation {
	return &preparation{name: "suppliers", fill: func(ctx context.Context, srv *server) error {
		if err := srv.deliver(ctx, r.Sourcing()...); err != nil {
			return err
		}
		if err := srv.runBatch(ctx, "supplier_upload"); err != nil {
			return err
		}
		return srv.runBatch(ctx, "item_loc_upload")
	}}
}

// trading is what each day brings.
type trading struct{ sales, warehouseLines int }

func busyDays(sales int) trading { return trading{sales, sales / 10} }

// runNights stages a day and runs its night, so many times, and returns the last.
// The night's own reconcile checks the books.
func (s *suite) runNights(ctx context.Context, srv *server, r *retailer, t trading, count int) (m sample, err error) {
	var days []workload.Day
	for range count {
		day, err := srv.today(ctx, t.sales)
		if err != nil {
			return m, err
		}
		if err := srv.stageDay(ctx, r.Sales(day), r.Warehouse(day.Date, t.warehouseLines)); err != nil {
			return m, err
		}
		if m, err = s.timeNight(ctx, srv, t.sales); err != nil {
			return m, err
		}
		days = append(days, day)
	}
	return m, srv.db.checkNights(ctx, r, days)
}

// today is a typical day on the business date.
func (srv *server) today(ctx context.Context, sales int) (workload.Day, error) {
	day := workload.TypicalDay(sales)
	err := srv.db.QueryRow(ctx, `SELECT vdate FROM rms.period`).Scan(&day.Date)
	return day, err
}

func (srv *server) stageDay(ctx context.Context, sales iter.Seq[workload.Sale], others []workload.Delivery) error {
	if err := srv.post(ctx, srv.feeder, "if_tran_data", workload.JSONArrays(sales, bulkRows)); err != nil {
		return err
	}
	return srv.deliver(ctx, others...)
}

// checkNights confirms that the latest days were posted. A correction of a sale has no units.
func (db *database) checkNights(ctx context.Context, r *retailer, days []workload.Day) error {
	want := r.Expected(days...)
	return db.expect(ctx, "promoted sales, their units, and rows left in other feeds", `
		SELECT count(*), sum(units),
		       (SELECT coalesce(sum(waiting_count), 0) + coalesce(sum(rejected_count), 0)
		          FROM `+tally.Totals+` t WHERE staging_table <> 'if_tran_data')
		  FROM rms.tran_data
		 WHERE tran_code = 1 AND units <> 0 AND tran_date >= '`+days[0].Date.Format(time.DateOnly)+`'`,
		want.Promoted, want.Units, 0)
}

// timeNight measures a night on a quiet cluster.
func (s *suite) timeNight(ctx context.Context, srv *server, sales int) (sample, error) {
	var jobs []job
	m, err := s.timed(ctx, sales, func() (err error) {
		jobs, err = srv.runNight(ctx)
		return err
	})
	m.jobs = jobs
	return m, err
}

// runNight runs the built-in flow.
func (srv *server) runNight(ctx context.Context) (jobs []job, err error) {
	var night struct {
		Status  string `json:"status"`
		Error   string `json:"error"`
		Batches []struct {
			Job      string    `json:"job"`
			Promoted int       `json:"rows_promoted"`
			Rejected int       `json:"rows_rejected"`
			Start    time.Time `json:"start_datetime"`
			End      time.Time `json:"end_datetime"`
		} `json:"batches"`
	}
	var body string // a date far past today takes force, which an earlier binary may not know
	err = srv.db.QueryRow(ctx,
		`SELECT CASE WHEN vdate > (now() AT TIME ZONE 'UTC')::date + 1
		             THEN '{"force":true}' ELSE '{}' END FROM rms.period`).Scan(&body)
	if err != nil {
		return nil, err
	}
	err = srv.call(ctx, srv.admin, http.MethodPost, apiRoot+"nights/?wait=true", strings.NewReader(body), &night)
	if err == nil && night.Status != "completed" {
		err = fmt.Errorf("the night is %s: %s", night.Status, night.Error)
	}
	for _, b := range night.Batches {
		jobs = append(jobs, job{b.Job, sample{rows: b.Promoted + b.Rejected, elapsed: b.End.Sub(b.Start)}})
	}
	return jobs, err
}

// deliver sends one request at a time: of two counts that arrive together, one may be rejected as superseded.
func (srv *server) deliver(ctx context.Context, deliveries ...workload.Delivery) error {
	for _, d := range deliveries {
		for body := range workload.JSONArrays(d.Lines, bulkRows) {
			if err := srv.post(ctx, srv.admin, d.Table, slices.Values([][]byte{body})); err != nil {
				return err
			}
		}
	}
	return nil
}

// job finds a night's job by name. It is zero if the night had none.
func (m sample) job(name string) sample {
	for _, j := range m.jobs {
		if j.name == name {
			return j.sample
		}
	}
	return sample{}
}
