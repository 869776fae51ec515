//go:build all

package upgrade_test

import "slices"

// upgradeCase is something that 0.1.0 does, and what must hold after the upgrade. Any part may be left out.
// Each case has two locations of its own, $store and $other, and the business date starts as 2026-03-14.
type upgradeCase struct {
	name string
	// On 0.1.0, in this order. Only posted may run programs.
	posted  func(*shop)
	atNight func(*shop) // just before a night that fails in saposupld
	waiting func(*shop) // after that night, so what it stages waits through the upgrade
	// On this checkout, once that night and the next are complete. It runs twice: after
	// an upgrade in place, and after one from the backup.
	after func(*shop)
}

// cases is the list that a change to stored data extends.
var cases = slices.Concat(tradingCases, resendCases, ruleCases)

// ruleCases hold rules that came after 0.1.0 to the data that it left.
var ruleCases = []upgradeCase{
	{
		name: "waiting rows with supplied ids apply in order of arrival",
		waiting: func(s *shop) {
			const price = "loc,item,change_type,unit_retail,effective_date"
			s.stage("if_price_change", price, "$store,A,REGULAR,2,2026-03-15")
			s.stage("if_price_change", price+",price_change_id", "$store,A,REGULAR,22,2026-03-15,7")
			s.stage("if_stock_count", counts, "$store,2026-03-14,B,30")
			s.stage("if_stock_count", counts+",stock_count_id", "$store,2026-03-14,B,40,7")
			s.stage("if_store", "store,store_name,store_id", "$store,First,9")
			s.stage("if_store", "store,store_name", "$store,Second")
			s.Exec(s.fill(`INSERT INTO if_store (store, store_name, store_id) VALUES ($store, 'Third', 8)`))
		},
		after: func(s *shop) {
			s.expect(`SELECT unit_retail FROM item_loc WHERE loc = $store AND item = 'A'`, "22")
			s.holds("B", "40")
			s.expect(`SELECT store_name FROM store WHERE store = $store`, "Third")
		},
	},
}
