// Package retail is what Backroom knows about merchandising: the built-in feeds,
// their rules, and the programs that post them. Each feed has a file of its own.
package retail

import (
	"backroom/internal/batch"
	"backroom/internal/feed"
	"backroom/internal/promote"
)

// Feeds are the built-in feeds, parents first.
var Feeds = feed.Set{Stores, Items, ItemLocs, Sales}

// Programs are the built-in programs, in the order that they depend on each other.
var Programs = []batch.Program{storeUpload, itemUpload, itemLocUpload, saposupld}

// The reasons that several feeds share.
var (
	itemNotFound  = promote.Reason{Code: "ITEM_NOT_FOUND", Message: "The item is not in item_master"}
	negativePrice = promote.Reason{Code: "NEGATIVE_PRICE", Message: "A price is below zero"}
	outOfRange    = promote.Reason{Code: "OUT_OF_RANGE", Message: "A value does not fit its production column"}
	invalidValue  = promote.Reason{Code: "INVALID_VALUE", Message: "A column has a value that it does not allow"}
)

// The types of codes that several feeds share.
var (
	currencyCode = feed.Text(3)
	unitCode     = feed.Text(10)
	letterCode   = feed.Text(1)
)
