package simulation

import (
	"cmp"
	"fmt"
	"slices"
)

const firstOwnOrder = 1_000_000_000_000

type orderLine struct {
	place
	order, supplier int
	ordered, cost   num
}

func (o orderLine) members() string {
	return fmt.Sprintf(`"order_no":%d,"supplier":%d,"loc":%d,"item":%q,"qty_ordered":%s,"unit_cost":%s`,
		o.order, o.supplier, o.loc, o.item, o.ordered, o.cost)
}

func (o orderLine) received(facts []fact) (units num) {
	for _, f := range facts {
		if f.order == o.order && at(f.loc, f.item) == o.place {
			units = units.plus(f.quantity)
		}
	}
	return units
}

// purchasing models orders and replenishment. Unlike the books, they depend on what was known each night.
type purchasing struct {
	orders     []orderLine
	ownOrders  int
	remainders map[place]num
}

// amendOrder sends a new quantity for a line. With a bad line beside it, the whole order is rejected.
func (d *delivery) amendOrder() {
	o := &d.orders[d.IntN(len(d.orders))]
	amended := *o
	amended.ordered = whole(d.IntN(12))
	d.stage("if_order", amended.members())
	switch {
	case amended.ordered.below(o.received(d.postedFacts())):
		d.rejected["if_order|BELOW_RECEIVED"]++
	case d.oneIn(3):
		amended.item = unknown
		d.stage("if_order", amended.members())
		d.rejected["if_order|ITEM_NOT_FOUND"]++
		d.rejected["if_order|DOCUMENT_REJECTED"]++
	default:
		*o = amended
	}
}

func (p *purchasing) replenish(b *books, facts []fact) {
	onOrder := map[place]num{}
	for _, o := range p.orders {
		if open := o.ordered.minus(o.received(facts)); open.sign() > 0 {
			for _, part := range b.parts(fact{loc: o.loc, item: o.item, quantity: open}) {
				onOrder[part.place] = onOrder[part.place].plus(part.units)
			}
		}
	}
	var raised []orderLine
	for _, s := range b.stocks {
		if quantity := p.need(b, s, onOrder[s.place]); quantity.sign() > 0 {
			cost := b.exchange(s.cost, locationCurrency[s.loc], supplierCurrency[s.rule.supplier])
			raised = append(raised, orderLine{place: s.place, supplier: s.rule.supplier, ordered: quantity, cost: cost})
		}
	}
	byOrder := func(x, y orderLine) int { return cmp.Or(x.loc-y.loc, x.supplier-y.supplier) }
	slices.SortFunc(raised, func(x, y orderLine) int { return cmp.Or(byOrder(x, y), cmp.Compare(x.item, y.item)) })
	for i, o := range raised {
		if i == 0 || byOrder(raised[i-1], o) != 0 {
			p.ownOrders++
		}
		o.order = firstOwnOrder + p.ownOrders - 1
		p.orders = append(p.orders, o)
	}
}

type replenishment struct {
	method              string
	supplier, caseSize  int
	lead, least, utmost int // days under T, else units
}

func (d dice) replenishment() replenishment {
	return replenishment{pick(d, "C", "M", "T"), pick(d, suppliers...), 1 + d.IntN(12),
		d.IntN(4), 2 + d.IntN(6), 9 + d.IntN(20)}
}

func (r replenishment) members() string {
	if r.method == "" {
		return ""
	}
	return fmt.Sprintf(`,"repl_method":%q,"supplier":%d,"case_size":%d,"lead_time_days":%d,`+
		`"min_stock":%d,"max_stock":%d,"min_days":%[5]d,"max_days":%[6]d`,
		r.method, r.supplier, r.caseSize, r.lead, r.least, r.utmost)
}

// need is the quantity to order, or zero.
func (p *purchasing) need(b *books, s *stock, onOrder num) num {
	r := s.rule
	trigger, target := whole(r.least), whole(r.utmost)
	switch r.method {
	case "":
		return num{}
	case "C":
		trigger = target
	case "T":
		var sold num
		for _, t := range b.trans {
			if t.place == s.place && t.code == 1 && t.date >= b.today-28 {
				sold = sold.plus(t.units)
			}
		}
		if sold.sign() < 0 {
			sold = num{}
		}
		trigger, target = sold.times(frac(r.lead+r.least, 28)).round(), sold.times(frac(r.lead+r.utmost, 28)).round()
	}
	net := s.onHand.plus(onOrder)
	short := target.minus(net)
	if s.onClearance || !net.below(trigger) || !p.remainders[s.place].below(short) {
		return num{}
	}
	cases := short.over(whole(r.caseSize)).plus(frac(1, 2)).floor()
	if cases.sign() == 0 {
		cases = whole(1)
	}
	quantity := cases.times(whole(r.caseSize))
	if delete(p.remainders, s.place); net.plus(quantity).below(trigger) {
		p.remainders[s.place] = short.minus(quantity)
	}
	return quantity
}
