package retail_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"backroom/internal/fronts/server"
	. "backroom/internal/fronts/server/servertest"
	"backroom/internal/platform/auth"
	"backroom/internal/platform/feed"
)

const (
	tillLine       = "store, tran_date, unit_retail, tran_no, item, quantity, line_no, register_id"
	stockOfAAndB   = `SELECT stock_on_hand FROM item_loc_soh WHERE loc = 1 AND item IN ('A', 'B') ORDER BY item`
	rejectedSales  = `SELECT error_code FROM if_tran_data ORDER BY tran_data_id`
	storeDateAndAt = "1, 2026-03-14, 5, "
)

// sell stages one load of lines at store 1. Each is a receipt, an item, a quantity and, optionally, a line and a register.
func (s shop) sell(lines ...string) *Reply {
	s.T.Helper()
	rows := make([]string, len(lines))
	for i, line := range lines {
		rows[i] = storeDateAndAt + line
	}
	return s.stage("if_tran_data", tillLine, rows...)
}

func inChunksOf(rows int) func(*server.Settings) {
	return func(s *server.Settings) { s.Batch.ChunkRows = rows }
}

func TestALaterLoadOfAReceiptWithNoLineNumbers(t *testing.T) {
	t.Parallel()
	// T is the receipt, and U another. Loads have | between them, and their lines have ;.
	cases := []struct{ name, loads, sold, rejected string }{
		{"an overlapping export", "T A 2 | T A 2; U A 1", "3", "DUPLICATE"},
		{"all the posted lines and more", "T A 1; T B 2 | T B 2; T A 1; T A 1; T B 4", "8", "DUPLICATE; DUPLICATE"},
		{"none of them", "T A 1; T B 2 | T A 4; T B 8", "15", ""},
		{"some of them", "T A 1; T B 2 | T A 1; T B 4", "3", "CONFLICT; CONFLICT"},
		{"one of two equal lines", "T A 1; T A 1 | T A 1; U B 4", "6", "CONFLICT"},
		{"line by line", "T A 1 | T A 1 | T A 1", "3", ""},
		{"line by line, then whole", "T A 1 | T A 1 | T A 1; T A 1; T B 4", "6", "DUPLICATE; DUPLICATE"},
		{"growing exports", "T A 1; U A 2 | T A 1; T B 4 | T A 1; T B 4; T B 8", "15", "DUPLICATE; DUPLICATE; DUPLICATE"},
		{"by its barcode, with zeros", "T7 A 1; 7 B 2 | T7 5000 1.00; 007 B 2", "3", "DUPLICATE; DUPLICATE"},
		{"a pack", "T DUO 1; T A 4 | T A 4; T DUO 1", "7", "DUPLICATE; DUPLICATE"},
		{"now with line numbers", "T A 1; T B 2 | T A 1 101; T B 2 102; T B 4 103 | T A 1 101; T B 4 103",
			"7", "DUPLICATE; DUPLICATE; CONFLICT; DUPLICATE"},
		{"now without them", "T A 1 1; T B 2 100 | T A 1; T B 2", "3", "DUPLICATE; DUPLICATE"},
	}
	for _, shape := range []struct {
		chunkRows int
		eachAlone bool
	}{{1, true}, {1, false}, {1000, false}} {
		s := openShop(t, inChunksOf(shape.chunkRows))
		for n, c := range cases {
			for load := range strings.SplitSeq(c.loads, " | ") {
				var lines []string
				for line := range strings.SplitSeq(load, "; ") {
					values := append(strings.Fields(line), "")[:4]
					lines = append(lines, fmt.Sprintf("%s, R%d", strings.Join(values, ","), n))
				}
				if s.sell(lines...); shape.eachAlone {
					s.Run("saposupld", 1)
				}
			}
		}
		s.Run("saposupld", 2)
		for _, when := range []string{"at first", "after a retry"} {
			for n, c := range cases {
				got := s.Query(`SELECT (SELECT sum(units) FROM tran_data WHERE register_id = $1 AND tran_code = 1),
					(SELECT string_agg(error_code, '; ' ORDER BY tran_data_id) FROM if_tran_data WHERE register_id = $1)`, fmt.Sprint("R", n))
				if want := c.sold + "|" + c.rejected; got != want {
					t.Errorf("%s, %+v, %s: got %s, want %s", c.name, shape, when, got, want)
				}
			}
			s.Post("rejections/retry", `{"staging_table":"if_tran_data"}`).Is(http.StatusOK)
			s.Run("saposupld", 1).Has("rows_promoted", "0")
		}
	}
}

// Exports that overlap, some of whose lines wait for their item, post each sale once.
func TestOverlappingExportsPostEachLineOnce(t *testing.T) {
	t.Parallel()
	for seed, chunkRows := range []int{3, 7, 1000} {
		s, random := openShop(t, inChunksOf(chunkRows)), rand.New(rand.NewPCG(uint64(seed), 15))
		var receipts [][]string
		units := 0
		for no := range 40 {
			var lines []string
			numbered := random.IntN(2) == 0
			for line := range 1 + random.IntN(4) {
				quantity, lineNo := 1+random.IntN(2), ""
				if numbered {
					lineNo = fmt.Sprint(line)
				}
				lines = append(lines, fmt.Sprintf("%d, %s, %d, %s", no, []string{"A", "B", "LONELY"}[random.IntN(3)], quantity, lineNo))
				units += quantity
			}
			receipts = append(receipts, lines)
		}
		for end := 4; end <= len(receipts); end += 4 {
			var export []string
			for _, lines := range receipts[max(end-4-random.IntN(8), 0):end] {
				zeros := strings.Repeat("0", random.IntN(3))
				for _, line := range lines {
					export = append(export, zeros+line)
				}
			}
			random.Shuffle(len(export), func(i, j int) { export[i], export[j] = export[j], export[i] })
			if s.sell(export...); random.IntN(2) == 0 {
				s.Run("saposupld", 2)
			}
			if random.IntN(3) == 0 {
				s.Exec(`DELETE FROM if_tran_data WHERE error_code = 'DUPLICATE'`)
			}
		}
		s.Run("saposupld", 2)
		s.post("if_item_loc", "loc, item, unit_retail", "1, LONELY, 5")
		s.Run("saposupld", 2)
		s.Expect(`SELECT sum(units) FROM tran_data WHERE tran_code = 1`, fmt.Sprint(units))
		s.Expect(`SELECT DISTINCT error_code FROM if_tran_data`, "DUPLICATE")
	}
}

func TestManyReceiptsAreKnownBesideAnotherDaysNewOnes(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	var lines []string
	for _, day := range []string{"1, 2026-03-13", "1, 2026-03-14", "2, 2026-03-14"} {
		for no := range 250 {
			lines = append(lines, fmt.Sprintf("%s, 5, %d, A, 1, 1", day, no))
		}
		s.post("if_tran_data", tillLine, lines...).Has("rows_promoted", "250")
	}
	s.Expect(`SELECT error_code, count(*) FROM if_tran_data GROUP BY 1`, "DUPLICATE|750")
}

func TestAMendedLineKeepsItsPlaceAmongSingleLines(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	mend := func(load *Reply) {
		t.Helper()
		q := `{"item":"TYPO","load_id":` + load.At("load_id") + `}`
		s.Post("rejections/retry", `{"staging_table":"if_tran_data","q":`+q+`,"set":{"item":"A"}}`).Has("rows", "1")
		s.Run("saposupld", 1)
	}
	basket := s.sell("T, TYPO, 1", "T, B, 1")
	s.sell("T, A, 1")
	single, export := s.sell("U, TYPO, 1"), s.sell("U, TYPO, 1", "V, B, 1")
	s.Run("saposupld", 1)
	mend(basket)
	s.Expect(stockOfAAndB, "98; 98")
	mend(export)
	mend(single)
	s.Expect(stockOfAAndB, "97; 98")
	s.Expect(rejectedSales, "DUPLICATE")
}

func TestAWarehouseLineWithNoNumberPostsOnceUnlessItsKeyIsNew(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	const carton = `{"loc":1,"item":"A","tran_date":"2026-03-14","quantity":-1,"reason":"Lost","adj_no":"7"}`
	s.Post("if_inv_adj/", carton)
	s.Post("if_inv_adj/", carton)
	s.Post("if_inv_adj/", carton, "Idempotency-Key", "another carton")
	s.Run("inv_adj_post", 1).Has("rows_promoted", "2")
	s.Expect(`SELECT error_code FROM if_inv_adj`, "DUPLICATE")

	// The order's cost is the same, stated or not.
	s.post("if_order", order, "1, 7, 1, A, 10, 2", "1, 7, 1, B, 10, 2")
	s.post("if_receipt", receipt, "1, A, 2026-03-14, 5, , 1, R7", "1, B, 2026-03-14, 5, 2, 1, R7", "1, A, 2026-03-14, 5, , 1, R8, 1")
	s.refuses("if_receipt", receipt,
		"1, A, 2026-03-14, 5, 2, 1, R7 -> DUPLICATE", "1, B, 2026-03-14, 5, , 1, R7 -> DUPLICATE",
		"1, A, 2026-03-14, 5, 2, 1, R8, 1 -> DUPLICATE")
}

func TestATransactionIsALoadForPlainSQL(t *testing.T) {
	t.Parallel()
	s := openShop(t, inChunksOf(1))
	insert := func(store int, receipt string) string {
		return fmt.Sprintf(`INSERT INTO if_tran_data (store, tran_date, tran_no, item, quantity, unit_retail, create_datetime)
			VALUES (%d, '2026-03-14', '%s', 'A', 1, 5, '2026-03-14');`, store, receipt)
	}
	s.Exec(insert(2, "T1"))
	s.Exec(insert(2, "T1"))
	s.Run("saposupld", 1).Has("rows_promoted", "2")
	s.Exec(insert(1, "T2") + insert(2, "T1") + insert(2, "T1"))
	s.Run("saposupld", 1).Has("rows_promoted", "1")
	s.Exec(insert(1, "T3") + insert(1, "T2"))
	s.Run("saposupld", 1).Has("rows_promoted", "1")
	s.Exec(insert(1, "T3") + `INSERT INTO if_tran_data (store, tran_date, item, quantity, unit_retail) VALUES (1, '2026-03-14', 'B', 1, 5)`)
	s.Run("saposupld", 1).Has("rows_promoted", "1")
	s.Expect(rejectedSales, "DUPLICATE; DUPLICATE; DUPLICATE; DUPLICATE")
}

func TestPostedNumbersAreComparedByWhatTheySay(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.sell("1001, A, 2, 1, 1", "0, A, 1, 1, 0", "0A, A, 1, 1, 1")
	s.Run("saposupld", 1)
	s.sell("0000001001, A, 2, 1, 00001", "000.0, A, 1, 1, 00", "A, A, 1, 1, 1", "1001, A, 3, 1, 1")
	s.Post("if_tran_data/", Sale(`"tran_no":"1001","register_id":"1","line_no":1,"item":"5000","quantity":"2.0"`,
		`"selling_uom":"ea","discount_amount":0,"total_retail":10,"currency_code":"USD"`))
	s.Post("if_tran_data/", Sale(`"tran_no":"1001","register_id":"1","line_no":1,"quantity":2,"discount_amount":1`))
	s.Post("if_tran_data/", Sale(`"tran_no":"1001","register_id":"1","line_no":1,"quantity":2,"tran_date":"2026-03-13"`))
	s.Run("saposupld", 1).Has("rows_promoted", "2")
	s.Expect(rejectedSales, "DUPLICATE; DUPLICATE; CONFLICT; DUPLICATE; CONFLICT")
	s.Expect(`SELECT regexp_replace(error_detail, 'load \d+', 'load N') FROM if_tran_data WHERE quantity = 3`,
		`store 1, tran_date 2026-03-14, register_id "1", tran_no "1001", line_no 1, item "A", quantity 3, unit_retail 5; `+
			`load N posted another line under these numbers: item "A", quantity 2, unit_retail 5`)
}

func TestAWarehouseDocumentIsKnownOnAnotherDate(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.post("if_order", order, "1, 7, 1, A, 10, 1", "2, 7, 1, B, 10, 1")
	s.post("if_transfer", transfer, "1, 2, A, 2026-03-10, 10, T1, 1", "1, 2, A, 2025-12-10, 1, OLD, 1", "1, 2, B, 2026-03-10, 1, PLAIN")
	s.post("if_receipt", receipt, "1, A, 2026-03-10, 10, , 1, R7, 1", "1, B, 2026-03-10, 4, , 2, R8, 1")
	s.post("if_inv_adj", adjustment, "1, A, 2026-03-10, -1, Lost, 9, 1")

	s.refuses("if_transfer", transfer, "1, 2, A, 2026-03-12, 8, T1, 1 -> CONFLICT", "1, 3, A, 2026-03-10, 10, T1, 1 -> CONFLICT",
		"1, 2, A, 2026-03-10, 1, OLD, 1 -> CONFLICT", "1, 2, B, 2026-03-11, 1, PLAIN -> CONFLICT",
		"1, 2, A, 2026-03-10, 10, T1, 1 -> DUPLICATE")
	s.refuses("if_receipt", receipt, "1, A, 2026-03-11, 10, , 1, R7, 1 -> CONFLICT", "1, B, 2026-03-11, 7, , 2, R8, 1 -> CONFLICT")
	s.refuses("if_inv_adj", adjustment, "1, 5000, 2026-03-09, -1, Lost, 09, 1 -> CONFLICT")

	// Another item, another line, another sender, 91 days on, and the rest of an order.
	s.post("if_transfer", transfer, "1, 2, B, 2026-03-12, 8, T1, 1", "1, 2, A, 2026-03-12, 8, T1, 2", "2, 1, A, 2026-03-12, 8, T1, 1",
		"1, 2, A, 2026-03-11, 1, OLD, 1").Has("rows_promoted", "4")
	s.post("if_receipt", receipt, "1, B, 2026-03-11, 6, , 2, R8, 1").Has("rows_promoted", "1")
	s.refuses("if_receipt", receipt, "1, B, 2026-03-11, 6, , 2, R8, 1 -> DUPLICATE")
}

func TestAConflictShowsOnlyWhatTheCallerMayRead(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	till := func(id string, reads ...string) *Caller {
		return s.Client(auth.Client{ID: id, Role: auth.Feeder, Tables: []string{"if_tran_data"}, Reads: reads, Stores: []int64{1}})
	}
	first, second, trusted := till("first"), till("second"), till("trusted", "tran_data")
	first.Post("if_tran_data/", Sale(`"tran_no":"T","line_no":1,"unit_retail":7.77`)).Is(http.StatusCreated)
	for _, sender := range []*Caller{first, second, trusted} {
		sender.Post("if_tran_data/", Sale(`"tran_no":"T","line_no":1,"unit_retail":8.88`)).Is(http.StatusCreated)
	}
	s.Run("saposupld", 1).Has("rows_rejected", "3")
	for caller, want := range map[*Caller]int{first: 1, second: 0, trusted: 1, s.Caller: 3} {
		details := caller.Get("rejections/").At("items.*.error_detail")
		if strings.Count(details, "unit_retail 7.77") != want || !strings.Contains(details, "unit_retail 8.88") {
			t.Errorf("%s reads %s", caller.ID, details)
		}
	}
	if own := second.Get("if_tran_data/").Body; strings.Contains(own, "7.77") {
		t.Errorf("the staging table shows another's sale: %s", own)
	}
	second.Get(Q("rejections/", `{"error_detail":{"$instr":"7.77"}}`)).Has("count", "0")
}

func TestAnOperatorCanForceWhatWasOnlySuspected(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.sell("T, A, 1, 1", "U, A, 1", "U, B, 1")
	s.sell("T, A, 1, 1", "T, A, 2, 1", "U, A, 1", "T, LONELY, 1, 1")
	s.Run("saposupld", 1)
	s.Expect(rejectedSales, "DUPLICATE; CONFLICT; CONFLICT; ITEM_NOT_RANGED")

	const force = `{"staging_table":"if_tran_data","force":true,"reason":"till 3 was reset"}`
	till := s.Client(auth.Client{ID: "till", Role: auth.Feeder, Tables: []string{"if_tran_data"}})
	till.Post("rejections/retry", force).Is(http.StatusForbidden)
	s.Post("rejections/retry", `{"staging_table":"if_tran_data","force":true,"reason":" "}`).Is(http.StatusBadRequest).Says("reason")
	s.Post("rejections/discard", force).Is(http.StatusBadRequest)
	s.Post("rejections/retry", force).Has("rows", "4")
	s.post("if_item_loc", "loc, item, unit_retail", "1, LONELY, 5")
	s.Run("saposupld", 1).Has("rows_promoted", "3")
	s.Expect(stockOfAAndB, "94; 99")
	s.Expect(rejectedSales, "CONFLICT") // nobody had seen this one suspected
	s.Expect(`SELECT actor, reason, detail->'force' FROM audit WHERE action = 'rejections.retry'`, "admin|till 3 was reset|true")

	s.sell("T, A, 2, 1", "T, A, 1, 1")
	s.Run("saposupld", 1)
	s.Expect(rejectedSales, "CONFLICT; DUPLICATE; DUPLICATE")

	// Neither a broken rule nor an edit that came after it is forced through.
	s.Post("rejections/retry", force).Has("rows", "3")
	s.Do(http.MethodPatch, "if_tran_data/"+s.Query(`SELECT tran_data_id FROM if_tran_data WHERE quantity = 2`), `{"quantity":50}`).Is(http.StatusOK)
	s.Exec(`UPDATE if_tran_data SET unit_retail = -1 WHERE quantity = 1`)
	s.Run("saposupld", 1).Has("rows_promoted", "0")
	s.Expect(rejectedSales, "NEGATIVE_PRICE; CONFLICT; NEGATIVE_PRICE")
}

func TestALineThatIsRejectedTwiceIsReceivedOnce(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	matches := func(lines int) {
		t.Helper()
		s.Run("saposupld", 1)
		s.Post("if_store_day/", fmt.Sprintf(`{"store":1,"tran_date":"2026-03-14","total_lines":%d,"total_retail":%d}`, lines, 5*lines))
		s.Get(Q("store_days/", `{"store":1}`)).Has("items.0.verdict", "matched", "items.0.received_lines", fmt.Sprint(lines))
	}
	for range 2 {
		s.sell("T, A, 1, 1", "T, NOPE, 1, 2")
		matches(2)
	}
	for range 2 {
		s.sell("U, NOPE, 1", "U, NOPE, 1", "U, A, 1", "V, "+strings.Repeat("x", 26)+", 1, 1")
		matches(6)
	}
	s.sell("T, B, 1, 2", "T, B, 1, 1") // the correction of a rejected line, and a CONFLICT
	matches(6)
	s.sell("W, NOPE, 1")
	s.sell("W, NOPE, 1")
	matches(8)
	s.sell("W, NOPE, 1", "W, NOPE, 1", "W, NOPE, 1")
	matches(9)
	for range 2 {
		s.Exec(`INSERT INTO if_tran_data (store, tran_date, tran_no, item, quantity, unit_retail) VALUES (1, '2026-03-14', 'X', 'NOPE', 1, 5)`)
	}
	matches(11)
}

func TestNumbersArePlainAlikeInGoAndInSQL(t *testing.T) {
	t.Parallel()
	s := Start(t)
	for number, want := range map[string]string{
		"007": "7", "000": "0", "70": "70", "070.00": "70", "0.0": "0", "1.50": "1.50",
		"01.": "01.", ".0": ".0", "0A0": "0A0", "1.0.0": "1.0.0", "0٣": "0٣",
	} {
		if got, inSQL := string(feed.PlainNumber([]byte(number))), s.Query(`SELECT backroom.plain_number($1)`, number); got != want || inSQL != want {
			t.Errorf("%s is %s in Go and %s in SQL, want %s", number, got, inSQL, want)
		}
	}
}
