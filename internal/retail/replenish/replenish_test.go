package replenish_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"backroom/internal/fronts/server"
	. "backroom/internal/fronts/server/servertest"
)

// chain ranges items at stores 1 and 2 (USD), each in a department of its own. An item is its name and
// its members of if_item_loc. Suppliers 1 and 2 take USD and EUR, and 9 is inactive.
func chain(t *testing.T, items map[string]string) *Server {
	s := Start(t, func(s *server.Settings) { s.Batch.ChunkRows = 2 })
	s.SetVdate("2026-03-15")
	s.Promote("if_store", "store_upload", `{"store":1,"store_name":"One","currency_code":"USD"} {"store":2,"store_name":"Two","currency_code":"USD"}`)
	s.Exec(`INSERT INTO sups VALUES (1, 'Near', 'USD', 'A'), (2, 'Far', 'EUR', 'A'), (9, 'Gone', 'USD', 'I')`)
	var masters, ranging []string
	for item, members := range items {
		if !strings.Contains(members, "supplier") {
			members += `,"supplier":1`
		}
		masters = append(masters, fmt.Sprintf(`{"item":%q,"item_desc":"x","dept":%d}`, item, len(masters)))
		for loc := 1; loc <= 2; loc++ {
			ranging = append(ranging, fmt.Sprintf(`{"loc":%d,"item":%q,"unit_retail":5,"unit_cost":2,%s}`, loc, item, members))
		}
	}
	s.Promote("if_item", "item_upload", Array(masters...))
	s.Promote("if_item_loc", "item_loc_upload", Array(ranging...)).Has("rows_rejected", "0")
	return s
}

const ordered = `SELECT item, sum(qty_ordered) FROM ordloc WHERE loc = 1 GROUP BY 1 ORDER BY 1`

func night(s *Server) {
	s.Run("replenish", 8)
	s.Run("auto_po_create", 2)
}

func TestANeedRoundsToWholeCasesAndIsOrderedOnce(t *testing.T) {
	t.Parallel()
	items := map[string]string{}
	for _, need := range []int{7, 8, 12, 18, 27, 29, 35} {
		items[fmt.Sprintf("%02d", need)] = fmt.Sprintf(`"repl_method":"C","max_stock":%d,"case_size":10`, need)
	}
	s := chain(t, items)
	s.SetOptions(`{"round_up_percent":80}`)
	const want = "07|10; 08|10; 12|10; 18|20; 27|20; 29|30; 35|30"
	s.Run("replenish", 3).Has("rows_promoted", "14")
	night(s)
	s.Expect(ordered, want)
	s.Get("repl_results/1,12").Has("net_stock", "0", "order_up_to", "12", "order_qty", "10", "order_no", "1000000000000")
	s.Expect(`SELECT order_no % 10, supplier, origin, written_date, min(loc), max(loc), min(unit_cost) FROM ordhead JOIN ordloc USING (order_no) GROUP BY ordhead.order_no ORDER BY 1`,
		"0|1|replenishment|2026-03-15|1|1|2; 1|1|replenishment|2026-03-15|2|2|2")

	s.Run("auto_po_create", 2).Has("rows_promoted", "0")
	night(s)
	s.Expect(ordered, want) // not even for those that were rounded down

	s.Promote("if_tran_data", "saposupld", Sale(`"item":"12"`))
	night(s)
	s.Expect(ordered, strings.Replace(want, "12|10", "12|20", 1))
}

func TestEachMethodAndWhatIsNotOrdered(t *testing.T) {
	t.Parallel()
	const ten = `"repl_method":"C","max_stock":10`
	s := chain(t, map[string]string{
		"at-min":    `"repl_method":"M","min_stock":5,"max_stock":20,"stock_on_hand":5`,
		"below-min": `"repl_method":"M","min_stock":5,"max_stock":20,"stock_on_hand":4`,
		"half-case": `"repl_method":"C","max_stock":15,"case_size":10`,
		"negative":  ten + `,"stock_on_hand":-3`,
		"time":      `"repl_method":"T","lead_time_days":2,"min_days":3,"max_days":8,"stock_on_hand":329`,
		"no-sales":  `"repl_method":"T","min_days":3,"max_days":8`,
		"owed":      `"repl_method":"T","min_days":3,"max_days":8,"stock_on_hand":-2`,
		"no-method": `"max_stock":10`, "inactive": ten + `,"status":"I"`, "clearance": ten, "pack": ten, "in-pack": ten,
		"euro": ten + `,"supplier":2`, "gone": ten + `,"supplier":9`, "nobody": ten + `,"supplier":null`,
		"vast": `"repl_method":"C","max_stock":99999999,"stock_on_hand":-5`,
	})
	s.Exec(`UPDATE item_loc SET clear_ind = 'Y' WHERE item = 'clearance';
		INSERT INTO packitem VALUES ('pack', 'in-pack', 3);
		INSERT INTO ordhead VALUES (1, 1, 'USD', 'A', '2026-03-01', NULL, 'feed');
		INSERT INTO ordloc (order_no, loc, item, qty_ordered, qty_received, unit_cost) VALUES (1, 1, 'pack', 3, 1, 1)`)
	s.Promote("if_tran_data", "saposupld", Sale(`"item":"time"`, `"quantity":280`)) // 10 a day, and 49 left of the 50 for 5 days
	night(s)
	s.Expect(ordered, "below-min|16; half-case|20; in-pack|4; negative|13; owed|2; pack|3; time|51")
	s.Expect(`SELECT item, error_code FROM repl_results WHERE loc = 1 AND order_no IS NULL ORDER BY 1`,
		"euro|RATE_NOT_FOUND; gone|SUPPLIER_NOT_ACTIVE; nobody|NO_SUPPLIER; vast|OUT_OF_RANGE")

	s.Exec(`INSERT INTO currency_rates VALUES ('EUR', '2026-03-01', 0.87777), ('EUR', '2026-03-16', 5)`)
	s.Run("auto_po_create", 1).Has("rows_promoted", "2", "rows_rejected", "2")
	s.Expect(`SELECT currency_code, unit_cost FROM ordhead JOIN ordloc USING (order_no) WHERE item = 'euro' AND loc = 1`, "EUR|1.7555")
}

func TestRollingDemandEqualsTheLast28Days(t *testing.T) {
	t.Parallel()
	const supply = `"repl_method":"T","min_days":28,"max_days":28,"stock_on_hand":-1000000`
	s := chain(t, map[string]string{"A": supply, "B": supply})
	random := rand.New(rand.NewPCG(28, 0))
	day := time.Date(2026, 3, 15, 0, 0, 0, 0, time.UTC)
	for round, step := range []int{0, 1, 1, 0, 5, 13, 1, -2, 20, 1} {
		// B's sales are left out while no store has it on time supply.
		s.Exec(`UPDATE item_loc SET repl_method = CASE WHEN $1::int % 3 >= loc THEN 'T' END WHERE item = 'B'`, round)
		day = day.AddDate(0, 0, step)
		s.SetVdate(day.Format(time.DateOnly))
		var sales []string
		for range 30 {
			sales = append(sales, Sale(fmt.Sprintf(`"store":%d,"item":"%c","quantity":%d.5,"tran_date":"%s"`,
				1+random.IntN(2), 'A'+random.IntN(2), random.IntN(9)-1, day.AddDate(0, 0, 1-random.IntN(35)).Format(time.DateOnly))))
		}
		s.Post("if_tran_data/", Array(sales...))
		s.Run("saposupld", 1)
		s.Run("replenish", 2)
		s.Expect(`SELECT loc, item, order_point FROM repl_results ORDER BY 1, 2`, s.Query(`
			SELECT location, item, greatest(sum(units) FILTER (WHERE tran_date > last - 28 AND tran_date <= last), 0)
			  FROM tran_data, (SELECT vdate - (NOT EXISTS (SELECT FROM tran_data WHERE tran_code = 1 AND tran_date = vdate))::int AS last FROM period) p
			 WHERE tran_code = 1 AND (location, item) IN (SELECT loc, item FROM item_loc WHERE repl_method = 'T') GROUP BY 1, 2 ORDER BY 1, 2`))
	}
}

func TestAnItemRangedAfterTheFirstNightHasAllItsSalesOnceItIsOnTimeSupply(t *testing.T) {
	t.Parallel()
	s := chain(t, map[string]string{"T": `"repl_method":"T","min_days":28,"max_days":28`})
	night(s)
	s.Promote("if_item", "item_upload", `{"item":"A","item_desc":"x","dept":7}`)
	s.Promote("if_item_loc", "item_loc_upload", `{"loc":1,"item":"A","unit_retail":5,"supplier":1,"stock_on_hand":35}`)
	for range 3 {
		s.Promote("if_tran_data", "saposupld", Sale(`"quantity":10`))
		night(s)
	}
	s.Expect(`TABLE backroom.demand_ignored`, "A")
	s.Exec(`UPDATE item_loc SET repl_method = 'T', min_days = 28, max_days = 28 WHERE item = 'A'`)
	night(s)
	s.Expect(ordered, "A|25")
}

func TestFailuresAndRestartsInAnyOrderNeverOrderTwice(t *testing.T) {
	t.Parallel()
	const ten = `"repl_method":"C","max_stock":10`
	s := chain(t, map[string]string{"A": ten, "B": ten})
	s.Exec(`ALTER TABLE backroom.repl_need ADD CONSTRAINT broken CHECK (loc <> 2)`)
	stale := s.Fails(`{"program":"replenish"}`, "broken")
	s.Fails(`{"program":"auto_po_create"}`, "batch "+stale+" of replenish has not completed")
	s.Exec(`ALTER TABLE backroom.repl_need DROP CONSTRAINT broken; ALTER TABLE ordloc ADD CONSTRAINT broken CHECK (loc <> 2)`)
	s.Run("replenish", 8)
	s.Exec(`ALTER TABLE backroom.repl_order ADD CONSTRAINT broken CHECK (loc <> 2)`)
	s.Fails(`{"program":"auto_po_create"}`, "broken") // which uses up no number
	s.Exec(`ALTER TABLE backroom.repl_order DROP CONSTRAINT broken`)
	half := s.Fails(`{"program":"auto_po_create","threads":1}`, "broken")
	s.Expect(`SELECT order_no FROM ordhead`, "1000000000000")

	s.Exec(`ALTER TABLE ordloc DROP CONSTRAINT broken`)
	night(s)
	s.Restart(stale)
	s.Restart(half)
	s.Run("auto_po_create", 3)
	s.Expect(`SELECT loc, item, qty_ordered FROM ordloc ORDER BY 1, 2`, "1|A|10; 1|B|10; 2|A|10; 2|B|10")
}
