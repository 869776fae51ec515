package retail_test

import (
	"net/http"
	"testing"
)

const (
	stockOfA  = `SELECT stock_on_hand FROM item_loc_soh WHERE loc = 1 AND item = 'A'`
	areaCount = count + ", area"
)

func TestRowsApplyInOrderOfArrivalWhateverTheirIDs(t *testing.T) {
	t.Parallel()
	for _, chunkRows := range []int{1, 1000} {
		s := openShop(t, inChunksOf(chunkRows))
		s.stage("if_price_change", price, "1, A, REGULAR, 2, 2026-03-14")
		s.stage("if_price_change", "price_change_id, "+price, "7, 1, A, REGULAR, 22, 2026-03-14", "9, 1, B, REGULAR, 3, 2026-03-14", "8, 1, B, REGULAR, 33, 2026-03-14")
		s.stage("if_stock_count", count, "1, A, 2026-03-14, 30")
		s.stage("if_stock_count", "stock_count_id, "+count, "7, 1, A, 2026-03-14, 20")
		s.stage("if_order", order, "1, 7, 1, A, 5, 1")
		s.stage("if_order", "order_id, "+order, "7, 1, 7, 1, A, 6, 1")
		s.stage("if_item", "item, item_desc", "A, First")
		s.Exec(`INSERT INTO if_item (item_id, item, item_desc) VALUES (DEFAULT, 'B', 'First'), (9, 'B', 'Second'), (8, 'B', 'Third'), (7, 'A', 'Second')`)
		s.RunAll("item_upload", "order_upload", "price_upload", "price_change_execute", "stock_count_post")
		s.Expect(`SELECT unit_retail FROM item_loc WHERE loc = 1 AND item IN ('A', 'B') ORDER BY item`, "22; 33")
		s.Expect(stockOfA, "20")
		s.Expect(`SELECT qty_ordered FROM ordloc`, "6")
		s.Expect(`SELECT item_desc FROM item_master WHERE item IN ('A', 'B') ORDER BY item`, "Second; Third")

		// A rejected row keeps its place, so mending it does not undo the row that came after it.
		s.post("if_order", "order_id, "+order, "20, 1, 7, 1, A, -1, 1")
		s.post("if_order", "order_id, "+order, "10, 1, 7, 1, A, 8, 1")
		s.Do(http.MethodPatch, "if_order/20", `{"qty_ordered":7}`).Is(http.StatusOK)
		s.Run("order_upload", 1)
		s.Expect(`SELECT l.qty_ordered, error_code FROM ordloc l, if_order`, "8|SUPERSEDED")
	}
}

func TestARowThatIsPutAgainOrFollowsATruncateIsTheNewest(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	const description = `SELECT item_desc FROM item_master WHERE item = 'A'`
	put := func(id, text string) {
		s.Do(http.MethodPut, "if_item/"+id, `{"item":"A","item_desc":"`+text+`"}`).Is(http.StatusOK)
	}
	put("1", "First")
	put("2", "Second")
	put("1", "Third")
	put("2", "Second") // only a retry
	s.Run("item_upload", 1)
	s.Expect(description, "Third")

	s.Exec(`TRUNCATE if_item RESTART IDENTITY`)
	s.post("if_item", "item, item_desc", "A, Fourth")
	s.Expect(description, "Fourth")
}

func TestCountsAddUpWithinALoadAndAcrossAreas(t *testing.T) {
	t.Parallel()
	loads := []struct {
		rows  []string
		stock string
	}{
		{[]string{"1, A, 2026-03-14, 30", "1, B, 2026-03-14, 1", "1, 5000, 2026-03-14, 20"}, "50"},
		{[]string{"1, A, 2026-03-14, 7, Floor", "1, A, 2026-03-14, 1, floor"}, "8"},
		{[]string{"1, A, 2026-03-14, 40, Back"}, "48"},
		{[]string{"1, A, 2026-03-14, 9, FLOOR"}, "49"},
		{[]string{"1, A, 2026-03-14, 60"}, "60"},
		{[]string{"1, A, 2026-03-14, 2, Back", "1, A, 2026-03-14, 3"}, "5"},
		{[]string{"1, A, 2026-03-14, 4, Shed"}, "6"},
	}
	alone, together := openShop(t, inChunksOf(1)), openShop(t)
	for _, load := range loads {
		alone.post("if_stock_count", areaCount, load.rows...).Has("rows_rejected", "0")
		alone.Expect(stockOfA, load.stock)
		together.stage("if_stock_count", areaCount, load.rows...)
	}
	together.Run("stock_count_post", 2)
	for _, s := range []shop{alone, together} {
		s.Expect(stockOfA, "6")
		s.Get("stock_count_area/").Has("items.*.area", "BACK,SHED", "items.*.quantity", "2,4")
		s.Get("stock_count/1,A,2026-03-14").Has("quantity", "6")
		s.expectBalanced()
		s.RunAll("stock_ledger_post", "reconcile")
	}
}

func TestACountLineThatIsMendedJoinsItsOwnLoad(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	mend := func(quantity string) {
		t.Helper()
		s.Post("rejections/retry", `{"staging_table":"if_stock_count","q":{"quantity":`+quantity+`},"set":{"item":"A"}}`).Has("rows", "1")
		s.Run("stock_count_post", 1)
	}
	s.post("if_stock_count", areaCount, "1, A, 2026-03-14, 30, Back", "1, TYPO, 2026-03-14, 20, Back", "1, TYPO, 2026-03-14, 5, Floor")
	mend("20")
	s.Expect(stockOfA, "50")
	s.post("if_stock_count", areaCount, "1, A, 2026-03-14, 70")
	s.post("if_stock_count", areaCount, "1, A, 2026-03-14, 8, Shed")
	mend("5")
	s.Expect(stockOfA, "8")
	s.Expect(`SELECT error_code FROM if_stock_count`, "SUPERSEDED")
}

func TestCountsOfOneTransactionAddUp(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	const insert = `INSERT INTO if_stock_count (loc, item, count_date, quantity, create_datetime) VALUES (1, 'A', '2026-03-14', 10, '2026-03-14');`
	s.Exec(insert + insert + insert)
	s.Run("stock_count_post", 1)
	s.Expect(stockOfA, "30")
	s.Exec(insert + insert)
	s.Exec(insert)
	s.Run("stock_count_post", 1)
	s.Expect(stockOfA, "10")
}

func TestALaterPromotionReplacesOneWithItsDatesOrItsPrice(t *testing.T) {
	t.Parallel()
	sent := []struct{ row, selling string }{
		{"1, A, PROMOTION, 1.5, 2026-03-14, 2026-03-20", "1.5"},
		{"1, A, PROMOTION, 15, 2026-03-14, 2026-03-20", "15"},
		{"1, A, PROMOTION, 15, 2026-03-14, 2026-03-25", "15"},
		{"1, A, PROMOTION, 4, 2026-03-14, 2026-03-15", "4"},
	}
	alone, together := openShop(t), openShop(t)
	const selling = `SELECT selling_unit_retail FROM item_loc WHERE loc = 1 AND item = 'A'`
	for _, promotion := range sent {
		alone.post("if_price_change", price, promotion.row)
		alone.executePrices("2026-03-14")
		alone.Expect(selling, promotion.selling)
		together.post("if_price_change", price, promotion.row)
	}
	for _, s := range []shop{alone, together} {
		s.executePrices("2026-03-22")
		s.Expect(selling, "15")
		s.Expect(`SELECT status FROM price_change ORDER BY row_id`, "superseded; superseded; active; ended")
	}
}

func TestALoadSaysThatItsPriceNeverRan(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.post("if_price_change", price, "1, A, REGULAR, 7, 2026-03-14")
	s.executePrices("2026-03-14")
	s.Exec(`UPDATE period SET history_from = '2026-03-13'`)
	late := s.stage("if_price_change", price, "1, A, REGULAR, 6, 2026-03-12", "1, B, REGULAR, 6, 2026-03-12").At("load_id")
	s.Run("price_upload", 1)
	s.executePrices("2026-03-14")
	s.Get("loads/"+late).Has("rows_promoted", "2", "rows_partly_applied", "1", "partly_applied.*.column", "unit_retail")
}
