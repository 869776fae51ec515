package retail_test

import (
	"net/http"
	"strings"
	"testing"

	"backroom/internal/fronts/server"
	. "backroom/internal/fronts/server/servertest"
)

// withLonely has LONELY at stores 1 and 2, each with 100 at a cost of 10 and a price of 200.
func withLonely(t *testing.T, tweaks ...func(*server.Settings)) shop {
	t.Parallel()
	s := openShop(t, tweaks...)
	s.post("if_item_loc", "loc, item, unit_retail, unit_cost, stock_on_hand",
		"1, LONELY, 200, 10, 100", "2, LONELY, 200, 10, 100")
	return s
}

const (
	lonelyStock = `SELECT stock_on_hand, av_cost FROM item_loc_soh WHERE item = 'LONELY' ORDER BY loc`
	costOfSales = `SELECT sum(sales_cost) FROM month_data`
)

// sellWhatWasSent moves 50 from store 1 to store 2 on the 3rd, where 30 are sold on the 4th.
func (s shop) sellWhatWasSent() {
	s.post("if_transfer", transfer, "1, 2, LONELY, 2026-03-03, 50")
	s.post("if_tran_data", sale, "2, LONELY, 2026-03-04, 30, 200")
}

const lateReceipt = "1, LONELY, 2026-03-02, 100, 100"

func TestALateReceiptRevaluesWhereItsCostWentAndIsNamed(t *testing.T) {
	s := withLonely(t)
	s.sellWhatWasSent()
	s.expectBooksAgree()
	load := s.stage("if_receipt", receipt, lateReceipt).At("load_id")
	s.Run("wac_calc", 2)
	s.Expect(`SELECT stock_on_hand FROM item_loc_soh WHERE item = 'LONELY' ORDER BY loc`, "150; 120")
	s.Run("revalue", 2).Has("rows_promoted", "2")
	s.Expect(lonelyStock, "150|55; 120|25")
	s.Expect(`SELECT location, tran_date, tran_code, units, total_cost, other_loc FROM tran_data
		WHERE cause = 'if_receipt at 1 on 2026-03-02' AND load_id = `+load+` AND total_cost <> 0 ORDER BY 1, 2`,
		"1|2026-03-03|32|0|2250|2; 2|2026-03-03|30|0|2250|1; 2|2026-03-04|1|0|450|")
	s.Run("revalue", 2).Has("rows_promoted", "0")
	s.expectBooksAgree()
	s.Expect(costOfSales, "750")
}

func TestACorrectionStaysInTheDepartmentOfItsSale(t *testing.T) {
	s := withLonely(t)
	s.post("if_item", "item, dept", "LONELY, 71")
	s.sellWhatWasSent()
	s.post("if_item", "item, dept", "LONELY, 72")
	s.post("if_receipt", receipt, lateReceipt)
	s.expectBooksAgree()
	s.Expect(`SELECT dept, sum(sales_cost), sum(closing_cost) FROM month_data WHERE dept IN (71, 72) GROUP BY 1 ORDER BY 1`,
		"71|750|0; 72|0|11250")
}

func TestALateRateRevaluesWhatItConverts(t *testing.T) {
	s := withLonely(t)
	s.post("if_order", order, "1, 7, 1, LONELY, 100, 40")
	s.post("if_receipt", receipt, "1, LONELY, 2026-03-02, 100, , 1")
	s.sellWhatWasSent()
	s.expectBooksAgree()
	s.Expect(lonelyStock, "150|30; 120|16.6667")
	s.post("if_currency_rate", "currency_code, effective_date, exchange_rate", "EUR, 2026-03-02, 0.4")
	s.expectBooksAgree()
	s.Expect(lonelyStock, "150|55; 120|25")
	s.Expect(`SELECT DISTINCT cause FROM tran_data WHERE cause IS NOT NULL`, "if_currency_rate of EUR on 2026-03-02")
	s.Expect(`SELECT sum(total_cost) FROM tran_data WHERE order_no = 1 AND tran_code = 20`, "10000")
}

func TestALatePromotionOrPriceSharesAPackAgain(t *testing.T) {
	s := withLonely(t)
	s.post("if_item_loc", "loc, item, unit_retail", "1, DUO, 15")
	s.post("if_tran_data", sale, "1, DUO, 2026-03-10, 1, 12", "1, LONELY, 2026-03-10, 1, 150")
	s.post("if_price_change", price, "1, DUO, PROMOTION, 12, 2026-03-09", "1, LONELY, PROMOTION, 160, 2026-03-09")
	s.executePrices("2026-03-14")
	s.expectBooksAgree()
	s.Expect(`SELECT sum(promotional_markdown_retail), sum(till_markdown_retail) FROM month_data`, "43|10")
	s.post("if_price_change", price, "1, B, REGULAR, 10, 2026-03-08")
	s.executePrices("2026-03-14")
	s.expectBooksAgree()
	s.Expect(`SELECT item, sum(total_retail) FROM tran_data WHERE tran_code = 1 GROUP BY 1 ORDER BY 1`,
		"A|6; B|6; LONELY|150")
	s.Expect(`SELECT sum(abs(residual_retail)) FROM month_data`, "0")
}

func TestAMonthWaitsForARevaluationAndThenNeverChanges(t *testing.T) {
	s := withLonely(t)
	s.sellWhatWasSent()
	s.RunAll("fiscal_date_update", "stock_ledger_post")
	s.post("if_price_change", price, "2, LONELY, PROMOTION, 190, 2026-03-04, 2026-03-04") // it writes no entry
	s.executePrices("2026-04-10")
	batch := s.Run("fiscal_date_update", 1).At("batch_id")
	if log := s.Get("batches/" + batch + "/log").Body; !strings.Contains(log, "has yet to revalue") {
		t.Errorf("the log is %s", log)
	}
	s.Expect(`SELECT open_from FROM period`, "2026-03-01")
	s.RunAll("stock_ledger_post", "month_close")
	s.Expect(`SELECT open_from FROM period`, "2026-04-05")

	const closed = `SELECT m::text FROM month_data m WHERE eom_date < '2026-04-05' ORDER BY 1`
	before := s.Query(closed)
	s.post("if_receipt", receipt, lateReceipt)
	s.expectBooksAgree()
	s.Expect(closed, before)
	s.Expect(`SELECT data_date, sales_cost FROM daily_data WHERE sales_cost <> 0 ORDER BY 1`,
		"2026-03-04|300; 2026-04-05|450")
}

func TestAReplayStartsFromWhatPurgeLeft(t *testing.T) {
	s := withLonely(t)
	s.post("if_receipt", receipt, lateReceipt)
	s.sellWhatWasSent()
	s.RunAll("fiscal_date_update", "stock_ledger_post")
	s.Exec(`UPDATE period SET vdate = '2026-05-10'`)
	s.post("if_tran_data", sale, "2, LONELY, 2026-04-20, 10, 200")
	s.SetOptions(`{"keep_tran_months":1}`)
	s.RunAll("stock_ledger_post", "fiscal_date_update", "reconcile", "purge", "purge")
	s.Expect(`SELECT history_from, (SELECT count(*) FROM backroom.transfer_route) FROM period`, "2026-04-05|0")
	s.post("if_receipt", receipt, "2, LONELY, 2026-04-05, 120, 35")
	s.expectBooksAgree()
	s.Expect(lonelyStock, "150|55; 230|30")
	s.Expect(costOfSales, "1050")
}

func TestAFlowWithNoLaterLedgerJobStillRevalues(t *testing.T) {
	s := withLonely(t)
	s.Do(http.MethodPut, "flow/", `jobs: [{name: vdate_job}, {name: saposupld, after: vdate_job},
		{name: stock_ledger_post, after: saposupld}, {name: wac_calc, after: stock_ledger_post}]`).Is(200)
	s.stage("if_tran_data", sale, "1, LONELY, 2026-03-14, 150, 200")
	s.stage("if_receipt", receipt, "1, LONELY, 2026-03-14, 100, 14")
	s.Post("nights/?wait=true", "{}").Has("status", "completed")
	s.Expect(lonelyStock, "50|12; 100|10")
}

func TestAFullReconcileFindsBooksOutOfDateOrder(t *testing.T) {
	s := withLonely(t)
	s.sellWhatWasSent()
	s.post("if_receipt", receipt, lateReceipt)
	s.Post("batches/?wait=true", `{"program":"reconcile","full":true}`).Has("status", "completed") // it waits
	s.Exec(`UPDATE backroom.revaluation SET item = 'NOTHING'`)
	s.RunAll("stock_ledger_post", "reconcile")
	s.Fails(`{"program":"reconcile","full":true}`, "item_loc_soh/1,LONELY", "item_loc_soh/2,LONELY", "in date order")
	s.Post("batches/?wait=true", `{"program":"revalue","full":true}`).Has("status", "completed")
	s.expectBooksAgree()
	s.Expect(lonelyStock, "150|55; 120|25")
}

func TestARevaluationThatIsRestartedSeesWhatCameMeanwhile(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(shop)
		want      string
	}{
		"a crash": {func(s shop) {
			s.Exec(`TRUNCATE backroom.replay_lot, backroom.replay_position, backroom.replay_row`)
		}, "150|55; 120|25; 0|0"},
		"a sale, and a transfer onwards": {func(s shop) {
			s.post("if_tran_data", sale, "2, LONELY, 2026-03-05, 10, 200")
			s.post("if_transfer", transfer, "2, 4, LONELY, 2026-03-06, 10")
		}, "150|55; 100|25; 10|25"},
		"a transfer from elsewhere": {func(s shop) {
			s.post("if_transfer", transfer, "4, 2, LONELY, 2026-03-06, 30")
		}, "150|55; 150|20; -30|0"},
		"an earlier receipt": {func(s shop) {
			s.post("if_receipt", receipt, "2, LONELY, 2026-03-01, 50, 40")
		}, "150|55; 170|28.75; 0|0"},
	} {
		t.Run(name, func(t *testing.T) {
			s := withLonely(t)
			s.post("if_store", "store, store_name, currency_code", "4, Four, USD")
			s.post("if_item_loc", "loc, item, unit_retail", "4, LONELY, 200")
			s.sellWhatWasSent()
			s.post("if_receipt", receipt, lateReceipt)
			s.Exec(`ALTER TABLE tran_data ADD CONSTRAINT broken CHECK (cause IS NULL)`)
			batch := s.Fails(`{"program":"revalue"}`, "broken")
			s.Exec(`ALTER TABLE tran_data DROP CONSTRAINT broken`)
			c.meanwhile(s)
			s.Restart(batch)
			s.Expect(lonelyStock, c.want)
			s.Expect(`SELECT count(*) FROM backroom.revaluation`, "0")
			s.expectBooksAgree()
		})
	}
}

func TestAnItemThatCannotBeRevaluedHoldsUpNoOther(t *testing.T) {
	s := withLonely(t)
	s.post("if_order", order, "1, 7, 1, A, 100, 4")
	s.post("if_receipt", receipt, "1, A, 2026-03-02, 100, , 1")
	s.sellWhatWasSent()
	s.post("if_receipt", receipt, lateReceipt)
	s.Exec(`DELETE FROM currency_rates WHERE effective_date = '2026-03-01'`)
	batch := s.Run("revalue", 1).At("batch_id")
	if log := s.Get("batches/" + batch + "/log").Body; !strings.Contains(log, "no rate of EUR for 2026-03-02") {
		t.Errorf("the log is %s", log)
	}
	s.Expect(lonelyStock, "150|55; 120|25")
	s.post("if_currency_rate", "currency_code, effective_date, exchange_rate", "EUR, 2026-03-01, 1")
	s.expectBooksAgree()
	s.Get(Q("item_loc_soh/", `{"loc":1,"item":"A"}`)).Has("items.0.av_cost", "3")
}

func TestALateReceiptIsFollowedThroughIndexedHistory(t *testing.T) {
	s := withLonely(t)
	s.post("if_transfer", transfer, "1, 2, LONELY, 2026-03-03, 50")
	s.Exec(`SELECT setval('tran_ids', last_value + 250000) FROM tran_ids`) // as a day's trade would
	s.post("if_tran_data", sale, "2, LONELY, 2026-03-04, 30, 200", "2, A, 2026-03-04, 1, 5")
	s.Exec(`SELECT setval('tran_ids', last_value + 250000) FROM tran_ids`)
	s.post("if_receipt", receipt, lateReceipt)
	s.Await(`SELECT count(*) FROM backroom.tran_pieces() WHERE indexed AND last_date IS NOT NULL`, "2")
	s.expectBooksAgree()
	s.Expect(lonelyStock, "150|55; 120|25")
	s.Expect(costOfSales, "752")
}
