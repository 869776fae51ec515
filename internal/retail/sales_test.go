package retail_test

import (
	"fmt"
	"strings"
	"testing"

	"backroom/internal/fronts/server"
	. "backroom/internal/fronts/server/servertest"
)

func TestEachLineGetsTheFirstRuleThatItBreaks(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.OpenShop()
	s.Exec(`UPDATE item_master SET status = 'C' WHERE item = 'B'`)
	day := func(offset int) string {
		return fmt.Sprintf(`"tran_date":%q`, s.Query(`SELECT current_date + $1::int`, offset))
	}
	lines := []struct{ members, want string }{ // an error code, or units|retail|cost
		{`"quantity":2`, "2|10|4"},
		{`"quantity":-1,"discount_amount":-1,"total_retail":-4`, "-1|-4|-2"},
		{`"quantity":0`, "0|0|0"},
		{`"unit_retail":0`, "1|0|2"},
		{`"unit_retail":0.001`, "1|0.001|2"},
		{`"quantity":0.3333,"unit_retail":0.5`, "0.3333|0.1667|0.6666"},
		{`"item":"B","quantity":500`, "500|2500|1000"},
		{`"item":"5000"`, "1|5|2"},
		{`"item":"CHEESE","quantity":250,"selling_uom":"g","unit_retail":0.02`, "0.25|5|0.5"},
		{`"item":"CHEESE","selling_uom":"LB"`, "0.4536|5|0.9072"},
		{`"currency_code":"usd","total_retail":5.0099`, "1|5.0099|2"},
		{`"store":3,"total_retail":5.99`, "1|5.99|2"},
		{day(1), "1|5|2"},
		{`"quantity":null,"item":"NOPE"`, "MISSING_VALUE"},
		{`"item":""`, "MISSING_VALUE"},
		{`"store":null`, "MISSING_VALUE"},
		{`"item":"a","store":9`, "ITEM_NOT_FOUND"},
		{`"store":9,"item":"LONELY"`, "STORE_NOT_ACTIVE"},
		{`"store":77`, "STORE_NOT_ACTIVE"},
		{`"item":"LONELY","currency_code":"EUR"`, "ITEM_NOT_RANGED"},
		{`"currency_code":"EUR","selling_uom":"KG"`, "CURRENCY_MISMATCH"},
		{`"selling_uom":"KG","unit_retail":-1`, "UOM_MISMATCH"},
		{`"selling_uom":"BOX"`, "UOM_MISMATCH"},
		{`"unit_retail":-1,"total_retail":9`, "NEGATIVE_PRICE"},
		{`"total_retail":5.01,` + day(2), "TOTAL_MISMATCH"},
		{`"store":3,"total_retail":6`, "TOTAL_MISMATCH"},
		{day(2), "FUTURE_DATE"},
		{`"quantity":99999999,"unit_retail":9999999999999999`, "OUT_OF_RANGE"},
		{`"item":"CHEESE","store":2,"quantity":-99999999,"unit_retail":0`, "OUT_OF_RANGE"},
		{`"quantity":99999999,"selling_uom":"DZ"`, "OUT_OF_RANGE"},
	}
	var rows []string
	for i, line := range lines {
		rows = append(rows, Sale(line.members, fmt.Sprintf(`"line_no":%d`, i)))
	}
	s.Promote("if_tran_data", "saposupld", Array(rows...)).Has("rows_promoted", "13", "rows_rejected", "17")
	for i, line := range lines {
		got := s.Query(`SELECT units, total_retail, total_cost FROM tran_data WHERE line_no = $1 AND tran_code = 1`, i) +
			s.Query(`SELECT error_code FROM if_tran_data WHERE line_no = $1 AND status = 'R' AND error_msg <> '' AND error_detail <> ''`, i)
		if got != line.want {
			t.Errorf("%s: got %s, want %s", line.members, got, line.want)
		}
	}
	s.Expect(`SELECT item, stock_on_hand FROM item_loc_soh WHERE loc = 1 ORDER BY 1`, "A|93.6667; B|-400; CHEESE|99.2964")
	s.Expect(`SELECT item, dept FROM tran_data WHERE line_no = 7`, "A|10")
	s.Expect(`SELECT count(DISTINCT error_code), count(DISTINCT error_msg) FROM if_tran_data`, "10|10")

	s.Exec(`UPDATE period SET vdate = current_date + 1; UPDATE if_tran_data SET status = 'N' WHERE error_code = 'FUTURE_DATE'`)
	s.Run("saposupld", 1).Has("rows_promoted", "1")
}

func TestANumberedLinePostsOnce(t *testing.T) {
	t.Parallel()
	for _, chunkRows := range []int{1, 1000} {
		s := Start(t, func(s *server.Settings) { s.Batch.ChunkRows = chunkRows })
		s.OpenShop()
		line := func(no int, more ...string) string {
			return Sale(append(more, fmt.Sprintf(`"tran_no":"T1","line_no":%d`, no))...)
		}
		s.Promote("if_tran_data", "saposupld", Array(
			line(1, `"quantity":7`), line(1), line(1, `"register_id":""`), line(65), line(-63), line(63),
			line(2, `"item":"NOPE"`), line(2), // a rejected line does not stand in the way of its correction
			line(1, `"register_id":"R2"`), line(1, `"store":2`), line(1, `"tran_date":"2026-03-13"`),
			Sale(`"tran_no":"T1"`), Sale(`"tran_no":"T1"`), Sale(), Sale(),
		)).Has("rows_promoted", "12", "rows_rejected", "3")
		s.Expect(`SELECT units FROM tran_data WHERE line_no = 1 ORDER BY row_id LIMIT 1`, "7")

		s.Exec(`INSERT INTO if_tran_data (store, register_id, tran_date, item, quantity, unit_retail, tran_no, line_no) VALUES (1, '', '2026-03-14', 'B', 1, 1, 'T1', 63)`)
		s.Promote("if_tran_data", "saposupld", Array(line(65), line(3))).Has("rows_promoted", "1", "rows_rejected", "2")
		s.Promote("if_tran_data", "saposupld", Array(line(3), line(1))).Has("rows_promoted", "0")
		s.Get("rejections/summary").Has("items.*.error_code", "CONFLICT,DUPLICATE,ITEM_NOT_FOUND", "items.*.rejected_count", "4,2,1")
	}
}

func TestRowsFromPlainSQLArePromotedLikeAnyOthers(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.OpenShop()
	s.Exec(`INSERT INTO if_tran_data (store, tran_date, item, quantity, unit_retail, status) VALUES
		(1, '2026-03-14', 'A', 1, 5, 'V'), (1, '2026-03-14', 'A', 1, 5, NULL), (1, '2026-03-14', 'A', 1, 5, 'R'),
		(1, '2026-03-14', 'A', 'NaN', 5, 'N'), (1, 'infinity', 'A', 1, 5, 'N'), (1, '4000-01-01 BC', 'A', 1, 5, 'N'),
		(9223372036854775807, '2026-03-14', 'A', 1, 5, 'N'), (1, '2026-03-14', '', 1, 5, 'N');
		INSERT INTO if_tran_data DEFAULT VALUES`)
	conn, err := s.Pool.Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	_, err = conn.Conn().PgConn().CopyFrom(t.Context(), strings.NewReader("2,2026-03-14,B,3,5\n"), `COPY if_tran_data (store, tran_date, item, quantity, unit_retail) FROM STDIN CSV`)
	if conn.Release(); err != nil {
		t.Fatal(err)
	}
	s.Get("staging_health/if_tran_data").Has("waiting", "9", "rejected", "1")
	s.Run("saposupld", 8).Has("rows_promoted", "3", "rows_rejected", "6")
	s.Expect(`SELECT error_code FROM if_tran_data ORDER BY tran_data_id`,
		"; OUT_OF_RANGE; FUTURE_DATE; OUT_OF_RANGE; STORE_NOT_ACTIVE; MISSING_VALUE; MISSING_VALUE")
	s.Expect(`SELECT sum(units), count(load_id) FROM tran_data WHERE tran_code = 1`, "5|0")
	s.Get("if_tran_data/").Is(200).Has("count", "7")
	s.Get("staging_health/if_tran_data").Has("waiting", "0", "rejected", "7")
}
