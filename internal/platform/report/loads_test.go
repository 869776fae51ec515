package report_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "backroom/internal/fronts/server/servertest"
	"backroom/internal/platform/tally"
	"backroom/internal/retail/movement"
)

func TestALoadsWaitingRowsAreRightWhateverIsDoneToThem(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.OpenShop()
	random := rand.New(rand.NewPCG(5, 6))
	anyRow := func(status string) string {
		return fmt.Sprintf(`tran_data_id = (SELECT tran_data_id FROM if_tran_data WHERE status = '%s'
			ORDER BY md5(tran_data_id || '%d') LIMIT 1)`, status, random.Int())
	}
	const anyLoad = `(SELECT max(load_id) - 1 FROM load WHERE staging_table = 'if_tran_data')`
	post := func() { s.Post(sales, Array(Sale(), Sale(), Sale(`"item":"X"`), Sale(`"store":"x"`))).Is(201) }
	post()
	post()
	steps := []func(){
		post, post, post,
		func() { s.Run("saposupld", 1) },
		func() { s.Exec(`DELETE FROM if_tran_data WHERE ` + anyRow("N")) },
		func() { s.Exec(`UPDATE if_tran_data SET status = 'R' WHERE ` + anyRow("N")) },
		func() { s.Exec(`UPDATE if_tran_data SET status = 'N' WHERE ` + anyRow("R")) },
		func() { s.Exec(`UPDATE if_tran_data SET load_id = ` + anyLoad + ` WHERE ` + anyRow("N")) },
		func() { s.Exec(`INSERT INTO if_tran_data (store) VALUES (1)`) },
		func() { s.Exec(`INSERT INTO if_tran_data (store, load_id) VALUES (1, ` + anyLoad + `)`) },
		func() { s.Exec(`TRUNCATE if_tran_data`) },
		func() { // enough to be folded
			s.Exec(`INSERT INTO backroom.tally (staging_table) SELECT 'if_store' FROM generate_series(1, 1001)`)
			s.Await(`SELECT count(*) < 1000 FROM backroom.tally`, "t")
		},
	}
	for step := range 90 {
		steps[random.IntN(len(steps))]()
		want := s.Query(`SELECT string_agg((SELECT count(*) FROM if_tran_data WHERE load_id = l.load_id AND status = 'N')::text, ','
			ORDER BY load_id) FROM load l`)
		if got := s.Get("loads/?limit=1000").At("items.*.rows_waiting"); got != want {
			t.Fatalf("after step %d\n got: %s\nwant: %s", step, got, want)
		}
	}
}

func TestLoadsAreReportedAfterABurstWithoutReadingItsRows(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.OpenShop()
	s.Post(sales, Array(Sale(), Sale())).Is(201)
	s.Run("saposupld", 1)
	s.Await(`SELECT count(*) FROM `+tally.Loads+` t`, "0")
	s.Post(sales, Array(slices.Repeat([]string{Sale()}, 200)...)).Is(201)
	s.Exec(`INSERT INTO if_tran_data (store) VALUES (1)`)

	// Behind the tally's back, so that a count would differ.
	s.Exec(`UPDATE ` + movement.Sales.Waiting() + ` SET load_id = load_id - 1`)
	if got := s.Get("loads/").At("items.*.rows_waiting"); !strings.HasSuffix(got, ",0,200") {
		t.Errorf("got %s", got)
	}
}

func TestAMergeThatWouldMoveARowUncountedIsRefused(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.OpenShop()
	load := "loads/" + s.Post("if_tran_data/", Array(Sale(), Sale(`"item":"X"`))).Is(201).At("load_id")
	const merge = `MERGE INTO if_tran_data USING (VALUES ('X')) v (wrong) ON item = wrong WHEN MATCHED THEN UPDATE SET `
	refused := func(change string) {
		t.Helper()
		if _, err := s.Pool.Exec(t.Context(), merge+change); !strings.Contains(fmt.Sprint(err), "MERGE cannot") {
			t.Errorf("%s: got %v", change, err)
		}
	}
	refused(`status = 'R'`)
	s.Run("saposupld", 1)
	refused(`status = 'N', item = 'A'`)
	s.Get(load).Has("rows_waiting", "0", "rows_rejected", "1", "rows_promoted", "1")
	s.Exec(`UPDATE if_tran_data SET status = 'N'; ` + merge + `item = 'A'`)
	s.Get(load).Has("rows_waiting", "1", "rows_rejected", "0", "rows_promoted", "1")
}
