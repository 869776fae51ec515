package retail_test

import (
	"testing"

	"backroom/internal/fronts/server/servertest"
)

// These feeds spare PostgreSQL the check of each row's foreign key when a chunk is large.
var feedsOfItemLocs = []struct{ program, table, stage string }{
	{"order_upload", "ordloc", `INSERT INTO if_order (order_no, supplier, loc, item, qty_ordered, unit_cost)
		SELECT n, 7, 1, n, 1, 1 FROM generate_series(1, 1000) n`},
	{"price_upload", "price_change", `INSERT INTO if_price_change (loc, item, change_type, unit_retail, effective_date)
		SELECT 1, n, 'REGULAR', 1, current_date FROM generate_series(1, 1000) n`},
	{"stock_count_post", "stock_count", `INSERT INTO if_stock_count (loc, item, count_date, quantity)
		SELECT 1, n, (SELECT vdate FROM period), 1 FROM generate_series(1, 1000) n`},
}

const derange = `DELETE FROM item_loc_soh WHERE item = '1000'; DELETE FROM item_loc WHERE item = '1000'`

func shopOfAThousandItems(t *testing.T) *servertest.Server {
	t.Parallel()
	s := servertest.Start(t)
	s.OpenShop()
	s.Promote("if_supplier", "supplier_upload", `{"supplier":7,"sup_name":"Seven","currency_code":"USD"}`)
	s.Exec(`INSERT INTO item_master (item, item_desc, dept) SELECT n, 'x', 1 FROM generate_series(1, 1000) n`)
	s.Exec(`INSERT INTO if_item_loc (loc, item, unit_retail) SELECT 1, n, 1 FROM generate_series(1, 1000) n`)
	s.Run("item_loc_upload", 1).Has("rows_promoted", "1000")
	return s
}

// startOneThread returns the query for the batch's outcome.
func startOneThread(s *servertest.Server, program string) string {
	id := s.Post("batches/", `{"program":"`+program+`","threads":1}`).At("batch_id")
	return `SELECT status, rows_promoted, rows_rejected FROM batch_totals WHERE batch_id = ` + id
}

func TestALargeChunkRejectsAnItemThatIsBeingDeranged(t *testing.T) {
	for _, f := range feedsOfItemLocs {
		t.Run(f.program, func(t *testing.T) {
			s := shopOfAThousandItems(t)
			s.Exec(f.stage)
			deleting := s.Begin(derange)
			outcome := startOneThread(s, f.program)
			s.AwaitLockWait(1)
			if err := deleting.Commit(t.Context()); err != nil {
				t.Fatal(err)
			}
			s.Await(outcome, "completed|999|1")
			s.Expect(`SELECT count(*), count(l.item) FROM `+f.table+` LEFT JOIN item_loc l USING (loc, item)`, "999|999")
		})
	}
}

func TestALargeChunkKeepsItsItemsRangedUntilItCommits(t *testing.T) {
	for _, f := range feedsOfItemLocs {
		t.Run(f.program, func(t *testing.T) {
			s := shopOfAThousandItems(t)
			s.Exec(f.stage)
			pause := s.Begin(`LOCK ` + f.table + ` IN SHARE MODE`) // between judging the rows and writing them
			outcome := startOneThread(s, f.program)
			s.AwaitLockWait(1)
			deleted := make(chan error, 1)
			go func() {
				_, err := s.Pool.Exec(t.Context(), derange)
				deleted <- err
			}()
			s.Await(`SELECT count(*) FROM pg_stat_activity
				WHERE datname = current_database() AND wait_event_type = 'Lock'`, "2")
			_ = pause.Rollback(t.Context())
			s.Await(outcome, "completed|1000|0")
			if <-deleted == nil {
				t.Errorf("an item-location was deleted from under %s", f.table)
			}
		})
	}
}

func TestALargeChunkFiresASitesOwnTrigger(t *testing.T) {
	for _, f := range feedsOfItemLocs {
		t.Run(f.program, func(t *testing.T) {
			s := shopOfAThousandItems(t)
			s.Exec(`CREATE TABLE public.seen (item text);
				CREATE FUNCTION public.see() RETURNS trigger LANGUAGE plpgsql
				    AS 'BEGIN INSERT INTO public.seen VALUES (NEW.item); RETURN NULL; END';
				CREATE TRIGGER see AFTER INSERT ON ` + f.table + ` FOR EACH ROW EXECUTE FUNCTION public.see()`)
			s.Exec(f.stage)
			s.Run(f.program, 1).Has("rows_promoted", "1000")
			s.Expect(`SELECT count(*) FROM public.seen`, "1000")
		})
	}
}

func TestALargeChunkLeavesOnTheKeysThatASitesTriggerReliesOn(t *testing.T) {
	f, s := feedsOfItemLocs[0], shopOfAThousandItems(t)
	s.Exec(`CREATE TABLE public.known (item text PRIMARY KEY);
		CREATE TABLE public.seen (item text REFERENCES public.known);
		CREATE FUNCTION public.see() RETURNS trigger LANGUAGE plpgsql
		    AS 'BEGIN INSERT INTO public.seen VALUES (NEW.item); RETURN NULL; END';
		CREATE TRIGGER see AFTER INSERT ON ordloc FOR EACH ROW EXECUTE FUNCTION public.see();
		ALTER TABLE ordloc ENABLE ALWAYS TRIGGER see`)
	s.Exec(f.stage)
	s.Fails(`{"program":"order_upload","threads":1}`, "seen_item_fkey")
}

func TestALargeChunkMakesAnOrderAgainIfItWasDeletedMeanwhile(t *testing.T) {
	s := shopOfAThousandItems(t)
	s.Promote("if_order", "order_upload",
		`{"order_no":1,"supplier":7,"loc":1,"item":"A","qty_ordered":1,"unit_cost":1}`).Has("rows_promoted", "1")
	s.Exec(feedsOfItemLocs[0].stage)
	deleting := s.Begin(`DELETE FROM ordloc; DELETE FROM ordhead`)
	outcome := startOneThread(s, "order_upload")
	s.AwaitLockWait(1)
	if err := deleting.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.Await(outcome, "completed|1000|0")
	s.Expect(`SELECT count(*), count(h.order_no) FROM ordloc LEFT JOIN ordhead h USING (order_no)`, "1000|1000")
}
