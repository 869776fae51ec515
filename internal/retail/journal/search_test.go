package journal_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "backroom/internal/fronts/server/servertest"
	"backroom/internal/platform/auth"
	"backroom/internal/platform/postgres"
)

// searches are filters, each with the plain SQL that must give the same rows.
var searches = map[string]string{
	`{"item":"CHEESE"}`:                       `item = 'CHEESE'`,
	`{"item":"NONE"}`:                         `false`,
	`{"item":"B","location":2}`:               `item = 'B' AND location = 2`,
	`{"location":2.0,"item":"B"}`:             `item = 'B' AND location = 2`,
	`{"tran_no":"7"}`:                         `tran_no = '7'`,
	`{"tran_no":"NEW"}`:                       `tran_no = 'NEW'`,
	`{"load_id":5}`:                           `load_id = 5`,
	`{"load_id":5.5}`:                         `false`,
	`{"$or":[{"tran_no":"7"},{"load_id":5}]}`: `tran_no = '7' OR load_id = 5`,
	`{"item":{"$or":[{"$eq":"B"},{"$eq":"CHEESE"}]},"tran_no":{"$ne":"7"}}`: `item <> 'A' AND tran_no <> '7'`,
	`{"item":"B","tran_date":{"$between":["2026-02-10","2026-02-11"]}}`: `item = 'B'
		AND tran_date BETWEEN '2026-02-10' AND '2026-02-11'`,
	`{"item":"B","tran_date":{"$lt":"2026-02-11"},"batch_id":{"$gt":5}}`: `item = 'B'
		AND tran_date < '2026-02-11' AND batch_id > 5`,
}

type shop struct {
	*Server
	random *rand.Rand
}

// openShop trades for two months. Each day is a piece of tran_data, and all but the last are indexed.
func openShop(t *testing.T) shop {
	s := shop{Start(t), rand.New(rand.NewPCG(1, 8))}
	s.SetOptions(`{"calendar":"month"}`)
	s.SetVdate("2026-01-10")
	s.RunAll("fiscal_date_update")
	s.OpenShop()
	for _, date := range []string{"2026-01-10", "2026-02-10", "2026-02-11", "2026-02-12"} {
		s.Exec(`SELECT setval('tran_ids', last_value + 250000) FROM tran_ids`)
		s.SetVdate(date)
		s.RunAll("fiscal_date_update")
		s.sell(date)
	}
	s.awaitIndex()
	return s
}

func (s shop) sell(date string) {
	var lines []string
	for n := range 150 {
		item := []string{"A", "A", "A", "B", "B", "CHEESE"}[s.random.IntN(6)]
		lines = append(lines, Sale(fmt.Sprintf(`"store":%d,"tran_date":%q,"item":%q,"tran_no":"%d","line_no":%d`,
			1+s.random.IntN(2), date, item, n/5, n)))
	}
	s.Promote("if_tran_data", "saposupld", Array(lines...)).Has("rows_promoted", "150")
}

func (s shop) awaitIndex() {
	s.Await(`SELECT count(*) FILTER (WHERE NOT indexed), (SELECT count(*) FROM backroom.tran_edit)
		FROM backroom.tran_pieces()`, "1|0")
}

// stopUpkeep keeps the index as it is, until the returned function is called.
func (s shop) stopUpkeep() (resume func()) {
	tx := s.Begin(fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d, 0)`, postgres.LockUpkeep))
	return func() { _ = tx.Rollback(s.T.Context()) }
}

func (s shop) expectSearchesRight(when string) {
	s.T.Helper()
	for filter, condition := range searches {
		for _, order := range []string{"tran_id ASC", "tran_id DESC", "line_no DESC"} {
			column, direction, _ := strings.Cut(order, " ")
			sorted := strings.TrimSuffix(filter, "}") + fmt.Sprintf(`,"$orderby":{%q:%q}}`, column, direction)
			var ids []string
			for next := Q("tran_data/", sorted) + "&cursor=start&limit=70&fields=tran_id"; next != ""; {
				page := s.Get(next).Is(200)
				ids, next = append(ids, page.At("items.*.tran_id")), page.Link("next")
			}
			want := s.Query(`SELECT string_agg(tran_id::text, ',' ORDER BY ` + order + `, tran_id) FROM tran_data
				WHERE ` + condition)
			if got := strings.Join(ids, ","); got != want {
				s.T.Errorf("%s, %s gives\n%s\nwant\n%s", when, sorted, got, want)
			}
		}
	}
}

func TestASearchFindsWhatPlainSQLDoesWhateverADBAHasDone(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.expectSearchesRight("once indexed")
	for _, work := range []string{
		`UPDATE tran_data SET item = 'CHEESE', tran_no = 'NEW' WHERE line_no = 3`,
		`UPDATE backroom.tran_data_1 SET tran_id = 5 + tran_id + 600, tran_date = '2026-02-10' WHERE line_no = 4`,
		`INSERT INTO tran_data (tran_id, location, dept, tran_date, tran_code, item, units, total_retail, total_cost,
			tran_no) SELECT id, 2, 20, '2026-02-10', 1, 'B', 1, 5, 2, 'NEW'
			FROM unnest('{-900000, 9, 700000000, 2000000000007}'::bigint[]) id`,
		`DELETE FROM tran_data WHERE line_no < 30`,
		`VACUUM FULL tran_data`,
		`INSERT INTO backroom.tran_data_1 (tran_id, location, dept, tran_date, tran_code, item, units, total_retail,
			total_cost, tran_no) SELECT min(tran_id) + 1000, 2, 20, '2026-02-10', 1, 'B', 1, 5, 2, 'NEW'
			FROM backroom.tran_data_1`,
		`ALTER TABLE tran_data ALTER tran_no TYPE varchar(40) COLLATE "C" USING replace(tran_no, '17', '7')`,
		`ALTER TABLE tran_data DISABLE TRIGGER USER; UPDATE tran_data SET tran_no = 'NEW' WHERE line_no = 50;
			ALTER TABLE tran_data ENABLE TRIGGER USER`,
		`SET LOCAL session_replication_role = replica; UPDATE tran_data SET tran_no = 'NEW' WHERE line_no = 60`,
		`ALTER TABLE tran_data DETACH PARTITION backroom.tran_data_1;
			UPDATE backroom.tran_data_1 SET tran_no = 'NEW' WHERE line_no = 70;
			ALTER TABLE tran_data ATTACH PARTITION backroom.tran_data_1 FOR VALUES FROM (1e12) TO (2e12)`,
	} {
		resume := s.stopUpkeep()
		s.DBA().Exec(work)
		s.expectSearchesRight("after " + work)
		resume()
		s.awaitIndex()
	}
	s.expectSearchesRight("at the end")
}

func TestASearchReadsOnlyWhatTheIndexNames(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	till := s.Client(auth.Client{ID: "till", Role: auth.Feeder, Stores: []int64{2}, Reads: []string{"tran_data"}})
	till.Get(Q("tran_data/", `{"tran_no":"7"}`)).Has("items.*.tran_id", s.Query(
		`SELECT string_agg(tran_id::text, ',' ORDER BY tran_id) FROM tran_data WHERE tran_no = '7' AND location = 2`))

	s.Exec(`DELETE FROM backroom.tran_bucket`)
	for _, filter := range []string{`"item":"B"`, `"item":"B","location":1`, `"tran_no":"7"`, `"load_id":5`} {
		s.Get(Q("tran_data/", `{`+filter+`,"tran_date":{"$lt":"2026-02-12"}}`)).Has("count", "0")
	}
}

func TestNothingIsTakenAsIndexedWhileTheTriggersAreOff(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.Exec(`ALTER TABLE tran_data DISABLE TRIGGER USER`)
	s.Await(`SELECT count(*) FROM backroom.tran_piece`, "0")
	s.Exec(`UPDATE tran_data SET tran_no = 'NEW' WHERE line_no = 3`)
	s.expectSearchesRight("with the triggers off")
	s.Exec(`ALTER TABLE tran_data ENABLE TRIGGER USER`)
	s.awaitIndex()
	s.expectSearchesRight("indexed again")
}

func TestPostingLeavesTheIndexAsItIs(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	defer s.stopUpkeep()()
	s.sell("2026-02-09")
	s.Expect(`SELECT count(*) FROM backroom.tran_pieces() WHERE NOT indexed`, "1")
	s.Expect(`SELECT count(*) FROM backroom.tran_edit`, "0") // or it went through tran_data, which is slower
}

func TestASearchFollowsAPurge(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.SetOptions(`{"keep_tran_months":1}`)
	for _, date := range []string{"2026-03-15", "2026-04-15", "2026-05-15"} {
		s.SetVdate(date)
		s.RunAll("fiscal_date_update")
		s.sell(date)
		s.RunAll("stock_ledger_post", "reconcile")
		s.awaitIndex()
		resume := s.stopUpkeep()
		s.RunAll("purge")
		s.expectSearchesRight("purged on " + date)
		resume()
		s.awaitIndex()
		s.expectSearchesRight("indexed on " + date)
	}
	s.Expect(`SELECT count(*), max(tran_date) FROM tran_data WHERE tran_id < 0`, "12|2026-03-31")
	s.Expect(`SELECT count(*) FROM backroom.tran_bucket WHERE first_id BETWEEN 0 AND 1999999999999`, "0")
}
