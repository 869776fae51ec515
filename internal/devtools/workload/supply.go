package workload

import (
	"iter"
	"time"
)

// A Supply is one more item, which a warehouse sends to every active store for SupplyDays.
//
// The warehouse opens with 50,000 at 10, and each store with 100 at 10. A store sells 10 a day, and gets 100 on the
// first day and every tenth after it. So all costs are 10, until the first day's receipt of 50,000 at 20 is known.
// That makes the warehouse's average 15, and each transfer then takes a store's halfway there.
type Supply struct {
	retailer *Retailer
	first    time.Time
}

// What a Supply is made of.
const (
	SupplyItem = "150000000W" // sorts among the others
	SupplyDays = 30

	supplyWarehouse = 900_001
	supplyLines     = 5 // of 2 units, a store and day
)

// A StoreCost is what each store's books say of a Supply after its last day.
type StoreCost struct {
	Stock            int
	Average, OfSales float64 // exact in binary
}

// A store's books without the late receipt, and with it.
var (
	SupplyCost     = StoreCost{100, 10, 300 * 10}
	SupplyRevalued = StoreCost{100, 14.375, 100 * (12.5 + 13.75 + 14.375)}
)

// Supply begins on a date.
func (r *Retailer) Supply(first time.Time) Supply { return Supply{r, first} }

// Deliveries is a day's transfers, if any. On the first day, the master data comes before them.
func (s Supply) Deliveries(date time.Time) (deliveries []Delivery) {
	day := int(date.Sub(s.first) / (24 * time.Hour))
	if day == 0 {
		deliveries = s.masterData()
	}
	if day%10 != 0 {
		return deliveries
	}
	return append(deliveries, Delivery{"if_transfer", numbered(s.stores(), func(n int) Line {
		return linef(`{"from_loc":%d,"to_loc":%d,"item":"%s","tran_date":"%s","quantity":100,"tsf_no":"%[2]d-%[5]d"}`,
			supplyWarehouse, firstStore+n, SupplyItem, date.Format(time.DateOnly), day)
	})})
}

func (s Supply) masterData() []Delivery {
	const ranging = `{"loc":%d,"item":"%s","unit_retail":25,"unit_cost":10,"stock_on_hand":%d}`
	return []Delivery{
		single("if_store", linef(`{"store":%d,"store_name":"Warehouse","currency_code":"USD","loc_type":"W"}`,
			supplyWarehouse)),
		single("if_item", Line(Item{SupplyItem, 1}.AppendJSON(nil))),
		single("if_item_loc", linef(ranging, supplyWarehouse, SupplyItem, 50_000)),
		{"if_item_loc", numbered(s.stores(), func(n int) Line { return linef(ranging, firstStore+n, SupplyItem, 100) })},
	}
}

// Sales is the retailer's lines of a day, with the item's spread evenly among them.
func (s Supply) Sales(day Day) iter.Seq[Sale] {
	return func(yield func(Sale) bool) {
		own := Sale{
			Register: registers[0], Date: day.Date.Format(time.DateOnly), Item: SupplyItem,
			Quantity: 2, UnitRetail: 25_00, TotalRetail: 50_00,
		}
		others, sent := 0, 0
		for sale := range s.retailer.Sales(day) {
			if !yield(sale) {
				return
			}
			for others++; sent < others*supplyLines*s.stores()/day.Lines; sent++ {
				own.Store = int64(firstStore + sent%s.stores())
				if !yield(own) {
					return
				}
			}
		}
	}
}

// LateReceipt is the warehouse's receipt of the first day.
func (s Supply) LateReceipt() Delivery {
	return single("if_receipt", linef(`{"loc":%d,"item":"%s","tran_date":"%s","quantity":50000,"unit_cost":20}`,
		supplyWarehouse, SupplyItem, s.first.Format(time.DateOnly)))
}

func (s Supply) stores() int { return len(s.retailer.assortments) }

func single(table string, line Line) Delivery {
	return Delivery{table, numbered(1, func(int) Line { return line })}
}
