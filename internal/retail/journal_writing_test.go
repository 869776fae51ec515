package retail_test

import (
	"fmt"
	"testing"

	"backroom/internal/fronts/server/servertest"
)

// shopWithALongChunk has sales waiting that are stored while the later ones are judged.
// Every other line is a pack of three items, so the chunk needs more ids than it has lines.
func shopWithALongChunk(t *testing.T) *servertest.Server {
	t.Parallel()
	s := servertest.Start(t)
	s.OpenShop()
	s.Promote("if_item", "item_upload", `{"item":"PK","item_desc":"Lunch","dept":10}`)
	s.Promote("if_pack_item", "pack_upload", `[{"pack_no":"PK","item":"A","pack_qty":2},
		{"pack_no":"PK","item":"B","pack_qty":1}, {"pack_no":"PK","item":"CHEESE","pack_qty":0.5}]`)
	s.Exec(`INSERT INTO if_tran_data (store, tran_date, item, quantity, unit_retail, tran_no, line_no)
		SELECT 1, '2026-03-14', CASE n % 2 WHEN 0 THEN 'PK' ELSE 'A' END, 1, 6, n, 1 FROM generate_series(1, 3000) n`)
	return s
}

func expectTheLongChunkPostedOnce(s *servertest.Server) {
	s.T.Helper()
	s.Expect(`SELECT count(*), count(DISTINCT tran_id), count(DISTINCT tran_no), sum(total_retail)::int
		FROM tran_data WHERE tran_code = 1`, "6000|6000|3000|18000")
	s.Expect(`SELECT item, stock_on_hand::int FROM item_loc_soh WHERE loc = 1 AND item <> 'PK' ORDER BY 1`,
		"A|-4400; B|-1400; CHEESE|-650")
	s.RunAll("stock_ledger_post")
	s.Run("reconcile", 1).Has("status", "completed")
}

func TestALongChunkOfPacksGivesEachEntryItsOwnID(t *testing.T) {
	s := shopWithALongChunk(t)
	s.Run("saposupld", 1).Has("rows_promoted", "3000")
	expectTheLongChunkPostedOnce(s)
}

func TestALongChunkThatIsRefusedPartWayPostsNothing(t *testing.T) {
	for _, receipt := range []int{1, 1500, 3000} {
		t.Run(fmt.Sprint("at receipt ", receipt), func(t *testing.T) {
			s := shopWithALongChunk(t)
			s.Exec(fmt.Sprintf(`ALTER TABLE tran_data ADD CONSTRAINT broken CHECK (tran_no <> '%d')`, receipt))
			batch := s.Fails(`{"program":"saposupld","threads":1}`, "broken")
			s.Expect(`SELECT (SELECT count(*) FROM if_tran_data), (SELECT count(*) FROM tran_data WHERE tran_code = 1)`,
				"3000|0")
			s.Exec(`ALTER TABLE tran_data DROP CONSTRAINT broken`)
			s.Restart(batch)
			expectTheLongChunkPostedOnce(s)
		})
	}
}

func TestAChunkFailsIfASitesTriggerKeepsAnEntryOut(t *testing.T) {
	s := shopWithALongChunk(t)
	s.Exec(`CREATE FUNCTION public.skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER skip BEFORE INSERT ON tran_data FOR EACH ROW WHEN (NEW.tran_no = '7') EXECUTE FUNCTION public.skip()`)
	batch := s.Fails(`{"program":"saposupld","threads":1}`, "kept out 2 of")
	s.Exec(`DROP TRIGGER skip ON tran_data`)
	s.Restart(batch)
	expectTheLongChunkPostedOnce(s)
}

func TestWhatASiteAddsToTranDataAppliesToPostedRows(t *testing.T) {
	// A role named backroom makes its functions in that schema, unless it says otherwise.
	const trigger = `CREATE FUNCTION backroom.mark() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN %s END$$;
		CREATE TRIGGER mark %s EXECUTE FUNCTION backroom.mark()`
	for name, addition := range map[string]string{
		"a default": `ALTER TABLE ONLY tran_data ALTER mark SET DEFAULT 'seen'`,
		"a row trigger": fmt.Sprintf(trigger, `NEW.mark = 'seen'; RETURN NEW;`,
			`BEFORE INSERT ON tran_data FOR EACH ROW`),
		"a statement trigger": fmt.Sprintf(trigger,
			`INSERT INTO public.seen SELECT tran_id FROM added; RETURN NULL;`,
			`AFTER INSERT ON tran_data REFERENCING NEW TABLE AS added`),
	} {
		t.Run(name, func(t *testing.T) {
			s := shopWithALongChunk(t)
			s.Exec(`CREATE TABLE public.seen (tran_id bigint); ALTER TABLE tran_data ADD mark text;` + addition)
			s.Run("saposupld", 1)
			s.Expect(`SELECT count(mark) + (SELECT count(*) FROM public.seen) FROM tran_data`, "12000") // half are markdowns
			expectTheLongChunkPostedOnce(s)
		})
	}
}
