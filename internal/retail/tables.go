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
			ItemLocs.Pick(itemLocKept...),
			[]feed.Column{{Name: "clear_ind", Type: letterCode, Required: true, Doc: "Y while the item is on clearance."}}),
	}, {
		Name: "item_loc_soh", Description: "Stock on hand and average cost", Key: []string{"loc", "item"}, Location: "loc",
		Columns: append(ItemLocs.Pick("loc", "item", "stock_on_hand"),
			feed.Column{Name: "av_cost", Type: feed.Money, Required: true},
			feed.Column{Name: "unit_retail", Type: feed.Money, Required: true, Doc: "The regular price, as in item_loc."},
			feed.Column{Name: "history_through", Type: feed.Date, Doc: "A movement dated after this meets no count, price change or promotion."}),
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
			{Name: "tran_code", Type: feed.Integer(4), Required: true, Doc: "0 opening stock, 1 net sales, 11 markup, 13, 15 and 16 markdowns, 20 receipt, 22 adjustment, 30 and 32 transfer in and out, 41 count variance, 70 cost variance."},
			{Name: "item", Type: feed.Item, Required: true},
			{Name: "units", Type: feed.Quantity, Required: true, Doc: "In the item's own unit."},
			{Name: "total_retail", Type: feed.Money, Required: true},
			{Name: "total_cost", Type: feed.Money, Required: true},
			{Name: "retail_residual", Type: feed.Money, Doc: "What the stock's value at retail changed by beyond the totals, as when a till charges another price."},
			{Name: "cost_residual", Type: feed.Money, Doc: "What the stock's value at cost changed by beyond the totals, through rounding."},
			{Name: "register_id", Type: feed.Text(0)},
			{Name: "tran_no", Type: feed.Text(0), Doc: "The till receipt, receipt_no, tsf_no or adj_no."},
			{Name: "order_no", Type: feed.ID, Doc: "Of a receipt."},
			{Name: "other_loc", Type: feed.Location, Doc: "The other end of a transfer."},
			{Name: "reason", Type: feed.Text(0), Doc: "Of an adjustment."},
		},
	},
}
