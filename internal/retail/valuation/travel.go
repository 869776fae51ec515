package valuation

import (
	"cmp"
	"slices"
	"strings"
)

// compareDocuments orders rows by document number and line. A missing one comes first,
// then numbers by their value, and then other text.
func compareDocuments(a, b *Row) int {
	isText := func(no string) int { return min(len(strings.TrimLeft(no, "0123456789")), 1) }
	x, y := a.DocumentNo, b.DocumentNo
	order := cmp.Or(cmp.Compare(min(len(x), 1), min(len(y), 1)), cmp.Compare(isText(x), isText(y)))
	if order == 0 && isText(x) == 0 {
		x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
		order = cmp.Compare(len(x), len(y))
	}
	if order = cmp.Or(order, cmp.Compare(x, y)); order != 0 || a.LineNo == b.LineNo {
		return order
	}
	switch {
	case a.LineNo == nil:
		return -1
	case b.LineNo == nil:
		return 1
	}
	return cmp.Compare(*a.LineNo, *b.LineNo)
}

// place is a location among a day's transfers of an item, which are numbered in order of content.
type place struct {
	outs, ins []int
	awaited   int // transfers in that are still to come
	reached   int // the last search that came by
}

// traffic is a day's transfers of an item.
type traffic struct {
	from, to []*place
	gone     []bool
	ready    []int // those whose senders await nothing, from the last in content to the first
	searches int
}

// inOrderOfTravel orders a day's transfers so that a location's come in before they go out, and otherwise by content.
func inOrderOfTravel(transfers []event) []event {
	if len(transfers) < 2 {
		return transfers
	}
	slices.SortFunc(transfers, func(a, b event) int {
		return cmp.Or(compareDocuments(a.row, b.row), a.row.Units.Cmp(b.row.Units),
			cmp.Compare(a.account.running.Loc, b.account.running.Loc),
			cmp.Compare(a.row.Reference.Number, b.row.Reference.Number))
	})
	t := newTraffic(transfers)
	ordered := make([]event, 0, len(transfers))
	for range transfers {
		ordered = append(ordered, transfers[t.next()])
	}
	return ordered
}

func newTraffic(transfers []event) *traffic {
	t := &traffic{gone: make([]bool, len(transfers))}
	places := map[int64]*place{}
	placeOf := func(loc int64) *place {
		if places[loc] == nil {
			places[loc] = &place{}
		}
		return places[loc]
	}
	for n, e := range transfers {
		from, to := placeOf(e.account.running.Loc), placeOf(e.row.Reference.Number)
		from.outs, to.ins, to.awaited = append(from.outs, n), append(to.ins, n), to.awaited+1
		t.from, t.to = append(t.from, from), append(t.to, to)
	}
	for n, from := range slices.Backward(t.from) {
		if from.awaited == 0 {
			t.ready = append(t.ready, n)
		}
	}
	return t
}

// next takes the transfer that goes next.
func (t *traffic) next() (n int) {
	if last := len(t.ready) - 1; last >= 0 {
		n, t.ready = t.ready[last], t.ready[:last]
	} else {
		n = t.startOfCircle()
	}
	t.gone[n] = true
	if t.to[n].awaited--; t.to[n].awaited > 0 {
		return n
	}
	for _, out := range slices.Backward(t.to[n].outs) {
		if !t.gone[out] {
			at, _ := slices.BinarySearchFunc(t.ready, out, func(a, b int) int { return b - a })
			t.ready = slices.Insert(t.ready, at, out)
		}
	}
	return n
}

// startOfCircle finds the first transfer on a circle that nothing from outside has yet to feed.
// That is one whose receiver leads to every place that leads to its sender. When none is ready, there is one.
func (t *traffic) startOfCircle() int {
	for n, gone := range t.gone {
		if gone {
			continue
		}
		upstream := t.search(t.from[n], func(p *place) []int { return p.ins }, t.from)
		t.search(t.to[n], func(p *place) []int { return p.outs }, t.to)
		if !slices.ContainsFunc(upstream, func(p *place) bool { return p.reached != t.searches }) {
			return n
		}
	}
	panic("no transfer is ready, and yet none is on a circle")
}

// search lists the places that the remaining transfers link with one, in one direction.
func (t *traffic) search(start *place, transfersOf func(*place) []int, farEnd []*place) []*place {
	t.searches++
	start.reached = t.searches
	found := []*place{start}
	for i := 0; i < len(found); i++ {
		for _, n := range transfersOf(found[i]) {
			if p := farEnd[n]; !t.gone[n] && p.reached != t.searches {
				p.reached, found = t.searches, append(found, p)
			}
		}
	}
	return found
}
