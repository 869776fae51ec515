package retail_test

import (
	"fmt"
	"testing"
	"time"

	"backroom/internal/fronts/server"
	. "backroom/internal/fronts/server/servertest"
	"backroom/internal/platform/auth"
)

func TestReceiptsAndTransfersMoveTheAverageCost(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.Exec(`INSERT INTO if_item_loc (loc, item, unit_retail, unit_cost, stock_on_hand) VALUES (1, 'LONELY', 20, 10, 100), (2, 'LONELY', 20, 10, -5), (3, 'LONELY', 20, 10, -30)`)
	s.Run("item_loc_upload", 1)
	s.post("if_receipt", receipt, "1, LONELY, 2026-03-14, 50, 13", "2, LONELY, 2026-03-14, 20, 12", "3, LONELY, 2026-03-14, 20, 12")
	s.Expect(`SELECT stock_on_hand, av_cost FROM item_loc_soh WHERE item = 'LONELY' ORDER BY loc`, "150|11; 15|12; -10|12")
	s.expectJournal("20|1|LONELY|14|50|1000|650", "20|2|LONELY|14|20|400|240", "70|2|LONELY|14|5|0|10", "20|3|LONELY|14|20|400|240", "70|3|LONELY|14|30|0|60")

	// The receipt goes first, and then the transfers by date: 8 becomes 5 at store 2, and 750 in yen.
	s.stage("if_transfer", transfer, "2, 3, A, 2026-03-13, 100", "1, 2, 5000, 2026-03-12, 100")
	s.post("if_receipt", receipt, "1, A, 2026-03-14, 100, 14").Has("rows_promoted", "3")
	s.Expect(`SELECT stock_on_hand, av_cost FROM item_loc_soh WHERE item = 'A' AND loc < 9 ORDER BY loc`, "100|8; 100|5; 200|376")
	s.Expect(`SELECT tran_code, location, other_loc, total_cost FROM tran_data WHERE tran_code IN (30, 32) ORDER BY tran_id`,
		"32|1|2|800; 30|2|1|800; 32|2|3|500; 30|3|2|75000")
	s.Run("wac_calc", 3).Has("rows_promoted", "0")
	s.expectBalanced()
}

func TestEachMovementHasItsRules(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.post("if_order", order, "1, 7, 1, A, 10, 4")
	s.post("if_receipt", receipt, "1, A, 2026-03-14, 1, 2, , D1, 1")
	s.post("if_transfer", transfer, "1, 2, A, 2026-03-14, 1, D1, 1").Has("rows_promoted", "1")
	s.post("if_inv_adj", adjustment, "1, A, 2026-03-14, -3, Broken, D1, 1")
	s.expectJournal("22|1|A|14|-3|-15|-6")
	s.Get(Q("tran_data/", `{"tran_code":22}`)).Has("items.0.reason", "Broken", "items.0.tran_no", "D1")
	s.Exec(`UPDATE period SET history_from = '2026-02-01'`)

	s.refuses("if_receipt", receipt,
		"1, A, , 1, 2 -> MISSING_VALUE", "1, NOPE, 2026-03-14, 1, 2 -> ITEM_NOT_FOUND", "9, A, 2026-03-14, 1, 2 -> STORE_NOT_ACTIVE",
		"1, LONELY, 2026-03-14, 1, 2 -> ITEM_NOT_RANGED", "1, A, 2026-03-14, 0, 2 -> INVALID_VALUE", "1, A, 2026-03-14, 1 -> MISSING_VALUE",
		"1, A, 2026-03-14, 1, -2 -> NEGATIVE_PRICE", "1, A, 2026-03-14, 1, , 2 -> ORDER_NOT_FOUND", "1, B, 2026-03-14, 1, , 1 -> NOT_ON_ORDER",
		"1, A, 2026-02-28, 1, , 1 -> RATE_NOT_FOUND", "1, A, 2999-01-01, 1, 2 -> FUTURE_DATE", "1, A, 2026-01-31, 1, 2 -> TOO_OLD",
		"1, B, 2026-03-14, 5, 2, , D1, 1 -> CONFLICT", "1, A, 2026-03-14, 99999999, 2 -> OUT_OF_RANGE")
	s.refuses("if_transfer", transfer,
		"1, , A, 2026-03-14, 1 -> MISSING_VALUE", "1, 9, A, 2026-03-14, 1 -> STORE_NOT_ACTIVE", "1, 2, A, 2026-03-14, -1 -> INVALID_VALUE",
		"1, 1, A, 2026-03-14, 1 -> INVALID_VALUE", "1, 3, A, 2026-03-09, 1 -> RATE_NOT_FOUND", "1, 2, A, 2026-03-14, 1, D1, 1 -> DUPLICATE",
		"1, 2, A, 2026-03-14, 99999990 -> OUT_OF_RANGE")
	s.refuses("if_inv_adj", adjustment,
		"1, A, 2026-03-14, 1 -> MISSING_VALUE", "1, A, 2026-01-31, 1, x -> TOO_OLD", "1, A, 2026-03-14, 1, x, D1, 1 -> CONFLICT")
	s.refuses("if_stock_count", count,
		"1, A, 2026-03-14, -1 -> INVALID_VALUE", "1, DUO, 2026-03-14, 1 -> INVALID_VALUE", "1, A, 2999-01-01, 1 -> FUTURE_DATE", "1, A, 2026-01-31, 1 -> TOO_OLD")
	s.refuses("if_tran_data", sale, "1, A, 2026-01-31, 1, 5 -> TOO_OLD")
	s.Expect(`SELECT loc, stock_on_hand, av_cost FROM item_loc_soh WHERE item = 'A' AND loc < 3 ORDER BY 1`, "1|97|2; 2|101|2")
	s.expectBalanced()
}

func TestNoValueThatSQLCanStageStopsAProgram(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	for _, f := range []struct{ table, program, columns, values string }{
		{"if_pack_item", "pack_upload", "pack_no, item, pack_qty", "'DUO', item, number"},
		{"if_supplier", "supplier_upload", "supplier, sup_name, currency_code", "loc, item, 'USD'"},
		{"if_currency_rate", "currrate_load", "currency_code, effective_date, exchange_rate", "'EUR', day, number"},
		{"if_order", "order_upload", "order_no, supplier, loc, item, qty_ordered, unit_cost, not_after_date", "row_number() OVER (), 7, loc, item, number, number, day"},
		{"if_price_change", "price_upload", "loc, item, change_type, unit_retail, effective_date", "loc, item, 'REGULAR', number, day"},
		{"if_price_change", "price_upload", "loc, item, change_type, unit_retail, effective_date, end_date", "loc, item, 'PROMOTION', number, day, day"},
		{"if_receipt", "wac_calc", "loc, item, tran_date, quantity, unit_cost, order_no, receipt_no, line_no", "loc, item, day, number, number, loc, item, loc"},
		{"if_transfer", "wac_calc", transfer, "loc, 3, item, day, number, item, loc"},
		{"if_inv_adj", "inv_adj_post", adjustment, "loc, item, day, number, item, item, loc"},
		{"if_stock_count", "stock_count_post", count, "loc, item, day, number"},
		{"if_tran_data", "saposupld", sale, "loc, item, day, number, number"},
	} {
		s.Exec(fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s
			FROM unnest('{1,NULL,-9223372036854775808,9223372036854775807}'::bigint[]) loc, unnest('{A,DUO,"",NULL}'::text[]) item,
			     unnest('{2026-03-12,infinity,-infinity,0001-01-01,9999-12-31,4000-01-01 BC,NULL}'::date[]) day, unnest('{0.0001,0,-1,99999999,NaN,NULL}'::numeric[]) number`,
			f.table, f.columns, f.values))
		s.Run(f.program, 3)
		s.Get("staging_health/"+f.table).Has("waiting", "0")
		if f.program == "price_upload" {
			s.executePrices("2026-03-14")
		}
	}
	s.expectBalanced()
}

func TestACountHoldsWhateverArrivesLate(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	const result = `SELECT stock_on_hand, (SELECT -sum(units) FROM tran_data WHERE tran_code = 41) FROM item_loc_soh WHERE loc = 1 AND item = 'A'`
	s.post("if_tran_data", sale, "1, A, 2026-03-11, 5, 5")
	s.post("if_stock_count", count, "1, A, 2026-03-10, 90")
	s.Expect(result, "85|10")
	s.post("if_tran_data", sale, "1, A, 2026-03-10, 4, 5")
	s.Expect(result, "85|6")
	s.expectJournal("1|1|A|10|4|20|8", "41|1|A|10|4|20|8")

	s.post("if_stock_count", count, "1, NOPE, 2026-03-10, 1")
	s.post("if_stock_count", count, "1, A, 2026-03-10, 50", "1, 5000, 2026-03-10, 42", "1, A, 2026-03-05, 99")
	s.Expect(result, "87|4")
	s.Get("stock_count/").Has("items.*.quantity", "99,92")
	s.post("if_inv_adj", adjustment, "1, A, 2026-03-07, -2, Broken")
	s.Expect(result, "87|2")
	s.Expect(`SELECT tran_date, sum(units) FROM tran_data WHERE tran_code = 41 GROUP BY 1 ORDER BY 1`, "2026-03-05|-1; 2026-03-10|-1")

	s.Exec(`UPDATE if_stock_count SET item = 'A', status = 'N'`)
	s.Run("stock_count_post", 1)
	s.Expect(`SELECT error_code FROM if_stock_count`, "SUPERSEDED")
	s.expectBalanced()
}

func TestAPackMovesItsComponents(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.post("if_tran_data", sale, "1, DUO, 2026-03-14, 1, 10")
	s.expectJournal("1|1|A|14|2|6.6667|4", "19|1|A|14|2|3.3333|0", "1|1|B|14|1|3.3333|2", "19|1|B|14|1|1.6667|0")
	s.post("if_receipt", receipt, "2, DUO, 2026-03-14, 50, 12")
	s.expectJournal("20|2|A|14|100|500|400", "20|2|B|14|50|250|200")
	s.post("if_transfer", transfer, "2, 1, DUO, 2026-03-14, 1")
	s.expectJournal("32|2|A|14|2|10|6", "30|1|A|14|2|10|6", "32|2|B|14|1|5|2.6667", "30|1|B|14|1|5|2.6667")
	s.post("if_inv_adj", adjustment, "3, DUO, 2026-03-14, -1, Lost")
	s.expectJournal("22|3|A|14|-2|-10|-4", "22|3|B|14|-1|-5|-2")

	s.post("if_item_loc", "loc, item, unit_retail", "3, DUO, 12")
	s.post("if_price_change", price, "3, DUO, PROMOTION, 9, 2026-03-14")
	s.executePrices("2026-03-14")
	s.post("if_tran_data", sale, "3, DUO, 2026-03-14, 1, 9")
	s.expectJournal("1|3|A|14|2|6|4", "15|3|A|14|2|2|0", "19|3|A|14|2|2|0",
		"1|3|B|14|1|3|2", "15|3|B|14|1|1|0", "19|3|B|14|1|1|0")

	s.refuses("if_pack_item", "pack_no, item, pack_qty",
		"NOPE, A, 1 -> PACK_NOT_FOUND", "DUO, NOPE, 1 -> ITEM_NOT_FOUND", "DUO, A, 0 -> INVALID_VALUE", "LONELY, LONELY, 1 -> INVALID_PACK",
		"LONELY, DUO, 1 -> INVALID_PACK", "A, CHEESE, 1 -> INVALID_PACK", "DUO, 5000, 1 -> INVALID_PACK")
	s.post("if_pack_item", "pack_no, item, pack_qty", "DUO, LONELY, 1")
	s.post("if_tran_data", sale, "1, DUO, 2026-03-14, 1, 10")
	s.Expect(`SELECT error_code, error_detail FROM if_tran_data`, `ITEM_NOT_RANGED|store 1, item "DUO", a pack that holds "LONELY"`)
	s.expectBalanced()
}

func TestARateIsOneForItsCurrencyAndDate(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	const rate = "currency_code, effective_date, exchange_rate"
	s.refuses("if_currency_rate", rate, "USD, 2026-03-01, 1.25 -> INVALID_VALUE", "GBP, 2026-03-01, 0 -> INVALID_VALUE", "GBP, , 1 -> MISSING_VALUE")
	s.post("if_currency_rate", rate, "Gbp, 2026-03-01, -1", "gbp, 2026-03-01, 2", "GBP, 2026-03-01, 0.1234567891", "eur, 2026-03-01, 0.9")
	s.Get("currency_rates/").Has("items.*.exchange_rate", "0.9,0.5,0.1234567891,150")
	s.Expect(`SELECT count(*) FROM if_currency_rate`, "0")
}

func TestAFeederReadsOnlyTheOrdersForItsStores(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.stage("if_order", order, "1, 7, 1, A, 10, 1", "2, 7, 2, A, 10, 1", "3, 7, 1, A, 10, 1", "3, 7, 2, A, 10, 1")
	s.Run("order_upload", 1).Has("rows_promoted", "4")
	feeder := s.Client(auth.Client{ID: "two", Role: auth.Feeder, Reads: []string{"ordhead"}, Stores: []int64{2}})
	feeder.Get("ordhead/").Is(200).Has("items.*.order_no", "2,3")
	feeder.Get("ordhead/1").Is(404)
}

func TestTrickleMovesStockButLeavesPricesToTheNight(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	StartOn(t, s.URL, func(s *server.Settings) { s.Trickle = 20 * time.Millisecond })
	s.stage("if_price_change", price, "1, A, REGULAR, 9, 2026-03-01")
	s.stage("if_order", order, "1, 7, 1, A, 10, 1")
	s.stage("if_receipt", receipt, "1, A, 2026-03-14, 10, , 1")
	s.stage("if_inv_adj", adjustment, "1, A, 2026-03-14, -1, Lost")
	s.stage("if_stock_count", count, "2, A, 2026-03-13, 50")
	const stock = `SELECT stock_on_hand FROM item_loc_soh WHERE item = 'A' AND loc < 3 ORDER BY loc`
	s.Await(stock, "109; 50")
	s.stage("if_transfer", transfer, "1, 2, A, 2026-03-14, 9") // with no receipt waiting
	s.Await(stock, "100; 59")
	s.Expect(`SELECT status FROM price_change`, "pending")
}

func TestProgramsThatRunSideBySideLoseNothing(t *testing.T) {
	t.Parallel()
	s := openShop(t, func(s *server.Settings) { s.Batch.ChunkRows, s.Batch.Retries = 20, 1 })
	s.Exec(`INSERT INTO if_tran_data (store, item, tran_date, quantity, unit_retail) SELECT 1, 'A', '2026-03-14', 1, 5 FROM generate_series(1, 60);
		INSERT INTO if_inv_adj (loc, item, tran_date, quantity, reason) SELECT 1, 'A', '2026-03-13', -1, 'x' FROM generate_series(1, 60);
		INSERT INTO if_receipt (loc, item, tran_date, quantity, unit_cost) SELECT 1, 'A', '2026-03-14', 3, n FROM generate_series(1, 60) n;
		INSERT INTO if_stock_count (loc, item, count_date, quantity) VALUES (1, 'A', '2026-03-13', 500)`)
	gate := s.Begin(`SELECT FROM item_loc_soh FOR UPDATE`)
	for _, program := range []string{"saposupld", "inv_adj_post", "wac_calc", "stock_count_post"} {
		s.Post("batches/", fmt.Sprintf(`{"program":%q,"threads":1}`, program))
	}
	s.AwaitLockWait(4)
	_ = gate.Commit(t.Context())
	s.Await(`SELECT count(*) FROM batch WHERE status IN ('queued', 'running')`, "0")
	s.Expect(`SELECT error FROM batch WHERE status <> 'completed'`, "")
	s.Expect(`SELECT stock_on_hand FROM item_loc_soh WHERE loc = 1 AND item = 'A'`, "620")
	s.expectBalanced()
}

func TestAChunkOfManyPacksIsJournalledInParts(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.Exec(`INSERT INTO if_transfer (transfer_id, from_loc, to_loc, item, tran_date, quantity, tsf_no)
	        SELECT n, 1, 2, 'DUO', '2026-03-14', 1, repeat('x', 100) FROM generate_series(1, 10000) n`)
	s.Run("wac_calc", 1).Has("rows_promoted", "10000")
	s.Expect(`SELECT count(DISTINCT tran_id), count(DISTINCT cmin::text) > count(DISTINCT xmin::text) FROM tran_data WHERE tran_code <> 0`, "40000|t")
	s.expectBalanced()
}
