package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"backroom/internal/devtools/workload"
)

// How rows are sent when the request size is not what a case is about.
const (
	bulkRows    = 20_000
	bulkSenders = 2
)

// A preparation takes an installation from its master data to where a case starts.
type preparation struct {
	name  string
	after *preparation // nil for the master data
	fill  func(context.Context, *server) error
}

// onBackroom measures a new server, on a fresh database with r's master data.
func (s *suite) onBackroom(ctx context.Context, r *retailer, flags []string, measure serverFunc) (sample, error) {
	return s.onPrepared(ctx, r, nil, flags, measure)
}

type serverFunc func(*server) (sample, error)

// onPrepared is onBackroom, once p has been done.
func (s *suite) onPrepared(
	ctx context.Context, r *retailer, p *preparation, flags []string, measure serverFunc,
) (sample, error) {
	in, err := s.installation(ctx, r, p)
	if err != nil {
		return sample{}, err
	}
	return s.onCopy(ctx, in.template, flags, func(srv *server) (sample, error) {
		srv.feeder = in.feeder
		return measure(srv)
	})
}

// installation builds a template on first use.
func (s *suite) installation(ctx context.Context, r *retailer, p *preparation) (in installation, err error) {
	key := installationKey{s.Binary, "master data"}
	if p != nil {
		key.preparation = p.name
	}
	if in, built := r.installations[key]; built {
		return in, nil
	}
	in.template = emptyTemplate
	if p != nil {
		if in, err = s.installation(ctx, r, p.after); err != nil {
			return in, err
		}
	}
	s.logf("preparing Backroom with %s item-locations: %s", grouped(r.ItemLocCount()), key.preparation)
	in.template, err = s.cluster.build(ctx, in.template, backroomLayout, func(db *database) error {
		err := s.serve(ctx, db, nil, func(srv *server) (err error) {
			if p != nil {
				srv.feeder = in.feeder
				return p.fill(ctx, srv)
			}
			if in.feeder, err = srv.createFeeder(ctx); err != nil {
				return err
			}
			return srv.install(ctx, r)
		})
		if err != nil {
			return err
		}
		return db.vacuumLargeTables(ctx)
	})
	r.installations[key] = in
	return in, err
}

// onCopy measures a new server, on a copy of template.
func (s *suite) onCopy(ctx context.Context, template string, flags []string, measure serverFunc) (m sample, err error) {
	err = s.cluster.borrow(ctx, template, backroomLayout, func(db *database) error {
		return s.serve(ctx, db, flags, func(srv *server) error {
			m, err = measure(srv)
			m.peak = srv.peakMemory()
			return err
		})
	})
	return m, err
}

// install loads r's master data.
func (srv *server) install(ctx context.Context, r *retailer) error {
	if err := srv.uploadStoresAndItems(ctx, r); err != nil {
		return err
	}
	if err := upload(ctx, srv, "if_item_loc", "item_loc_upload", r.ItemLocs()); err != nil {
		return err
	}
	if err := srv.db.awaitJournalIndex(ctx); err != nil {
		return err
	}
	return srv.db.checkPromoted(ctx, r)
}

// awaitJournalIndex waits until all but the newest rows of tran_data are indexed, in a release that does that.
func (db *database) awaitJournalIndex(ctx context.Context) error {
	var indexes bool
	err := db.QueryRow(ctx, `SELECT to_regproc('backroom.tran_pieces') IS NOT NULL`).Scan(&indexes)
	if err != nil || !indexes {
		return err
	}
	return poll(ctx, 100*time.Millisecond, 10*time.Minute, "tran_data to be indexed", func() (done bool, err error) {
		err = db.QueryRow(ctx, `SELECT count(*) = 1 FROM backroom.tran_pieces() WHERE NOT indexed`).Scan(&done)
		return done, err
	})
}

// vacuumLargeTables does what autovacuum would have done soon after a load. It
// cannot in a copy of the database, which starts with no activity counts.
func (db *database) vacuumLargeTables(ctx context.Context) error {
	rows, _ := db.Query(ctx, `SELECT oid::regclass::text FROM pg_class
		WHERE relkind = 'r' AND relnamespace <> 'pg_catalog'::regnamespace AND pg_relation_size(oid) > 1e5`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(tables) == 0 {
		return err
	}
	_, err = db.Exec(ctx, "VACUUM ANALYZE "+strings.Join(tables, ", "))
	return err
}

func (srv *server) uploadStoresAndItems(ctx context.Context, r *retailer) error {
	if err := upload(ctx, srv, "if_store", "store_upload", r.Stores()); err != nil {
		return err
	}
	return upload(ctx, srv, "if_item", "item_upload", r.Items())
}

func upload[R workload.Row](ctx context.Context, srv *server, table, program string, rows iter.Seq[R]) error {
	if err := srv.post(ctx, srv.admin, table, workload.JSONArrays(rows, bulkRows)); err != nil {
		return err
	}
	return srv.runBatch(ctx, program)
}

func (srv *server) postSales(ctx context.Context, r *retailer, day workload.Day) error {
	return srv.post(ctx, srv.feeder, "if_tran_data", workload.JSONArrays(r.Sales(day), bulkRows))
}

// post sends bodies as they are made, so that it can stage more than fits in memory.
func (srv *server) post(ctx context.Context, as credentials, table string, bodies iter.Seq[[]byte]) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(bulkSenders)
	for body := range bodies {
		group.Go(func() error {
			return srv.call(ctx, as, http.MethodPost, tablePath(table), bytes.NewReader(body), nil)
		})
		if ctx.Err() != nil {
			break
		}
	}
	return group.Wait()
}

// runBatch runs a program with the default threads, and waits for it.
func (srv *server) runBatch(ctx context.Context, program string) error {
	var reply json.RawMessage
	body := strings.NewReader(`{"program":"` + program + `"}`)
	if err := srv.call(ctx, srv.admin, http.MethodPost, apiRoot+"batches/?wait=true", body, &reply); err != nil {
		return err
	}
	var batch struct {
		Status string `json:"status"`
	}
	if err := json.Unmarshal(reply, &batch); err != nil || batch.Status != "completed" {
		return fmt.Errorf("%s did not complete: %s", program, reply)
	}
	return nil
}

func (srv *server) promoteSales(ctx context.Context) error { return srv.runBatch(ctx, "saposupld") }

// timePromotion measures the promotion of a day that is staged already.
func (s *suite) timePromotion(ctx context.Context, srv *server, day workload.Day) (sample, error) {
	return s.timed(ctx, day.Lines, func() error { return srv.promoteSales(ctx) })
}

// runDay posts a day, and measures its promotion.
func (s *suite) runDay(ctx context.Context, srv *server, r *retailer, day workload.Day) (sample, error) {
	if err := srv.postSales(ctx, r, day); err != nil {
		return sample{}, err
	}
	return s.timePromotion(ctx, srv, day)
}

func dayAfter(day workload.Day, lines int) workload.Day {
	day.Date, day.Lines = day.Date.AddDate(0, 0, 1), lines
	return day
}
