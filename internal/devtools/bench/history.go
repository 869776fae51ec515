package bench

import (
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"backroom/internal/devtools/workload"
)

// The kinds of search that tran_data must answer at any size.
const (
	byReceipt     = "a receipt by number alone"
	byItem        = "an item across stores"
	byLoad        = "a load's rows"
	byItemAtStore = "an item at a store"
)

// A search is a filter on tran_data, and the number of rows that it matches.
type search struct {
	kind, about string
	filter      map[string]any
	rows        int
	matches     func(workload.Sale) bool // nil if later days add no rows
}

// A history is numbered days, posted and promoted one by one, with searches whose answers are known.
type history struct {
	*suite
	srv      *server
	retailer *retailer
	day      workload.Day // the next
	rates    []sample     // of each day's promotion
	posted   int          // sales
	searches []*search
}

func (s *suite) newHistory(srv *server, r *retailer) *history {
	h := &history{suite: s, srv: srv, retailer: r, day: s.usualDay()}
	h.day.Numbered = true

	var best, slowest workload.ItemLoc // of the first store
	for l := range r.ItemLocs() {
		if best.Item == "" {
			best = l
		} else if l.Loc != best.Loc {
			break
		}
		slowest = l
	}
	h.searchForItem("a best seller", best)
	h.searchForItem("a slow seller", slowest)
	between := slowest.Item + "5" // sorts among the real ones
	h.searches = append(h.searches,
		&search{kind: byItem, about: "unknown", filter: map[string]any{"item": between}},
		&search{kind: byItemAtStore, about: "unknown", filter: map[string]any{"item": between, "location": best.Loc}},
		&search{kind: byReceipt, about: "unknown", filter: map[string]any{"tran_no": "12345X"}},
		&search{kind: byLoad, about: "unknown", filter: map[string]any{"load_id": int64(1) << 40}})
	return h
}

func (h *history) searchForItem(about string, l workload.ItemLoc) {
	h.searches = append(h.searches,
		// Sales only, or the stores' opening balances would fill the page.
		&search{kind: byItem, about: about, filter: map[string]any{"item": l.Item, "tran_code": 1},
			matches: func(s workload.Sale) bool { return s.Item == l.Item }},
		&search{kind: byItemAtStore, about: about, filter: map[string]any{"item": l.Item, "location": l.Loc},
			rows:    1, // its opening balance
			matches: func(s workload.Sale) bool { return s.Store == l.Loc && s.Item == l.Item }})
}

// grow adds days until there are so many. The first, the middle and the last of them get searches of their own.
func (h *history) grow(ctx context.Context, days int) error {
	searched := []int{len(h.rates), (len(h.rates) + days) / 2, days - 1}
	for n := len(h.rates); n < days; n++ {
		if slices.Contains(searched, n) {
			if err := h.searchDay(ctx, fmt.Sprint("day ", n+1)); err != nil {
				return err
			}
		}
		bodies := workload.JSONArrays(h.counted(h.day), bulkRows)
		if err := h.srv.post(ctx, h.srv.feeder, "if_tran_data", bodies); err != nil {
			return err
		}
		took, err := stopwatch(func() error { return h.srv.promoteSales(ctx) })
		if err != nil {
			return err
		}
		h.rates = append(h.rates, sample{rows: h.day.Lines, elapsed: took})
		h.logf("day %d of %d: %s", n+1, days, throughput(h.rates[n]))
		h.day = dayAfter(h.day, h.Lines)
		h.day.ReceiptsBefore += int64(h.Lines)
	}
	return nil
}

// counted yields a day's lines, and counts those that will be posted.
func (h *history) counted(day workload.Day) iter.Seq[workload.Sale] {
	open := slices.DeleteFunc(slices.Clone(h.searches), func(s *search) bool { return s.matches == nil })
	return func(yield func(workload.Sale) bool) {
		for sale := range h.retailer.Sales(day) {
			if sale.Fault == "" {
				h.posted++
				for _, s := range open {
					if s.matches(sale) {
						s.rows++
					}
				}
			}
			if !yield(sale) {
				return
			}
		}
	}
}

// searchDay adds searches for a receipt and a large load of the next day,
// and for an item that is sold just once, in a load of its own.
func (h *history) searchDay(ctx context.Context, day string) error {
	receipt := search{kind: byReceipt, about: day}
	tranNo := h.day.ReceiptsBefore + int64(h.Lines/25) // about halfway through the day
	receipt.filter = map[string]any{"tran_no": fmt.Sprint(tranNo)}
	for sale := range h.retailer.Sales(h.day) {
		if sale.TranNo == tranNo && sale.Fault == "" {
			receipt.rows++
		}
	}

	const store = 1001
	item := fmt.Sprint("15000", len(h.rates), "X")
	for _, step := range [][3]string{
		{"if_item", "item_upload", `{"item":%q,"item_desc":"Sold once","dept":1,"standard_uom":"EA"}`},
		{"if_item_loc", "item_loc_upload", `{"item":%q,"loc":` + fmt.Sprint(store) + `,"unit_retail":5,"unit_cost":3}`},
	} {
		if _, err := h.srv.postRow(ctx, step[0], fmt.Sprintf(step[2], item)); err != nil {
			return err
		}
		if err := h.srv.runBatch(ctx, step[1]); err != nil {
			return err
		}
	}
	load, err := h.srv.postRow(ctx, "if_tran_data", fmt.Sprintf(
		`{"store":%d,"tran_date":%q,"item":%q,"quantity":1,"unit_retail":5}`,
		store, h.day.Date.Format(time.DateOnly), item))
	if err != nil {
		return err
	}
	h.posted++
	once := "sold once, " + day
	h.searches = append(h.searches, &receipt,
		&search{kind: byItem, about: once, filter: map[string]any{"item": item}, rows: 1},
		&search{kind: byItemAtStore, about: once, filter: map[string]any{"item": item, "location": store}, rows: 1},
		&search{kind: byLoad, about: "one row, " + day, filter: map[string]any{"load_id": load}, rows: 1})

	// The large load is an extra one, so that its id is known.
	extra := h.day
	extra.Lines, extra.FaultShare, extra.Numbered = h.Lines/100, 0, false
	body := workload.JSON(h.counted(extra))
	defer body.Close()
	if load, err = h.srv.postLoad(ctx, "if_tran_data", body); err != nil {
		return err
	}
	h.searches = append(h.searches,
		&search{kind: byLoad, about: "large, " + day, filter: map[string]any{"load_id": load}, rows: extra.Lines})
	return nil
}

// postRow stages one row, and returns its load.
func (srv *server) postRow(ctx context.Context, table, row string) (int64, error) {
	return srv.postLoad(ctx, table, strings.NewReader("["+row+"]"))
}

func (srv *server) postLoad(ctx context.Context, table string, body io.Reader) (int64, error) {
	var reply struct {
		Load int64 `json:"load_id"`
	}
	err := srv.call(ctx, srv.admin, http.MethodPost, tablePath(table), body, &reply)
	return reply.Load, err
}
