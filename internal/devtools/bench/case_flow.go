package bench

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	flowJobs  = 400
	gapTarget = 20 * time.Millisecond
)

// lanes is a flow of programs with nothing to do, in so many lanes side by side, which meet after every tenth job.
// Each lane has its own program, or its jobs would also queue behind those of the others.
func lanes(count int) string {
	programs := []string{"saposupld", "store_upload", "supplier_upload", "inv_adj_post"}
	var yaml strings.Builder
	yaml.WriteString("jobs:\n")
	for job := range flowJobs {
		var after []string
		step, lane := job/count, job%count
		for other := range count {
			if step > 0 && (other == lane || step%10 == 0) {
				after = append(after, fmt.Sprint("j", (step-1)*count+other))
			}
		}
		fmt.Fprintf(&yaml, "- {name: j%d, program: %s, after: [%s]}\n", job, programs[lane], strings.Join(after, ", "))
	}
	return yaml.String()
}

func flowGaps(ctx context.Context, s *suite) (results []result, err error) {
	for _, count := range []int{1, 4} {
		var toBatch, toThread []time.Duration
		m, err := s.onCopy(ctx, emptyTemplate, nil, func(srv *server) (m sample, err error) {
			if err := srv.call(ctx, srv.admin, http.MethodPut, apiRoot+"flow/", strings.NewReader(lanes(count)), nil); err != nil {
				return m, err
			}
			m, err = s.timed(ctx, flowJobs, func() error {
				return srv.call(ctx, srv.admin, http.MethodPost, apiRoot+"nights/?wait=true", strings.NewReader("{}"), nil)
			})
			if err == nil {
				toBatch, toThread, err = srv.db.gaps(ctx, flowJobs-count)
			}
			return m, err
		})
		if err != nil {
			return nil, err
		}
		m.p99 = p99(toBatch)
		r := within(fmt.Sprintf("From a job's end to its successor's start, %d programs, %d at a time, median", flowJobs, count), median(toBatch), gapTarget).with(m)
		r.baseline = fmt.Sprintf("to its first thread: %s; the night: %s", duration(median(toThread)), duration(m.elapsed))
		results = append(results, r)
	}
	return results, nil
}

// gaps returns, for each job that follows others, the time from the last of their ends to its start, and to that of its first thread.
func (db *database) gaps(ctx context.Context, want int) (toBatch, toThread []time.Duration, err error) {
	rows, _ := db.Query(ctx, `
		SELECT b.start_datetime - ended, (SELECT min(start_datetime) FROM rms.restart_control t WHERE t.batch_id = b.batch_id) - ended
		  FROM rms.batch b JOIN rms.night_job j USING (batch_id),
		       LATERAL (SELECT max(end_datetime) AS ended FROM rms.batch WHERE batch_id = ANY(j.after)) before
		 WHERE b.status = 'completed' AND b.start_datetime >= ended`)
	var batch, thread time.Duration
	_, err = pgx.ForEachRow(rows, []any{&batch, &thread}, func() error {
		toBatch, toThread = append(toBatch, batch), append(toThread, thread)
		return nil
	})
	if err == nil && len(toBatch) != want {
		err = fmt.Errorf("%d jobs completed after their predecessors, and not %d", len(toBatch), want)
	}
	return toBatch, toThread, err
}
