package replenish_test

import "testing"

func TestANeedIsFoundHoweverItsStockOrItsLevelChanged(t *testing.T) {
	t.Parallel()
	const full = `"repl_method":"M","min_stock":5,"max_stock":20,"stock_on_hand":10`
	s := chain(t, map[string]string{
		"A": full, "B": full, "C": `"min_stock":50,"max_stock":60`, "D": full, "E": full, "F": full, "G": full,
		"T": `"repl_method":"T"`,
	})
	check := func(want string) {
		t.Helper()
		s.Run("replenish", 2)
		s.Expect(`SELECT string_agg(item, '' ORDER BY item) FROM repl_results WHERE loc = 1`, want)
	}
	check("")
	s.Expect(`SELECT xmin = listed_by::xid FROM backroom.repl_low_source`, "t") // or the list is never revised
	late := s.Begin(`UPDATE item_loc_soh SET stock_on_hand = 1 WHERE item = 'D'`)
	s.Exec(`UPDATE item_loc_soh SET stock_on_hand = 1 WHERE item = 'A'`)
	check("A")
	if err := late.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	check("AD")
	s.Exec(`UPDATE item_loc SET min_stock = 11 WHERE item = 'B'; UPDATE item_loc SET repl_method = 'M' WHERE item = 'C';
		UPDATE item_loc_soh SET stock_on_hand = 10 WHERE item = 'A'`)
	check("BCD")

	// This hides the change from xmin, as a restore into another cluster would.
	s.Exec(`UPDATE item_loc_soh SET stock_on_hand = 1 WHERE item = 'E';
		UPDATE backroom.repl_low_source SET seen_before = (pg_current_xact_id()::text::bigint + 1)::text::xid8`)
	check("BCDE")

	// More rows than are looked at one by one, and all ahead of the one that matters.
	s.Exec(`INSERT INTO item_master (item, item_desc, dept) SELECT n, 'x', 1 FROM generate_series(1, 20001) n;
		INSERT INTO item_loc (loc, item, unit_retail, selling_unit_retail, repl_method)
		SELECT 2, n, 1, 1, 'M' FROM generate_series(1, 20001) n;
		UPDATE item_loc_soh SET stock_on_hand = 1 WHERE item = 'F'`)
	check("BCDEF")

	s.Exec(`ALTER TABLE item_loc RENAME min_stock TO was_min; ALTER TABLE item_loc ADD min_stock numeric DEFAULT 15`)
	check("ABCDEFG")
}
