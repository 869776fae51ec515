package bench

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/devtools/workload"
)

var (
	//go:embed sql/schema.sql
	schemaSQL string
	//go:embed sql/ranging.sql
	rangingSQL string
	//go:embed sql/json_insert.sql
	jsonInsertSQL string
	//go:embed sql/tuned.sql
	tunedSQL string
)

// onBaseline measures in a fresh copy of the hand-written schema, with r's master data.
func (s *suite) onBaseline(ctx context.Context, r *retailer, measure func(*database) (sample, error)) (m sample, err error) {
	if r.baselineTemplate == "" {
		s.logf("loading %s item-locations for the baselines", grouped(r.ItemLocCount()))
		r.baselineTemplate, err = s.cluster.build(ctx, emptyTemplate, baselineLayout, func(db *database) error {
			if err := createBaseline(ctx, db, r); err != nil {
				return err
			}
			if err := rangeBaseline(ctx, db, workload.CSV(r.ItemLocs())); err != nil {
				return err
			}
			_, err := db.Exec(ctx, "VACUUM ANALYZE store, item_master, item_loc, item_loc_soh")
			return err
		})
		if err != nil {
			return m, err
		}
	}
	err = s.cluster.borrow(ctx, r.baselineTemplate, baselineLayout, func(db *database) error {
		m, err = measure(db)
		return err
	})
	return m, err
}

// createBaseline makes the tables, and loads the stores and items.
func createBaseline(ctx context.Context, db *database, r *retailer) error {
	if _, err := db.Exec(ctx, schemaSQL); err != nil {
		return err
	}
	if err := db.copyCSV(ctx, "store", workload.StoreColumns, workload.CSV(r.Stores())); err != nil {
		return err
	}
	return db.copyCSV(ctx, "item_master", workload.ItemColumns, workload.CSV(r.Items()))
}

func rangeBaseline(ctx context.Context, db *database, itemLocs io.ReadCloser) error {
	if err := db.copyCSV(ctx, "ranging", workload.ItemLocColumns, itemLocs); err != nil {
		return err
	}
	_, err := db.Exec(ctx, rangingSQL)
	return err
}

// copySales stages a day by plain COPY, on either side.
func (db *database) copySales(ctx context.Context, r *retailer, day workload.Day) error {
	return db.copyCSV(ctx, db.table("if_tran_data"), workload.SaleColumns, workload.CSV(r.Sales(day)))
}

func promoteTuned(ctx context.Context, db *database) error {
	if _, err := db.Exec(ctx, "ANALYZE if_tran_data"); err != nil {
		return err
	}
	threads := runtime.GOMAXPROCS(0)
	conns, err := db.connectMany(ctx, threads)
	if err != nil {
		return err
	}
	defer disconnectAll(conns)
	_, err = drive(ctx, threads, 0, threads, func(ctx context.Context, sender, thread int) error {
		variables := strings.NewReplacer(":threads", strconv.Itoa(threads), ":thread", strconv.Itoa(thread))
		_, err := conns[sender].Exec(ctx, variables.Replace(tunedSQL))
		return err
	})
	return err
}

// jsonInsertSide runs the JSON INSERT once a request, with the senders sharing a pool of connections.
func (s *suite) jsonInsertSide(t traffic, connections int) side {
	return side{fmt.Sprintf("JSON INSERT on %d connections", connections), func(ctx context.Context) (sample, error) {
		return s.onBaseline(ctx, s.cornerShop(), func(db *database) (sample, error) {
			conns, err := db.connectMany(ctx, connections)
			if err != nil {
				return sample{}, err
			}
			defer disconnectAll(conns)
			pool := make(chan *pgx.Conn, len(conns))
			for _, conn := range conns {
				if _, err := conn.Prepare(ctx, "insert", jsonInsertSQL); err != nil {
					return sample{}, err
				}
				pool <- conn
			}
			return s.measureTraffic(ctx, db, t, func(_ context.Context, _, i int) error {
				conn := <-pool
				defer func() { pool <- conn }()
				// Watching a context would cost the baseline time on every
				// request, and drive stops between requests anyway.
				_, err := conn.PgConn().ExecPrepared(context.Background(), "insert", t.arrays[i:i+1], nil, nil).Close()
				return err
			})
		})
	}}
}
