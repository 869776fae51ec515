package purge_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"backroom/internal/fronts/server"
	. "backroom/internal/fronts/server/servertest"
)

func TestRetentionSparesWhatIsUnresolved(t *testing.T) {
	t.Parallel()
	s := Start(t, func(s *server.Settings) { s.Batch.ChunkRows = 10 })
	s.OpenShop()
	post := func(key string, rows ...string) string {
		return s.Post("if_tran_data/", Array(rows...), "Idempotency-Key", key).Is(201).At("load_id")
	}
	done := post("done", Sale(`"tran_data_id":1`), Sale(`"item":"GONE"`))
	rejected := post("rejected", Sale(`"item":"NONE"`, `"tran_data_id":2`), Sale(`"item":"GONE"`))
	unreadable := post("unreadable", Sale(), Sale(`"quantity":"x"`))
	s.RunAll("saposupld", "fdl_inv_extract", "fdl_inv_extract")
	waiting := post("waiting", Sale())
	s.Exec(`DELETE FROM if_tran_data WHERE item = 'GONE';
		INSERT INTO audit (actor, action, subject) SELECT 'a', 'b', 'c' FROM generate_series(1, 500)`)
	s.Run("purge", 4).Has("rows_promoted", "0")

	for table, column := range map[string]string{
		"load": "create_datetime", "backroom.request_key": "create_datetime", "backroom.supplied_id": "create_datetime", "audit": "create_datetime",
		"archived_row": "archive_datetime", "batch": "end_datetime", "backroom.extract": "publish_datetime",
	} {
		s.Exec(fmt.Sprintf(`UPDATE %s SET %s = %[2]s - interval '500 days'`, table, column))
	}
	s.SetOptions(`{"keep_keys_days":null}`) // which keeps what keys are answered from
	s.Run("purge", 1)
	s.Get("loads/" + done).Is(200)

	s.SetOptions(`{"keep_keys_days":30}`)
	s.Run("purge", 1)
	s.Get("loads/").Has("items.*.load_id", rejected+","+unreadable+","+waiting,
		"items.*.rows_rejected", "1,1,0", "items.*.rows_discarded", "1,0,0", "items.*.rows_promoted", "0,1,0", "items.*.rows_waiting", "0,0,1")
	s.Expect(`SELECT (SELECT count(*) FROM backroom.request_key), (SELECT string_agg(row_id::text, ',') FROM backroom.supplied_id), (SELECT count(*) FROM archived_row),
		(SELECT string_agg(DISTINCT program_name, ',') FROM restart_control), (SELECT count(*) FROM extracts), (SELECT count(*) FROM tran_data), (SELECT count(*) FROM audit WHERE actor = 'a')`,
		"0|2|1|purge|1|14|500")
	s.Run("fdl_inv_extract", 1).Has("rows_promoted", "0")
	s.Run("reconcile", 1)

	s.SetOptions(`{"keep_audit_days":400}`)
	s.Run("purge", 1)
	s.Expect(`SELECT DISTINCT action FROM audit`, "options.change")
	s.Run("purge", 1).Has("rows_promoted", "0")
}

func TestANightGoesWholeAndOnlyOnceItIsOver(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.Post("nights/?wait=true", "").Has("status", "completed")
	s.Exec(`ALTER TABLE backroom.extract ADD CONSTRAINT broken CHECK (false) NOT VALID`)
	failed := s.Post("nights/?wait=true", "").Has("status", "failed").At("night_id")
	jobs := s.Query(`SELECT night_id, count(*) FROM batch WHERE night_id = ` + failed + ` GROUP BY 1`)
	s.Exec(`UPDATE batch SET end_datetime = end_datetime - interval '500 days';
		UPDATE night SET start_datetime = start_datetime - interval '500 days', end_datetime = end_datetime - interval '500 days'`)
	s.Run("purge", 1)
	s.Expect(`SELECT night_id, count(batch_id) FROM night LEFT JOIN batch USING (night_id) GROUP BY 1`, jobs)
}

func TestOldMonthsBecomeOpeningBalancesAndGiveTheirRoomBack(t *testing.T) {
	t.Parallel()
	s := Start(t, func(s *server.Settings) { s.Batch.LockTimeout = 200 * time.Millisecond })
	const lines = 6000
	begin := func(date string) {
		s.SetVdate(date)
		s.RunAll("fiscal_date_update")
	}
	sell := func(date string, lines int) {
		s.Exec(`INSERT INTO if_tran_data (store, tran_date, item, quantity, unit_retail)
			SELECT 1 + n % 2, $1::date, 'A', 1, 5 FROM generate_series(1, $2::int) n`, date, lines)
		s.RunAll("saposupld", "stock_ledger_post")
	}
	s.SetOptions(`{"calendar":"month"}`)
	begin("2026-01-15")
	s.OpenShop()
	s.Promote("if_receipt", "wac_calc", `{"loc":1,"item":"A","tran_date":"2026-01-15","quantity":7,"unit_cost":3.3333,"receipt_no":"R","line_no":1}`)
	sell("2026-01-15", lines)
	begin("2026-02-15")
	sell("2026-02-15", lines)
	begin("2026-02-28")
	sell("2026-03-01", 10)                             // from a store that is already in March
	s.Exec(`SELECT setval('tran_ids', 2000000000000)`) // as in a backup that ran while March began
	s.Promote("if_tran_data", "saposupld", Sale(`"tran_date":"2026-02-28"`, `"item":"B"`))
	s.Run("stock_ledger_post", 1).Has("rows_promoted", "1")
	begin("2026-03-15")
	sell("2026-03-15", lines)
	sell("2026-02-10", 10) // late
	backup := s.Begin(`LOCK tran_data IN ACCESS SHARE MODE; SELECT last_value FROM pg_sequences`)
	begin("2026-04-15")
	sell("2026-04-15", lines)

	// Ids jump from one partition to the next, and pages follow them both ways.
	for _, order := range []string{"ASC", "DESC"} {
		var ids []string
		for next := "tran_data/?cursor=start&limit=5000&fields=tran_id&q=" + url.QueryEscape(`{"$orderby":{"tran_id":"`+order+`"}}`); next != ""; {
			page := s.Get(next).Is(200)
			ids, next = append(ids, page.At("items.*.tran_id")), page.Link("next")
		}
		if strings.Join(ids, ",") != s.Query(`SELECT string_agg(tran_id::text, ',' ORDER BY tran_id `+order+`) FROM tran_data`) {
			t.Errorf("the pages, %s, are not the table", order)
		}
	}

	const size = `SELECT sum(pg_relation_size(relid)) FROM pg_partition_tree('tran_data')`
	const books = `SELECT (SELECT sum(closing_cost + closing_retail) FROM month_data), (SELECT sum(stock_on_hand * av_cost) FROM item_loc_soh)`
	sizeBefore, booksBefore := s.Query(size), s.Query(books)
	s.Run("purge", 1).Has("rows_promoted", "0") // for ever, by default
	s.SetOptions(`{"keep_tran_months":1}`)
	s.Run("purge", 1).Has("rows_promoted", "0") // reconcile has not seen them
	s.RunAll("reconcile")
	if log := s.Get("batches/" + s.Run("purge", 1).At("batch_id") + "/log").Body; !strings.Contains(log, "a backup is reading it") {
		t.Errorf("the log is %s", log)
	}
	if err := backup.Rollback(t.Context()); err != nil {
		t.Fatal(err)
	}

	s.Exec(`ALTER TABLE period ADD CONSTRAINT broken CHECK (history_from IS NULL)`)
	id := s.Fails(`{"program":"purge"}`, "broken")
	s.Expect(`SELECT count(*) FROM tran_data WHERE tran_id < 0`, "0")
	s.Exec(`ALTER TABLE period DROP CONSTRAINT broken`)
	s.Restart(id).Has("rows_promoted", fmt.Sprint(12+1+2*lines+1+10))
	s.Expect(`SELECT history_from FROM period`, "2026-03-01")
	s.Expect(`SELECT tran_code, tran_date, count(*) FROM tran_data GROUP BY 1, 2 ORDER BY 2`, "0|2026-02-28|12; 1|2026-03-01|10; 1|2026-03-15|6000; 1|2026-04-15|6000")
	// With no vacuum, January's partition is gone and February's is one page.
	s.Expect(`SELECT to_regclass('backroom.tran_data_0'), pg_relation_size('backroom.tran_data_1'), (`+size+`) < 0.7 * `+sizeBefore, "|8192|t")
	s.Get(Q("tran_data/", `{"location":2,"item":"A"}`)+"&limit=1").Has("items.0.tran_code", "0", "items.0.units", fmt.Sprint(100-lines-5))

	s.RunAll("stock_ledger_post", "reconcile")
	s.Post("batches/?wait=true", `{"program":"reconcile","full":true}`).Has("status", "completed")
	s.Expect(books, booksBefore)
	s.ExpectRebuildToChangeNothing()
	s.Promote("if_tran_data", "saposupld", Array(Sale(`"tran_date":"2026-02-28"`), Sale(`"tran_date":"2026-03-01"`))).Has("rows_promoted", "1")
	s.Get("rejections/").Has("items.*.error_code", "TOO_OLD")

	// The next month's balances take in these.
	begin("2026-05-15")
	s.RunAll("stock_ledger_post", "reconcile", "purge")
	s.Expect(`SELECT tran_code, tran_date, count(*) FROM tran_data GROUP BY 1, 2 ORDER BY 2`, "0|2026-03-31|12; 1|2026-04-15|6000")
	s.Expect(`SELECT count(*) FROM backroom.posted_receipt`, "0")
	s.ExpectRebuildToChangeNothing()
	s.Post("batches/?wait=true", `{"program":"reconcile","full":true}`).Has("status", "completed")
}

func TestAnOldFileIsKnownAfterItsLoadHasGone(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.OpenShop()
	file := strings.Repeat(Sale()+"\n", 100)
	load := s.Post("if_tran_data/", file).Is(201).At("load_id")
	s.Exec(`UPDATE load SET create_datetime = create_datetime - interval '500 days'`)
	s.RunAll("saposupld", "purge")
	s.Get("loads/" + load).Is(404)
	s.Post("if_tran_data/", file).Is(409).Says("repeats load " + load)
}

// purgeThroughFebruary takes a shop that opened in January on to April.
func purgeThroughFebruary(s *Server) {
	s.SetOptions(`{"calendar":"month","keep_tran_months":1}`)
	s.SetVdate("2026-04-15")
	s.RunAll("stock_ledger_post", "fiscal_date_update", "reconcile", "purge", "purge")
	s.Expect(`SELECT history_from FROM period`, "2026-03-01")
	s.Post("batches/?wait=true", `{"program":"reconcile","full":true}`).Has("status", "completed")
}

func TestAnOldPriceThatIsSentAgainStaysSuperseded(t *testing.T) {
	t.Parallel()
	s := Start(t)
	reprice := func(price int, date string) {
		s.Promote("if_price_change", "price_upload", fmt.Sprintf(`{"loc":1,"item":"A","change_type":"REGULAR","unit_retail":%d,"effective_date":%q}`, price, date))
		s.RunAll("price_change_execute")
	}
	s.SetVdate("2026-01-15")
	s.OpenShop()
	reprice(6, "2026-01-10")
	reprice(7, "2026-01-15")
	purgeThroughFebruary(s)
	reprice(6, "2026-01-10")
	s.Get("item_loc/1,A").Has("unit_retail", "7")
	s.Expect(`SELECT unit_retail, status FROM price_change ORDER BY change_id`, "7|executed; 6|superseded")

	// Until history_from moves again, these tables are not read.
	s.Run("purge", 1).Has("rows_promoted", "0")
}

func TestABalanceTooLargeForOneRowTakesSeveral(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.SetVdate("2026-01-15")
	s.OpenShop()
	s.SetVdate("2026-03-15")
	const mistake = `{"loc":1,"item":"A","reason":"X","tran_date":"2026-01-15","quantity":77777777.7777}
		{"loc":1,"item":"A","reason":"X","tran_date":"2026-03-15","quantity":-77777777.7777}`
	s.Promote("if_inv_adj", "inv_adj_post", strings.Repeat(mistake, 3)).Has("rows_promoted", "6")
	purgeThroughFebruary(s)
	s.Expect(`SELECT count(*), sum(units) FROM tran_data WHERE tran_code = 0 AND location = 1 AND item = 'A'`, "3|233333433.3331")
}

func TestASweepMissesNoRowThatVacuumFullMoves(t *testing.T) {
	t.Parallel()
	s := Start(t, func(s *server.Settings) { s.Batch.ChunkRows, s.Batch.LockTimeout = 10, time.Minute })
	s.SetOptions(`{"keep_audit_days":400}`)
	s.Exec(`INSERT INTO audit (actor, action, subject, create_datetime)
		SELECT 'old', 'b', n::text, now() - interval '500 days' FROM generate_series(1, 1000) n`)
	s.Exec(`DELETE FROM audit WHERE actor = 'old' AND subject::int < 400`) // room for the rest to move into
	midway := s.Begin(`SELECT FROM audit WHERE subject = '500' FOR UPDATE`)
	id := s.Post("batches/", `{"program":"purge"}`).At("batch_id")
	s.AwaitLockWait(1)

	vacuumed := make(chan error, 1)
	go func() {
		_, err := s.Pool.Exec(t.Context(), `VACUUM FULL audit`)
		vacuumed <- err
	}()
	s.Await(`SELECT count(*) FROM pg_locks WHERE relation = 'audit'::regclass AND NOT granted`, "1")
	if err := errors.Join(midway.Rollback(t.Context()), <-vacuumed); err != nil {
		t.Fatal(err)
	}
	s.Await(`SELECT status FROM batch WHERE batch_id = `+id, "completed")
	s.Expect(`SELECT count(*) FROM audit WHERE actor = 'old'`, "0")
}
