//go:build all

package upgrade_test

const priceChanges = "loc,item,change_type,unit_retail,effective_date"

// totalOf sums a code's units, cost and retail for item A at the case's store.
func totalOf(code string) string {
	return `SELECT sum(units), sum(total_cost), sum(total_retail) FROM tran_data
		WHERE location = $store AND item = 'A' AND tran_code = ` + code
}

const stockOfA = `SELECT stock_on_hand, av_cost, unit_retail FROM item_loc_soh WHERE loc = $store AND item = 'A'`

// dateOrderCases start a replay from the balances that 0.1.0 left.
var dateOrderCases = []upgradeCase{
	{
		name: "what the release valued in order of arrival stays, and later rows follow their dates from there",
		posted: func(s *shop) {
			s.post("if_tran_data", sales, "$store,2026-03-13,A,50,17,1,1,1")
			s.post("if_receipt", receipts, "$store,2026-03-12,A,50,20,R1,1")
		},
		after: func(s *shop) {
			s.post("if_tran_data", sales, "$store,2026-03-14,A,10,20,1,2,1")
			s.post("if_receipt", receipts, "$store,2026-03-10,A,100,25,R2,1")
			s.Run("stock_ledger_post", 2)
			s.expect(stockOfA, "190|20|20")
			s.expect(totalOf("1"), "60|700|1050")
			s.expect(`SELECT sum(residual_retail), sum(till_markdown_retail) FROM month_data WHERE location = $store`,
				"-150|0")
		},
	},
	{
		name:   "receipts that the release's count had seen are averaged in once",
		posted: func(s *shop) { s.post("if_stock_count", counts, "$store,2026-03-13,A,150") },
		after: func(s *shop) {
			for _, receipt := range []string{"$store,2026-03-11,A,30,16,R1,1", "$store,2026-03-12,A,20,16,R2,1"} {
				s.post("if_receipt", receipts, receipt)
				s.Run("stock_ledger_post", 2)
			}
			s.expect(stockOfA, "150|12|20")
			s.expect(`SELECT round(sum(shrink_cost), 2), sum(shrink_retail) FROM month_data WHERE location = $store`, "0|0")
		},
	},
	{
		name: "a movement from before the upgrade respects the release's counts and price changes",
		posted: func(s *shop) {
			s.post("if_price_change", priceChanges, "$store,A,REGULAR,18,2026-03-12")
			s.Run("price_change_execute", 1)
			s.post("if_stock_count", counts, "$store,2026-03-13,A,90")
			s.post("if_tran_data", sales, "$store,2026-03-14,A,5,18,1,1,1")
		},
		after: func(s *shop) {
			s.post("if_tran_data", sales, "$store,2026-03-11,A,4,20,1,2,1")
			s.post("if_price_change", priceChanges, "$store,A,REGULAR,19,2026-03-11")
			s.Run("price_change_execute", 1)
			s.Run("stock_ledger_post", 2)
			s.expect(`SELECT status FROM price_change WHERE loc = $store ORDER BY effective_date`, "superseded; executed")
			s.expect(stockOfA, "85|10|18")
			s.expect(totalOf("41"), "-6|-60|-108")
			s.expect(totalOf("13"), "96|0|192")
			s.expect(`SELECT sum(residual_retail) FROM month_data WHERE location = $store`, "0")
		},
	},
}
