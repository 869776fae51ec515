package ledger

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/quagmt/udecimal"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres"
	"backroom/internal/platform/postgres/pgbin"
)

// Level is one of the ledger's three tables.
type Level struct{ Table, Date string }

// The levels. Each row is keyed by the last day of its period.
var (
	Days   = Level{"daily_data", "data_date"}
	Weeks  = Level{"week_data", "eow_date"}
	Months = Level{"month_data", "eom_date"}
)

const markonColumn = "markon_percent"

var amount = feed.Decimal(32, 4)

// Tables are the ledger, to read.
var Tables = []feed.Table{
	Days.declare("The stock ledger, for each day with a transaction"),
	Weeks.declare("The stock ledger by week"),
	Months.declare("The stock ledger by fiscal month",
		feed.Column{Name: markonColumn, Type: amount, Doc: "Of the goods that were available for sale."}),
}

func (l Level) declare(description string, more ...feed.Column) feed.Table {
	return feed.Table{
		Name: l.Table, Description: description, Key: []string{"location", l.Date, "dept"}, Location: "location",
		Columns: append(l.columns(), more...),
	}
}

func (l Level) columns() []feed.Column {
	money := func(name, doc string) feed.Column {
		return feed.Column{Name: name, Type: amount, Required: true, Doc: doc}
	}
	all := []feed.Column{
		{Name: "location", Type: feed.Location, Required: true},
		{Name: l.Date, Type: feed.Date, Required: true, Doc: "The period's last day."},
		{Name: "dept", Type: feed.Integer(10), Required: true},
		money("opening_cost", "In the location's currency, like every amount."), money("opening_retail", ""),
	}
	for _, c := range columns {
		all = append(all, money(c.name, c.doc))
	}
	return append(all, money("closing_cost", ""), money("closing_retail", ""))
}

// key names an account.
type key struct{ location, dept int64 }

// since is some locations' rows, $1, that end on or after a day, $2.
func (l Level) since() string {
	return fmt.Sprintf(`rms.%s WHERE location = ANY($1) AND %s >= $2`, l.Table, l.Date)
}

func (l Level) columnList() string { return strings.Join(feed.Names(l.columns()), ", ") }

// queueTakeOut deletes some locations' rows that end on or after a day, and hands each to visit.
func (l Level) queueTakeOut(statements *pgx.Batch, locations []int64, from pgbin.Day, visit func(key, *entry)) {
	statements.Queue(`DELETE FROM `+l.since()+` RETURNING `+l.columnList(), locations, from.Time()).
		Query(eachRow(l.entries(visit)))
}

// read hands those rows to visit, oldest first, and leaves them.
func (l Level) read(ctx context.Context, tx pgx.Tx, locations []int64, from pgbin.Day, visit func(key, *entry)) error {
	sql := `SELECT ` + l.columnList() + ` FROM ` + l.since() + ` ORDER BY location, ` + l.Date
	if err := postgres.EachRow(ctx, tx, sql, postgres.Args{locations, from.Time()}, l.entries(visit)); err != nil {
		return fmt.Errorf("read %s: %w", l.Table, err)
	}
	return nil
}

// discard deletes those rows unread, whatever they hold.
func (l Level) discard(ctx context.Context, tx pgx.Tx, locations []int64, from pgbin.Day) error {
	if _, err := tx.Exec(ctx, `DELETE FROM `+l.since(), locations, from.Time()); err != nil {
		return fmt.Errorf("delete the open rows of %s: %w", l.Table, err)
	}
	return nil
}

// eachRow gives visit the cells of each row. pgx asks for numbers and dates in binary.
func eachRow(visit func(cells [][]byte) error) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		for rows.Next() {
			if err := visit(rows.RawValues()); err != nil {
				return err
			}
		}
		return rows.Err()
	}
}

// entries makes an entry of each row.
func (l Level) entries(visit func(key, *entry)) func(cells [][]byte) error {
	return func(cells [][]byte) error {
		var opening value
		e := &entry{end: pgbin.Date(cells[1])}
		amounts := []*udecimal.Decimal{&opening.cost, &opening.retail}
		for f := range columns {
			amounts = append(amounts, &e.flows[f])
		}
		if !readAmounts(cells[3:], amounts...) {
			return fmt.Errorf("%s holds NaN at location %d on %s", l.Table, pgbin.Int(cells[0]), e.end)
		}
		e.brought = value{opening.cost.Sub(e.flows[initial.cost]), opening.retail.Sub(e.flows[initial.retail])}
		visit(key{pgbin.Int(cells[0]), pgbin.Int(cells[2])}, e)
		return nil
	}
}

// readAmounts returns false for NaN, which only plain SQL can put there.
func readAmounts(cells [][]byte, amounts ...*udecimal.Decimal) (ok bool) {
	for i, amount := range amounts {
		*amount, ok = pgbin.Numeric(cells[i])
		if !ok {
			return false
		}
	}
	return true
}

// appendRows encodes entries for write.
func (l Level) appendRows(rows []byte, k key, entries []*entry) []byte {
	fields := 7 + len(columns)
	if l == Months {
		fields++
	}
	for _, e := range entries {
		rows = pgbin.AppendRowStart(rows, fields)
		rows = pgbin.AppendInt8(pgbin.AppendDate(pgbin.AppendInt8(rows, k.location), e.end), k.dept)
		opening, closing := e.opening(), e.closing()
		rows = pgbin.AppendNumeric(pgbin.AppendNumeric(rows, opening.cost), opening.retail)
		for _, amount := range e.amounts() {
			rows = pgbin.AppendNumeric(rows, amount)
		}
		rows = pgbin.AppendNumeric(pgbin.AppendNumeric(rows, closing.cost), closing.retail)
		if l == Months {
			rows = appendMarkon(rows, e)
		}
	}
	return rows
}

func appendMarkon(row []byte, month *entry) []byte {
	percent, ok := month.markon()
	if !ok {
		return pgbin.AppendNull(row)
	}
	return pgbin.AppendNumeric(row, percent)
}

func (l Level) write(ctx context.Context, tx pgx.Tx, rows []byte) error {
	names := feed.Names(l.columns())
	if l == Months {
		names = append(names, markonColumn)
	}
	return pgbin.Copy(ctx, tx, "rms."+l.Table, names, rows)
}
