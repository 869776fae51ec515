package simulation

import (
	"math/rand/v2"
	"testing"

	"backroom/internal/fronts/server/servertest"
)

// A late transfer can change where a circle starts, and so the costs at a location that no revalued cost reaches.
func TestALateTransferReordersACircle(t *testing.T) {
	t.Parallel()
	h := &history{}
	for _, loc := range []int{1, 2, 4} {
		h.add(fact{kind: opening, loc: loc, item: "A", quantity: whole(10), price: whole(50),
			cost: whole(10 * loc), costed: true})
	}
	d := newDelivery(h, servertest.Start(t), dice{rand.New(rand.NewPCG(0, 0))}, true, false)
	for i, move := range [][3]int{{1, 2, 4}, {2, 4, 2}, {4, 1, 3}, {4, 1, 1}} { // from, to and units
		f := fact{kind: transfer, loc: move[0], to: move[1], item: "A", quantity: whole(move[2])}
		d.sent[len(h.facts)+i] = f
		d.stage(f.row())
		d.send(0)
		d.run("wac_calc", "stock_ledger_post")
	}
	d.expectBooks(addUp(d.postedFacts(), d.vdate))
	d.finish(d.s.Post("batches/?wait=true", `{"program":"reconcile","full":true}`))
}
