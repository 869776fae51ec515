package retail_test

import (
	"testing"

	"backroom/internal/fronts/server"
)

const ranging = "loc, item, unit_retail, unit_cost, stock_on_hand"

// expectStock compares an item at store 1: its stock, cost, regular price and selling price.
func (s shop) expectStock(item, want string) {
	s.T.Helper()
	s.Expect(`SELECT stock_on_hand, av_cost, l.unit_retail, selling_unit_retail
	            FROM item_loc l JOIN item_loc_soh USING (loc, item) WHERE loc = 1 AND item = '`+item+`'`, want)
}

// rangeAgain promotes a load of rangings, and returns its address.
func (s shop) rangeAgain(rows ...string) string {
	s.T.Helper()
	load := s.stage("if_item_loc", ranging, rows...).At("load_id")
	s.Run("item_loc_upload", 2).Has("rows_rejected", "0")
	return "loads/" + load
}

func (s shop) expectBooksAgree() {
	s.T.Helper()
	s.RunAll("stock_ledger_post", "reconcile")
	s.Post("batches/?wait=true", `{"program":"reconcile","full":true}`).Has("status", "completed")
}

func TestASetUpSheetIsCorrectedBeforeTrade(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.expectBooksAgree()
	load := s.rangeAgain("1, A, 6, 3, 80", "1, B, 5, 2, 100", "1, CHEESE, , , 0", "2, A, 7")
	s.Get(load).Has("rows_promoted", "4", "rows_partly_applied", "0")
	s.expectStock("A", "80|3|6|6")
	s.expectStock("CHEESE", "0|2|5|5")
	s.expectJournal("0|1|A|14|-100|-500|-200", "0|1|A|14|80|480|240", "0|1|CHEESE|14|-100|-500|-200",
		"0|2|A|14|-100|-500|-200", "0|2|A|14|100|700|200")
	s.Expect(`SELECT count(DISTINCT row_id) FROM tran_data WHERE 'loads/' || load_id = '`+load+`'`, "3")

	s.Exec(`INSERT INTO if_item_loc (loc, item, stock_on_hand) VALUES (1, 'CHEESE', 10)`)
	s.Run("item_loc_upload", 1)
	s.expectBalanced()
	s.expectBooksAgree()
	s.Expect(`SELECT sum(initial_cost), sum(closing_retail) FROM month_data WHERE location = 1`, "460|1030")
}

func TestRowsForOneKeyCorrectEachOtherHoweverTheyAreChunked(t *testing.T) {
	t.Parallel()
	for _, chunkRows := range []int{1, 1000} {
		s := openShop(t, func(s *server.Settings) { s.Batch.ChunkRows = chunkRows })
		s.stage("if_inv_adj", adjustment, "2, LONELY, 2026-03-14, 1, Found")
		s.stage("if_item_loc", ranging,
			"1, LONELY, 3, 1, 10", "1, LONELY, 4", "1, LONELY, -1, , 7", "1, LONELY, , , 20",
			"2, LONELY, 3", "2, LONELY, 4")
		s.Run("item_loc_upload", 2).Has("rows_rejected", "1")
		s.expectJournal("0|1|LONELY|14|10|30|10", "0|1|LONELY|14|-10|-30|-10", "0|1|LONELY|14|10|40|10",
			"0|1|LONELY|14|-10|-40|-10", "0|1|LONELY|14|20|80|20")
		s.expectStock("LONELY", "20|1|4|4")
		s.Expect(`SELECT unit_retail FROM item_loc WHERE loc = 2 AND item = 'LONELY'`, "3")
		s.expectBooksAgree()
	}
}

func TestCorrectedValuesObeyTheRulesOfOpeningOnes(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.rangeAgain("1, DUO, 12", "1, 5000, 5, 2, 0")
	s.refuses("if_item_loc", ranging,
		"1, A, -1 -> NEGATIVE_PRICE", "1, B, , -1 -> NEGATIVE_PRICE", "1, CHEESE, 9999999999999999 -> OUT_OF_RANGE",
		"1, DUO, , , 1 -> INVALID_VALUE", "1, 5000, , , 1 -> INVALID_VALUE",
		"2, DUO, 12, , 1 -> INVALID_VALUE", "2, 5000, 5, , -1 -> INVALID_VALUE")
	s.Exec(`INSERT INTO if_item_loc (loc, item, stock_on_hand) VALUES (1, 'A', 'NaN')`)
	s.Run("item_loc_upload", 1).Has("rows_rejected", "1")
	s.expectStock("A", "100|2|5|5")
	s.expectBalanced()
}

func TestAnyMovementEndsTheCorrectionOfOpeningValues(t *testing.T) {
	t.Parallel()
	type movement struct{ table, columns, row string }
	for name, m := range map[string]movement{
		"a sale":          {"if_tran_data", sale, "1, A, 2026-03-10, 0, 5"},
		"of a barcode":    {"if_tran_data", sale, "1, 5000, 2026-03-14, 1, 5"},
		"of a pack":       {"if_tran_data", sale, "1, DUO, 2026-03-14, 1, 5"},
		"a rejected sale": {"if_tran_data", sale, "1, A, 2026-03-14, 1, -5"},
		"a receipt":       {"if_receipt", receipt, "1, A, 2026-03-14, 1, 2"},
		"a transfer out":  {"if_transfer", transfer, "1, 2, A, 2026-03-14, 1"},
		"a transfer in":   {"if_transfer", transfer, "2, 1, A, 2026-03-14, 1"},
		"an adjustment":   {"if_inv_adj", adjustment, "1, A, 2026-03-14, 1, Found"},
		"a count":         {"if_stock_count", count, "1, A, 2026-03-14, 100"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openShop(t)
			s.stage(m.table, m.columns, m.row)
			s.Get(s.rangeAgain("1, A, 6", "3, A, 6", "1, CHEESE, 6")).Has("rows_partly_applied", "1")
			s.RunAll("saposupld", "wac_calc", "inv_adj_post", "stock_count_post")
			s.Get(s.rangeAgain("1, A, 7", "3, A, 7", "1, CHEESE, 7")).Has("rows_partly_applied", "1")
			s.Expect(`SELECT loc, item FROM item_loc WHERE unit_retail <> 5 ORDER BY 1`, "1|CHEESE; 3|A")
		})
	}
}

func TestAnUnreadableMovementHoldsOpeningValuesUntilItIsDiscarded(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.stage("if_transfer", transfer, "2, 1, 5000, 2026-03-14, lots", "2, 3, B, 2026-03-14, 1")
	s.Get(s.rangeAgain("1, A, 6", "2, A, 6", "3, A, 6")).Has("rows_partly_applied", "2")
	s.Exec(`DELETE FROM unreadable_row`)
	s.Get(s.rangeAgain("1, A, 6")).Has("rows_partly_applied", "0")
	s.expectStock("A", "100|2|6|6")
}

func TestALoadSaysWhichOpeningValuesCameTooLate(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.SetVdate("2026-03-15")
	s.Get(s.rangeAgain("1, A, 6, 3, 80", "1, B, 5.00, 2, 100", "1, CHEESE, -1")).
		Has("rows_promoted", "3", "rows_partly_applied", "2", "partly_applied.0.column", "stock_on_hand",
			"partly_applied.1.column", "unit_cost",
			"partly_applied.2.column", "unit_retail", "partly_applied.2.rows", "2")
	s.Expect(`SELECT DISTINCT column_name, substring(advice, 'if_[a-z_]+') FROM backroom.ignored_value ORDER BY 1`,
		"stock_on_hand|if_stock_count; unit_cost|if_receipt; unit_retail|if_price_change")
	s.expectStock("A", "100|2|5|5")
}

func TestACorrectionKeepsPricesThatHaveRunAndFollowsANewDepartment(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.post("if_price_change", price, "1, A, REGULAR, 4, 2026-03-14", "1, B, PROMOTION, 3, 2026-03-14, 2026-03-14")
	s.executePrices("2026-03-14")
	s.post("if_item", "item, dept", "A, 11")
	s.expectBooksAgree()

	s.Get(s.rangeAgain("1, A, 6, 3, 80", "1, B, 6")).
		Has("rows_partly_applied", "1", "partly_applied.0.column", "unit_retail")
	s.expectJournal("0|1|A|14|-100|-500|-200", "0|1|A|14|80|400|240", "0|1|B|14|-100|-500|-200", "0|1|B|14|100|600|200")
	s.expectStock("A", "80|3|4|4")
	s.expectStock("B", "100|2|6|3")
	s.expectBooksAgree()
	s.Expect(`SELECT sum(units), sum(total_retail) FROM tran_data WHERE tran_code = 13`, "80|80")
	s.Expect(`SELECT dept, closing_cost, closing_retail FROM month_data WHERE location = 1 AND dept < 20 ORDER BY 1`,
		"10|0|0; 11|240|320")
	s.executePrices("2026-03-15")
	s.expectStock("B", "100|2|6|6")
}

func TestACorrectionGivesWayToASaleThatPostsMeanwhile(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.stage("if_item_loc", "loc, item, stock_on_hand, case_size", "1, A, 80, 6")
	blocker := s.Begin(`SELECT FROM item_loc WHERE loc = 1 AND item = 'A' FOR UPDATE`)
	corrected := s.begin("item_loc_upload")
	s.AwaitLockWait(1)
	s.post("if_tran_data", sale, "1, A, 2026-03-14, 1, 5")
	_ = blocker.Commit(t.Context())
	corrected()
	s.expectStock("A", "99|2|5|5")
	s.expectBooksAgree()
}

func TestALargeSheetFindsItsItemsAmongFewOrManyOthers(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.Exec(`INSERT INTO item_master (item, item_desc, dept) SELECT n, 'x', 1 FROM generate_series(1, 2000) n`)
	send := func(step, units int) {
		s.Exec(`INSERT INTO if_item_loc (loc, item, unit_retail, stock_on_hand)
			SELECT 1, n, 1, $2::int FROM generate_series(1, 2000, $1::int) n`, step, units)
		s.Run("item_loc_upload", 1).Has("rows_rejected", "0")
	}
	send(2, 1)
	send(1, 2)
	send(5, 3)
	s.Expect(`SELECT stock_on_hand, count(*) FROM item_loc_soh WHERE unit_retail = 1 GROUP BY 1 ORDER BY 1`,
		"2|1600; 3|400")
	s.expectBalanced()
}

func TestAPacksOpeningPriceIsCorrectedUntilThePackMoves(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.rangeAgain("1, DUO, 12")
	s.post("if_tran_data", sale, "1, A, 2026-03-14, 1, 5")
	s.Get(s.rangeAgain("1, DUO, 13")).Has("rows_partly_applied", "0")
	s.post("if_tran_data", sale, "1, DUO, 2026-03-14, 1, 13")
	s.Get(s.rangeAgain("1, DUO, 14")).Has("rows_partly_applied", "1")
	s.expectStock("DUO", "0|0|13|13")
}

func TestAMendedRangingBringsItsOpeningStock(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.post("if_item_loc", ranging+", case_size", "1, LONELY, 3, 1, 500, 0").Has("rows_rejected", "1")
	s.rangeAgain("1, LONELY, 4")
	s.Post("rejections/retry", `{"staging_table":"if_item_loc","q":{"loc":1},"set":{"case_size":6}}`).Is(200)
	s.Run("item_loc_upload", 1).Has("rows_promoted", "1")
	s.expectStock("LONELY", "500|1|4|4")
	s.expectBooksAgree()
}
