package report

import (
	"slices"
	"strings"

	"backroom/internal/feed"
	"backroom/internal/report/filter"
)

// StoreDayVerdicts are all that a store's day can be.
var StoreDayVerdicts = []string{"matched", "mismatch", "missing_close", "silent", "open", "unchecked"}

// StoreDays is each store's sales on each date, against the totals that it closed on.
func StoreDays() *Collection {
	totals := func(prefix, doc string, known bool) []feed.Column {
		sum := feed.Decimal(30, 4)
		return []feed.Column{
			{Name: prefix + "_lines", Type: feed.ID, Required: known, Doc: doc},
			{Name: prefix + "_units", Type: sum, Required: known}, {Name: prefix + "_value", Type: sum, Required: known},
		}
	}
	date := feed.Column{Name: "tran_date", Type: feed.Date, Required: true}
	return &Collection{
		Name: "store_days", Description: "Each store's sales by date, against its closing totals, newest first", Key: []string{"tran_date", "store"},
		Columns: slices.Concat(
			[]feed.Column{date, always(number("store")), always(about(text("verdict"), "One of "+strings.Join(StoreDayVerdicts, ", ")+"."))},
			totals("waiting", "Till lines. Units are their quantities as sent, and value is their totals.", true),
			totals("posted", "", true), totals("rejected", "With the unreadable lines whose store and date are known.", true),
			[]feed.Column{always(about(number("duplicate_lines"), "Those of the rejected lines that are DUPLICATE."))},
			totals("received", "Waiting, posted and rejected, less duplicates: what a close is compared with.", true),
			totals("closed", "What the store sent to if_store_day.", false),
			[]feed.Column{about(moment("close_datetime"), "Null until the store has closed.")}),
		order: []filter.Order{{Column: date, Descending: true}, {Column: always(number("store"))}},
		from:  func(*scope) string { return "backroom.store_days" },
	}
}
