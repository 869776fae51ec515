package bench

import (
	"io"
	"slices"
	"strings"
	"testing"
)

func TestBaselines(t *testing.T) {
	s, err := newSuite(t.Context(), Config{Seed: 3, Lines: 4000}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.cluster.close(); err != nil {
			t.Error(err)
		}
	})
	t.Run("reach the expected totals", func(t *testing.T) { testBaselinesReachTheTotals(t, s) })
	t.Run("fail the checks when tampered with", func(t *testing.T) { testChecksCatchWrongTotals(t, s) })
}

// Every side checks its own totals, and fails if they are wrong.
func testBaselinesReachTheTotals(t *testing.T, s *suite) {
	p := s.usualPromotion()
	itemLocs, err := s.copyItemLocsSide(p.retailer)
	if err != nil {
		t.Fatal(err)
	}
	requests := s.traffic(500, 12, 8)
	sides := slices.Concat(s.jsonInsertSides(requests, direct), s.jsonInsertSides(requests, delayed))
	sides = append(sides, p.baseline(s), itemLocs)
	for _, side := range sides {
		if m, err := side.measure(t.Context()); err != nil || m.rows == 0 {
			t.Errorf("%s: measured %d rows, error %v", side.name, m.rows, err)
		}
	}
}

func testChecksCatchWrongTotals(t *testing.T, s *suite) {
	ctx, r, day := t.Context(), s.usualChain(), s.usualDay()
	_, err := s.onBaseline(ctx, r, func(db *database) (sample, error) {
		run := func(sql string) {
			if _, err := db.Exec(ctx, sql); err != nil {
				t.Fatal(err)
			}
		}
		tamper := func(check func() error, changes ...string) {
			if err := check(); err != nil {
				t.Fatalf("before any tampering: %v", err)
			}
			for _, change := range changes {
				run("BEGIN; " + change)
				if err := check(); err == nil || !strings.Contains(err.Error(), "wrong totals") {
					t.Errorf("after %s: got %v, want wrong totals", change, err)
				}
				run("ROLLBACK")
			}
		}

		if err := db.copySales(ctx, r, day); err != nil {
			return sample{}, err
		}
		tamper(func() error { return db.checkStaged(ctx, r, day) },
			"DELETE FROM if_tran_data",
			"UPDATE if_tran_data SET total_retail = total_retail + 0.0001 WHERE tran_data_id = 1")
		if err := promoteTuned(ctx, db); err != nil {
			return sample{}, err
		}
		tamper(func() error { return db.checkPromoted(ctx, r, day) },
			"INSERT INTO tran_data VALUES (0, 1001, 'x', 1, '2026-03-14', 1, 0, 0, 0)",
			"UPDATE tran_data SET units = units + 0.0001",
			"UPDATE item_loc_soh SET stock_on_hand = stock_on_hand - 1 WHERE loc = 1001",
			"UPDATE if_tran_data SET error_msg = 'ITEM_NOT_FOUND'",
			"INSERT INTO if_tran_data DEFAULT VALUES")
		return sample{}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
