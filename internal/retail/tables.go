package retail

import (
	"slices"

	"backroom/internal/feed"
)

// Tables are the production tables. A column is Required where it is never null.
var Tables = []feed.Table{
	{
		Name: "store", Description: "Stores and warehouses", Key: []string{"store"}, Location: "store",
		Columns: Stores.Pick(feed.Names(Stores.Columns)...),
	}, {
		Name: "item_master", Description: "Items and their barcodes", Key: []string{"item"},
		Columns: Items.Pick(feed.Names(Items.Columns)...),
	}, {
		Name: "item_loc", Description: "The items that each location carries, with their prices", Key: []string{"loc", "item"}, Location: "loc",
		Columns: slices.Concat(
			ItemLocs.Pick("loc", "item", "unit_retail"),
			[]feed.Column{{Name: "selling_unit_retail", Type: feed.Money, Required: true}},
			ItemLocs.Pick(itemLocKept...)),
	}, {
		Name: "item_loc_soh", Description: "Stock on hand and average cost", Key: []string{"loc", "item"}, Location: "loc",
		Columns: append(ItemLocs.Pick("loc", "item", "stock_on_hand"), feed.Column{Name: "av_cost", Type: feed.Money, Required: true}),
	}, {
		Name: "tran_data", Description: "Every change to stock or its value", Key: []string{"tran_id"}, Location: "location",
		Journal: tranIDs,
		Columns: []feed.Column{
			{Name: "tran_id", Type: feed.ID, Required: true},
			{Name: "location", Type: feed.Location, Required: true},
			{Name: "dept", Type: feed.Integer(10), Required: true},
			{Name: "batch_id", Type: feed.ID, Doc: "The batch that posted it."},
			{Name: "row_id", Type: feed.ID, Doc: "The id of the staging row that it came from."},
			{Name: "load_id", Type: feed.ID, Doc: "That row's load; null if it came by SQL."},
			{Name: "line_no", Type: feed.ID},
			{Name: "tran_date", Type: feed.Date, Required: true},
			{Name: "tran_code", Type: feed.Integer(4), Required: true, Doc: "0 is opening stock, 1 is net sales."},
			{Name: "item", Type: feed.Item, Required: true},
			{Name: "units", Type: feed.Quantity, Required: true, Doc: "In the item's own unit."},
			{Name: "total_retail", Type: feed.Money, Required: true},
			{Name: "total_cost", Type: feed.Money, Required: true},
			{Name: "register_id", Type: feed.Text(0)},
			{Name: "tran_no", Type: feed.Text(0)},
		},
	},
}
