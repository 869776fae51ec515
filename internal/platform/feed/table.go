package feed

import "cmp"

// Table declares a production table, so that it can be read over HTTP.
type Table struct {
	Name        string // in schema rms
	Description string
	Columns     []Column
	Key         []string
	Location    string // the column that a feeder's stores apply to, if any
	// Lines is set on a document's header, which has no location: the table of its lines, which share its key.
	// Location is then a column of those, and a feeder reads a header if any of them is for its stores.
	Lines string
	// Journal names the sequence behind the key of an append-only table that has only a BRIN index, NAME_brin.
	Journal string
	Search  Search // optional, for a Journal
	// From is set for a user's table, which is not in schema rms: a subquery that has the Columns.
	From string
}

// Search returns an SQL table that has at least the rows which pass some tests, if it can find them without a scan.
// Beside the table's columns it has PieceFirst and PieceLast, and it comes in their order.
type Search func(tests []Test, descending bool) (rows string, found bool)

// A Search finds rows a piece at a time. These columns bound the keys of a row's piece.
const PieceFirst, PieceLast = "backroom_piece_first", "backroom_piece_last"

// Test compares a column with a value. All three are SQL.
type Test struct{ Column, Operator, Value string }

// SQL is the test as a condition.
func (t Test) SQL() string { return t.Column + " " + t.Operator + " " + t.Value }

// Relation is what the table's rows are selected from.
func (t *Table) Relation() string { return cmp.Or(t.From, "rms."+t.Name) }

// Pick returns the feed's columns that a production table has under the same names.
func (f *Feed) Pick(names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		column := f.Columns[f.MustIndex(name)]
		columns[i] = Column{Name: name, Type: column.Type, Required: column.Required || column.Default != ""}
	}
	return columns
}
