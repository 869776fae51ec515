package extract_test

import (
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	. "backroom/internal/fronts/server/servertest"
	"backroom/internal/platform/auth"
)

// download returns an extract's rows, having checked them against its manifest.
func download(t *testing.T, c *Caller, id string) [][]string {
	t.Helper()
	file := c.Get("extracts/" + id + "/file").Is(200).Body
	rows, err := csv.NewReader(strings.NewReader(file)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	c.Get("extracts/"+id).Has("sha256", fmt.Sprintf("%x", sha256.Sum256([]byte(file))), "byte_count", fmt.Sprint(len(file)),
		"row_count", fmt.Sprint(len(rows)-1), "columns", strings.Join(rows[0], ","))
	return rows[1:]
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got %.300s, want %s", text, want)
	}
}

func TestTheFirstExtractIsFullAndLaterOnesHoldChanges(t *testing.T) {
	t.Parallel()
	s := Start(t)
	expect(t, download(t, s.Caller, s.Run("fdl_item_extract", 2).At("batch_id")), "[]")
	s.OpenShop()
	first := s.Run("fdl_inv_extract", 2).Has("rows_promoted", "12").At("batch_id")
	expect(t, download(t, s.Caller, first)[0], "[1 A 100.0000 2.0000]")
	expect(t, download(t, s.Caller, s.Run("fdl_itemloc_extract", 2).At("batch_id"))[11][:6], "[9 CHEESE 5.0000 5.0000 N A]")

	s.Promote("if_tran_data", "saposupld", Array(Sale(`"store":2`), Sale(`"item":"B"`), Sale(`"item":"B"`, `"quantity":-1`)))
	second := s.Run("fdl_inv_extract", 5).At("batch_id")
	other := StartOn(t, s.URL)
	expect(t, download(t, other.Caller, second), "[[2 A 99.0000 2.0000]]")
	s.Get("extracts/"+second).Has("kind", "changes", "base_extract_id", first)
	expect(t, download(t, s.Caller, s.Run("fdl_inv_extract", 1).At("batch_id")), "[]")
	full := s.Post("batches/?wait=true", `{"program":"fdl_inv_extract","full":true}`).At("batch_id")
	expect(t, len(download(t, s.Caller, full)), "12")

	s.Client(auth.Client{ID: "till", Role: auth.Feeder, Tables: []string{"if_tran_data"}}).Get("extracts/" + full + "/file").Is(403)
	s.Client(auth.Client{ID: "store", Role: auth.Feeder, Tables: []string{"if_tran_data"}, Reads: []string{"extracts"}, Stores: []int64{1}}).Get("extracts/" + full + "/file").Is(403)
	s.Client(auth.Client{ID: "lake", Role: auth.Feeder, Tables: []string{"if_item"}, Reads: []string{"extracts"}}).Get("extracts/" + full + "/file").Is(200)
	s.Get("extracts/999/file").Is(404)
}

func TestAnExtractIsOneSnapshotAndAppearsWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	s := Start(t)
	const trigger, awkward = `{"program":"fdl_item_extract","threads":3}`, "a \"b\",\nc"
	breakPart := func() {
		s.Exec(`ALTER TABLE backroom.extract_part ADD CONSTRAINT broken CHECK (part_no <> 2) NOT VALID`)
	}
	mend := func() { s.Exec(`ALTER TABLE backroom.extract_part DROP CONSTRAINT broken`) }
	s.Exec(`INSERT INTO item_master (item, item_desc, dept) SELECT 100000 + 2 * n, $1, 1 FROM generate_series(1, 25000) n`, awkward)
	clean := s.Run("fdl_item_extract", 1).At("batch_id")

	breakPart()
	id := s.Fails(`{"program":"fdl_item_extract","threads":3,"full":true}`, "broken")
	s.Get("extracts/" + id).Is(404)
	s.Get("extracts/" + id + "/file").Is(404)
	s.Exec(`UPDATE item_master SET dept = 2 WHERE item IN ('100002', '120000', '130000', '150000');
		INSERT INTO item_master (item, item_desc, dept) VALUES ('0', 'First', 3), ('120001', 'Between blocks', 3)`)
	mend()
	s.Restart(id)
	s.Get("extracts/"+id).Has("sha256", s.Get("extracts/"+clean).At("sha256"))
	expect(t, download(t, s.Caller, id)[24999][:3], "[150000 "+awkward+" 1]")
	whole := s.Get("extracts/" + id + "/file").Body
	if rest := s.Get("extracts/"+id+"/file", "Range", "bytes=1000-").Is(206).Body; rest != whole[1000:] {
		t.Error("a resumed download differs")
	}

	// A failed extract takes no changes with it, and cannot come out after a newer one.
	s.Exec(`ALTER TABLE backroom.extract ADD CONSTRAINT broken CHECK (sha256 IS NULL) NOT VALID`)
	overtaken := s.Fails(trigger, "broken")
	s.Exec(`ALTER TABLE backroom.extract DROP CONSTRAINT broken`)
	var changed []string
	for _, row := range download(t, s.Caller, s.Run("fdl_item_extract", 4).At("batch_id")) {
		changed = append(changed, row[0])
	}
	expect(t, changed, "[0 100002 120000 120001 130000 150000]")
	s.Restart(overtaken)
	s.Get("extracts/" + overtaken).Is(404)
	s.Expect(`SELECT count(DISTINCT extract_id) FROM backroom.extract_snapshot`, "1")
}

func TestAnExtractThatWaitsForARewriteHasEveryRow(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.OpenShop()
	rewrite := s.Begin(`ALTER TABLE item_loc_soh ADD COLUMN filler float8 DEFAULT random()`)
	id := s.Post("batches/", `{"program":"fdl_inv_extract"}`).At("batch_id")
	s.Await(`SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE datname = current_database() AND application_name = 'backroom batch' AND NOT granted`, "1")
	if err := rewrite.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.Await(`SELECT status FROM batch WHERE batch_id = `+id, "completed")
	expect(t, len(download(t, s.Caller, id)), "12")
}
