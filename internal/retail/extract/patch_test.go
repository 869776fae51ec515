package extract_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	. "backroom/internal/fronts/server/servertest"
)

// Each step's extract must be exactly the difference between the table before it and after.
func TestAnExtractHoldsEveryChangeHoweverItWasMade(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.Exec(`INSERT INTO item_master (item, item_desc, dept) SELECT 'I' || n, 'x', 1 FROM generate_series(1, 60000) n;
		INSERT INTO item_master (item, item_desc, dept, class)
		VALUES ('a,"b', 'x', 1, 7), (E'a\nb', E'"\n', 1, 7), ('a', 'x', 1, 7), ('é', 'x', 1, 7)`)
	const latest = ` WHERE extract_id = (SELECT max(extract_id) FROM backroom.extract)`
	table := func() map[string]string {
		rows := map[string]string{}
		all := s.Query(`SELECT string_agg(format('%s=%s/%s/%s', item, item_desc, dept, class), '~') FROM item_master`)
		for row := range strings.SplitSeq(all, "~") {
			item, values, _ := strings.Cut(row, "=")
			rows[item] = values
		}
		return rows
	}
	before := table()
	s.Run("fdl_item_extract", 2)
	check := func(step string) {
		t.Helper()
		var got, want []string
		now := table()
		for _, item := range slices.Sorted(maps.Keys(now)) {
			if now[item] != before[item] {
				want = append(want, item+"="+now[item])
			}
		}
		before = now
		id := s.Run("fdl_item_extract", 2).Has("rows_promoted", fmt.Sprint(len(want))).At("batch_id")
		for _, row := range download(t, s.Caller, id) {
			got = append(got, fmt.Sprintf("%s=%s/%s/%s", row[0], row[1], row[2], row[3]))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("after %s\ngot %.300s\nwant %.300s", step, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	// Another database's open transaction makes old rows look new, and too many of those are not patched.
	for range 100 {
		if check("nothing"); s.Query(`SELECT patch IS NOT NULL FROM backroom.extract`+latest) == "t" {
			break
		}
	}
	s.Expect(`SELECT patch IS NOT NULL FROM backroom.extract`+latest, "t")

	// These two hide a change from xmin, as a restore into another cluster or a wraparound would.
	const hide = `UPDATE item_master SET class = coalesce(class, 0) + 1 WHERE item = 'I9';
		UPDATE backroom.extract SET seen_before = (pg_current_xact_id()::text::bigint + %s)::text::xid8%s` + latest
	for _, step := range []string{
		`UPDATE item_master SET item_desc = 'y' WHERE item IN ('I1', 'I59999', 'a,"b', 'é')`,
		`UPDATE item_master SET item_desc = 'x' WHERE item IN ('I1', 'I2', 'a,"b', 'a')`,
		`INSERT INTO item_master (item, item_desc, dept) VALUES ('0', 'x', 1), ('I30000a', 'x', 1), ('ü', 'x', 1)`,
		`DO $$ BEGIN UPDATE item_master SET class = 3 WHERE item = 'I3'; EXCEPTION WHEN others THEN END $$`,
		`DELETE FROM backroom.extract WHERE extract_id < (SELECT max(extract_id) FROM backroom.extract)`,
		`DELETE FROM item_master WHERE item = 'I4'; INSERT INTO item_master (item, item_desc, dept) VALUES ('J', 'x', 1)`,
		`INSERT INTO item_master (item, item_desc, dept) VALUES ('I4', 'x', 1)`,
		`UPDATE item_master SET item_desc = 'x'`,
		`ALTER TABLE item_master RENAME class TO old_class; ALTER TABLE item_master RENAME subclass TO class;
			ALTER TABLE item_master RENAME old_class TO subclass`,
		fmt.Sprintf(hide, "1", ""),
		fmt.Sprintf(hide, "4294967297", ", published_by = pg_current_xact_id()"),
	} {
		s.Exec(step)
		check(step)
	}

	late := s.Begin(`UPDATE item_master SET item_desc = 'late' WHERE item = 'I5'`)
	s.Exec(`UPDATE item_master SET item_desc = 'early' WHERE item = 'I6'`)
	check("a change beside an open transaction")
	if err := late.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.Exec(`VACUUM FREEZE item_master`)
	check("its commit, and a freeze")
}
