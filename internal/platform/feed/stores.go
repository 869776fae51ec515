package feed

import (
	"bytes"
	"slices"
	"strconv"

	"backroom/internal/platform/postgres/pgbin"
)

// IsUsers reports whether the feed is for a user's own table.
func (f *Feed) IsUsers() bool { return f.CheckTypes != "" }

// ReachesOtherStores reports whether the feed's rows name no store, and so may change what belongs to any of
// them, as an item's department does. A feeder that is limited to stores cannot be given such a feed.
func (f *Feed) ReachesOtherStores() bool { return f.Location == "" }

// ShowsOtherStores is the same for reading. A built-in table with no location
// holds nothing of one store's, but nothing is known of a user's table.
func (t *Table) ShowsOtherStores() bool { return t.Location == "" && t.From != "" }

// StoreAdvice says how a feeder that is limited to stores can get a feed that ReachesOtherStores.
func (f *Feed) StoreAdvice() string {
	if !f.IsUsers() {
		return f.Table + " is for the whole chain; send it with a client that has no --store"
	}
	return f.Table + " names no store column; " + NameTheStore
}

// NameTheStore is the advice for a user feed that has no store column.
const NameTheStore = `put "store: COLUMN" in the feed's file and run backroom feed sync, ` +
	"or use a client that has no --store"

// Stores are those that a sender is limited to. Nil is no limit.
type Stores []int64

// Allow reports whether the sender may touch the store in a cell. An empty cell is nobody's store.
func (s Stores) Allow(cell []byte) bool {
	return s == nil || cell != nil && slices.Contains(s, pgbin.Int(cell))
}

// Cell is how the stores are kept beside what their sender has set, as in 1,2. It is nil for no limit.
func (s Stores) Cell() (cell []byte) {
	for _, store := range s {
		cell = append(strconv.AppendInt(cell, store, 10), ',')
	}
	return bytes.TrimSuffix(cell, []byte(","))
}

// StoresIn reads what Cell wrote.
func StoresIn(cell []byte) (s Stores) {
	for text := range bytes.SplitSeq(cell, []byte(",")) {
		if store, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			s = append(s, store)
		}
	}
	return s
}
