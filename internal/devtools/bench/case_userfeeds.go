package bench

import (
	"context"
	_ "embed"
	"fmt"
)

//go:embed sql/user_table.sql
var userTableSQL string

const (
	catchingLoop = `
		DO $$
		DECLARE r record;
		BEGIN
		    FOR r IN SELECT * FROM public.incoming LOOP
		        BEGIN
		            INSERT INTO public.purchase VALUES (r.id, r.customer_id, r.sku, r.bought_on, r.quantity, r.price);
		        EXCEPTION WHEN OTHERS THEN
		            INSERT INTO public.refused VALUES (r.id, SQLERRM);
		        END;
		    END LOOP;
		END $$`
	goodRowsOnly = `INSERT INTO public.purchase SELECT * FROM public.incoming WHERE id % 100 <> 0`
)

func promoteUserFeed(ctx context.Context, s *suite) ([]result, error) {
	rows := s.Lines / 2
	loop, plain := s.purchasesBySQL("A PL/pgSQL loop", catchingLoop, rows, rows/100), s.purchasesBySQL("INSERT of the good rows", goodRowsOnly, rows, 0)
	m, err := s.alternate(ctx, s.purchasesByFeed(rows), loop, plain)
	if err != nil {
		return nil, err
	}
	work := grouped(rows) + " rows into a user's table, 1% bad"
	return []result{faster(work, m[0], loop.name, m[1], 2), noSlower(work, m[0].elapsed, plain.name, m[2].elapsed, 1.5)}, nil
}

func (s *suite) purchasesByFeed(rows int) side {
	return side{"Backroom", func(ctx context.Context) (sample, error) {
		return s.onCopy(ctx, emptyTemplate, nil, func(srv *server) (sample, error) {
			if _, err := srv.db.Exec(ctx, userTableSQL); err != nil {
				return sample{}, err
			}
			if output, err := srv.command(ctx, "feed", "add", "public.purchase").CombinedOutput(); err != nil {
				return sample{}, fmt.Errorf("add the feed: %w: %s", err, output)
			}
			return s.timePurchases(ctx, srv.db, "rms.if_purchase", "rms.if_purchase", rows, rows/100, func() error { return srv.runBatch(ctx, "purchase_upload") })
		})
	}}
}

func (s *suite) purchasesBySQL(name, sql string, rows, refused int) side {
	return side{name, func(ctx context.Context) (m sample, err error) {
		err = s.cluster.borrow(ctx, emptyTemplate, baselineLayout, func(db *database) error {
			if _, err := db.Exec(ctx, userTableSQL); err != nil {
				return err
			}
			m, err = s.timePurchases(ctx, db, "public.incoming", "public.refused", rows, refused, func() error {
				_, err := db.Exec(ctx, sql)
				return err
			})
			return err
		})
		return m, err
	}}
}

func (s *suite) timePurchases(ctx context.Context, db *database, staging, rejections string, rows, refused int, promote func() error) (sample, error) {
	_, err := db.Exec(ctx, `INSERT INTO `+staging+` (id, customer_id, sku, bought_on, quantity, price) SELECT * FROM public.purchases($1)`, rows)
	if err == nil {
		_, err = db.Exec(ctx, `VACUUM ANALYZE public.customer, public.product`)
	}
	if err != nil {
		return sample{}, err
	}
	m, err := s.timed(ctx, rows, promote)
	if err != nil {
		return m, err
	}
	return m, db.expect(ctx, "purchases stored, bad ones stored, and rejections",
		`SELECT count(*), count(*) FILTER (WHERE id % 100 = 0), (SELECT count(*) FROM `+rejections+`) FROM public.purchase`, rows-rows/100, 0, refused)
}
