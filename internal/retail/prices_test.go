package retail_test

import "testing"

const tagOfA = `SELECT unit_retail, selling_unit_retail, clear_ind FROM item_loc WHERE loc = 1 AND item = 'A'`

func TestAPriceChangeBooksTheStockThatItMet(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.post("if_item_loc", "loc, item, unit_retail, stock_on_hand", "1, LONELY, 10, 100", "2, LONELY, 10, 100")
	s.post("if_price_change", price, "1, LONELY, regular, 8, 2026-03-15", "2, LONELY, REGULAR, 8, 2026-03-15")
	s.executePrices("2026-03-14")
	s.Get("price_change/").Has("items.*.status", "pending,pending")
	s.post("if_tran_data", sale, "1, LONELY, 2026-03-14, 30, 10")
	s.executePrices("2026-03-15")
	s.post("if_tran_data", sale, "2, LONELY, 2026-03-14, 30, 10", "2, LONELY, 2026-03-15, 1, 8")
	s.expectJournal("1|2|LONELY|14|30|300|0", "1|2|LONELY|15|1|8|0")
	s.Run("revalue", 2)
	s.expectJournal("1|2|LONELY|14|0|0|0", "13|2|LONELY|15|-30|-60|0") // the first takes back a residual
	s.executePrices("2026-03-15")
	s.Expect(`SELECT sum(total_retail) FILTER (WHERE tran_code = 13), coalesce(sum(retail_residual), 0)
		FROM tran_data WHERE item = 'LONELY' GROUP BY location`, "140|0; 140|0")

	// After missed nights the latest date wins, though its program runs first. The price of 1 was a slip.
	s.post("if_price_change", price, "1, A, REGULAR, 1, 2026-03-18", "1, A, CLEARANCE, 3, 2026-03-16", "1, A, REGULAR, 6, 2026-03-18")
	s.executePrices("2026-03-20")
	s.Expect(tagOfA, "6|6|N")
	s.expectJournal("16|1|A|16|100|200|0", "11|1|A|18|100|300|0")
	s.post("if_price_change", price, "1, A, REGULAR, 2, 2026-03-17", "1, 5000, CLEARANCE, 4, 2026-03-20", "1, B, REGULAR, 9999999999999999, 2026-03-20")
	s.executePrices("2026-03-20")
	s.Expect(tagOfA, "4|4|Y")
	s.Expect(`SELECT status FROM price_change WHERE item <> 'LONELY' ORDER BY row_id`, "superseded; executed; executed; executed; executed; failed")
	s.post("if_receipt", receipt, "1, A, 2026-03-17, 10, 2")
	s.Run("revalue", 2)
	s.Expect(`SELECT to_char(tran_date, 'DD'), tran_code, sum(units), sum(total_retail) FROM tran_data
		WHERE item = 'A' AND tran_code <> 0 GROUP BY 1, 2 ORDER BY 1, 2`,
		"16|16|100|200; 17|13|100|100; 17|20|10|20; 18|11|110|440; 20|16|110|220")
	s.Expect(`SELECT old_unit_retail, unit_retail FROM price_hist WHERE item = 'A' ORDER BY action_date`, "5|3; 3|2; 2|6; 6|4")

	s.refuses("if_price_change", price,
		"1, A, REGULAR, , 2026-03-20 -> MISSING_VALUE", "1, NOPE, REGULAR, 1, 2026-03-20 -> ITEM_NOT_FOUND", "77, A, REGULAR, 1, 2026-03-20 -> STORE_NOT_FOUND",
		"3, LONELY, REGULAR, 1, 2026-03-20 -> ITEM_NOT_RANGED", "1, A, SALE, 1, 2026-03-20 -> INVALID_VALUE", "1, A, REGULAR, -1, 2026-03-20 -> NEGATIVE_PRICE",
		"1, A, REGULAR, 1, 2026-03-20, 2026-03-21 -> INVALID_VALUE", "1, A, PROMOTION, 1, 2026-03-20, 2026-03-19 -> INVALID_VALUE")
	s.expectBalanced()
}

func TestAPromotionFallsBackToThePriceThenInForce(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.post("if_price_change", price,
		"1, A, PROMOTION, 4, 2026-03-15, 2026-03-31", "1, A, PROMOTION, 3, 2026-03-16, 2026-03-16", "1, A, REGULAR, 6, 2026-03-17")
	for _, day := range []struct{ date, want string }{{"2026-03-15", "5|4|N"}, {"2026-03-16", "5|3|N"}, {"2026-03-17", "6|4|N"}} {
		s.executePrices(day.date)
		s.Expect(tagOfA, day.want)
	}
	s.post("if_price_change", price, "1, A, PROMOTION, 4, 2026-03-15, 2026-03-17") // ends it early
	s.executePrices("2026-03-18")
	s.Expect(tagOfA, "6|6|N")
	s.Get("price_hist/").Has("items.*.selling_unit_retail", "4,3,3,4,4,6")

	s.post("if_tran_data", sale, "1, A, 2026-03-14, 1, 5", "1, A, 2026-03-15, 10, 4", "1, A, 2026-03-16, 10, 3", "1, A, 2026-03-17, -1, 4", "1, A, 2026-03-18, 1, 5.5")
	s.Expect(`SELECT units, total_retail FROM tran_data WHERE tran_code = 15 ORDER BY tran_date`, "10|10; 10|20; -1|-2")
	s.Expect(`SELECT tran_date, total_retail FROM tran_data WHERE tran_code = 19`, "2026-03-18|0.5")
	s.expectBalanced()
}
