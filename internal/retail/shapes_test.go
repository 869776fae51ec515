package retail_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"backroom/internal/fronts/server"
)

func TestTheStockProgramsDependOnNeitherThreadsNorChunks(t *testing.T) {
	t.Parallel()
	var first string
	for _, shape := range []struct{ threads, chunkRows int }{{1, 10_000}, {3, 4}} {
		s := openShop(t, func(s *server.Settings) { s.Batch.ChunkRows = shape.chunkRows })
		random := rand.New(rand.NewPCG(1, 0))
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		fill := func(table, columns, pattern string) {
			rows := make([]string, 40)
			for i := range rows {
				rows[i] = strings.NewReplacer(
					"LOC", pick("1", "2", "3"), "OTHER", pick("1", "2", "3"), "ITEM", pick("A", "A", "B", "CHEESE", "5000", "DUO"),
					"DATE", fmt.Sprint("2026-03-", 10+random.IntN(8)), "UNITS", pick("1", "2.5", "0.3333", "70"), "MONEY", pick("0", "1.99", "3.3333", "7"),
					"NO", fmt.Sprint(random.IntN(15)), "TYPE", pick("REGULAR", "CLEARANCE", "PROMOTION"), "ORDER", pick("", "1", "2", "3"),
				).Replace(pattern)
			}
			s.stage(table, columns, rows...)
		}
		for _, vdate := range []string{"2026-03-13", "2026-03-16"} {
			fill("if_order", order, "NO, 7, LOC, ITEM, UNITS, MONEY")
			fill("if_order", order, "NO, 7, LOC, ITEM, UNITS, MONEY")
			fill("if_price_change", price, "LOC, ITEM, TYPE, MONEY, DATE")
			fill("if_tran_data", sale, "LOC, ITEM, DATE, UNITS, MONEY")
			fill("if_receipt", receipt, "LOC, ITEM, DATE, UNITS, MONEY, ORDER, R, NO")
			fill("if_transfer", transfer, "LOC, OTHER, ITEM, DATE, UNITS, T, NO")
			fill("if_inv_adj", adjustment, "LOC, ITEM, DATE, -UNITS, Lost")
			fill("if_stock_count", count, "LOC, ITEM, DATE, UNITS")
			s.Exec(`UPDATE period SET vdate = $1`, vdate)
			for program := range strings.FieldsSeq("order_upload price_upload price_change_execute clearance_execute promotion_execute saposupld wac_calc inv_adj_post stock_count_post revalue") {
				s.Run(program, shape.threads)
			}
		}
		s.expectBalanced()
		s.Expect(`SELECT string_agg(DISTINCT tran_code::text, ' ') FROM tran_data`, "0 1 11 13 15 16 19 20 22 30 32 41 70")
		var result []string
		for _, table := range []string{
			"item_loc", "item_loc_soh", "ordloc", "ordhead", "stock_count", "(SELECT row_id, status FROM price_change)",
			"(SELECT loc, item, action_date, change_type, unit_retail, selling_unit_retail FROM price_hist)",
			"(SELECT row_id, tran_code, location, item, tran_date, units, total_retail, total_cost, retail_residual, cost_residual FROM tran_data)",
			"(SELECT order_id, error_code FROM if_order)", "(SELECT receipt_id, error_code FROM if_receipt)", "(SELECT transfer_id, error_code FROM if_transfer)",
		} {
			result = append(result, s.Query(`SELECT t::text FROM `+table+` t ORDER BY 1`))
		}
		if all := strings.Join(result, "\n"); first == "" {
			first = all
		} else if all != first {
			t.Errorf("%+v gives\n%s\nbut one thread gives\n%s", shape, all, first)
		}
	}
}
