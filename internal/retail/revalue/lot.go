package revalue

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/platform/postgres/planner"
	"backroom/internal/retail/books"
	"backroom/internal/retail/trancode"
	"backroom/internal/retail/valuation"
)

// lot is the items that one chunk replays.
type lot struct {
	items   []item
	replay  valuation.Replay
	marks   []mark
	stock   books.Stock
	related books.Stock // the packs and their other components, for their prices

	catalogue *books.Catalogue
	first     int64 // of its items' numbers
	throughID int64
	horizon   *int64
	accounts  map[accountKey]*account
	inOrder   []*account
}

type item struct {
	*books.Item
	accounts []*valuation.Account
	marks    []int64 // the ids of those that a replay of the accounts deals with
	marked   bool    // at any location
	// outdated is set if it has been marked, since it was copied, from further back than the copy goes.
	outdated bool
	unsound  error
}

type accountKey struct{ itemNo, loc int64 }

type account struct {
	valuation.Account
	accountKey
	item     *item
	position int32
	copied   int // how many of the Rows
}

// mark is a row of backroom.revaluation.
type mark struct {
	id int64
	books.Source
}

// takeLot takes the batch's next lot out of the copy, or returns nil if there is none.
func takeLot(ctx context.Context, tx pgx.Tx, batchID int64, catalogue *books.Catalogue) (*lot, error) {
	l := &lot{catalogue: catalogue, accounts: map[accountKey]*account{}}
	var last int64
	var upgradedOn pgtype.Date
	err := tx.QueryRow(ctx, statement("take lot", nil), batchID).
		Scan(&l.first, &last, &l.throughID, &l.horizon, &upgradedOn)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("take the next lot to replay: %w", err)
	}
	l.items, l.replay.UpgradedOn = make([]item, last-l.first+1), valuation.NoHistory
	if upgradedOn.InfinityModifier == pgtype.Finite {
		l.replay.UpgradedOn = pgbin.DayOf(upgradedOn.Time)
	}
	var trip pgbin.Trip
	trip.Exec(string(planner.ByKey))
	catalogue.BeginChunkOn(&trip)
	trip.Exec(`LOCK ONLY rms.tran_data IN ACCESS SHARE MODE`) // purge waits for it
	bounds := pgbin.NewArrays(pgbin.Int8Type)
	for _, n := range [...]int64{batchID, l.first, last} {
		bounds[0].AddInt8(n)
	}
	const ofLot = ` WHERE batch_id = ($1::bigint[])[1] AND item_no BETWEEN ($1::bigint[])[2] AND ($1::bigint[])[3]`
	trip.Query(`DELETE FROM backroom.replay_position`+ofLot+` RETURNING item_no, loc, item, since`, bounds, l.addAccount)
	trip.Query(`DELETE FROM backroom.replay_row`+ofLot+` RETURNING *`, bounds,
		func(cells [][]byte) { l.addRow(cells[1:]).copied++ })
	if _, err := trip.Send(ctx, tx.Conn()); err != nil {
		return nil, fmt.Errorf("read a lot to replay: %w", err)
	}
	return l, catalogue.Read(ctx, tx)
}

func (l *lot) addAccount(cells [][]byte) {
	a := &account{accountKey: accountKey{pgbin.Int(cells[0]), pgbin.Int(cells[1])}}
	a.item, a.Since = &l.items[a.itemNo-l.first], pgbin.Date(cells[3])
	a.item.Item = l.catalogue.Want(cells[2])
	l.accounts[a.accountKey], l.inOrder = a, append(l.inOrder, a)
}

var noBasis valuation.Basis

// addRow takes the columns of the statement "grouped".
func (l *lot) addRow(cells [][]byte) *account {
	a := l.accounts[accountKey{pgbin.Int(cells[0]), pgbin.Int(cells[1])}]
	row := valuation.Row{
		Date: pgbin.Date(cells[2]), Code: trancode.Code(pgbin.Int(cells[3])),
		Origin: valuation.Origin(pgbin.Int(cells[4])), Basis: &noBasis, DocumentNo: string(cells[9]),
		Reference: valuation.Reference{
			Column: int16(pgbin.Int(cells[11])), Number: pgbin.Int(cells[12]), Text: string(cells[13]),
		},
		Dept: pgbin.Int(cells[14]), Lines: pgbin.Int(cells[15]),
		FirstID: pgbin.Int(cells[18]), LastID: pgbin.Int(cells[19]),
	}
	if cells[10] != nil {
		row.LineNo = new(pgbin.Int(cells[10]))
	}
	var sound [5]bool
	row.Units, sound[0] = pgbin.Numeric(cells[5])
	row.Retail, sound[1] = pgbin.Numeric(cells[6])
	row.Cost, sound[2] = pgbin.Numeric(cells[7])
	row.RetailResidual, sound[3] = pgbin.Numeric(cells[16])
	row.CostResidual, sound[4] = pgbin.Numeric(cells[17])
	readable := !slices.Contains(sound[:], false)
	if cells[8] != nil {
		row.Basis = &valuation.Basis{}
		readable = json.Unmarshal(cells[8], row.Basis) == nil && readable
	}
	if !readable {
		a.item.unsound = fmt.Errorf("tran_id %d holds NaN, or a backroom_basis that cannot be read", row.FirstID)
	}
	a.Rows = append(a.Rows, row)
	return a
}

// fetcher is the Read or the Lock of books.Stock.
type fetcher func(*books.Stock, context.Context, pgx.Tx) error

// read fetches the positions as they now stand, and all else that their replay needs.
// Unless fetch locks them, what is read after them may be of a later moment.
func (l *lot) read(ctx context.Context, tx pgx.Tx, fetch fetcher) error {
	l.stock.BeginChunk()
	for _, a := range l.inOrder {
		a.position = l.stock.Want(a.loc, a.item.Item, a.Since-1)
		a.Rows, a.Causes = a.Rows[:a.copied], nil
		a.item.accounts, a.item.marks, a.item.marked, a.item.outdated = nil, nil, false, false
	}
	if err := fetch(&l.stock, ctx, tx); err != nil {
		return err
	}
	for _, a := range l.inOrder {
		position := l.stock.At(a.position)
		a.Position = &position.Position
		if position.Ranged {
			a.item.accounts = append(a.item.accounts, &a.Account)
		}
		if position.Ranged && !position.Finite {
			a.item.unsound = fmt.Errorf("item_loc_soh holds NaN at location %d", a.loc)
		}
	}
	if err := l.readMarks(ctx, tx); err != nil {
		return err
	}
	if err := l.readNewRows(ctx, tx); err != nil {
		return err
	}
	return l.readTerms(ctx, tx)
}

func (l *lot) readMarks(ctx context.Context, tx pgx.Tx) error {
	codes := pgbin.NewArrays(pgbin.TextType)
	for i := range l.items {
		codes[0].AddText(l.items[i].Code)
	}
	l.marks = l.marks[:0]
	_, err := pgbin.Query(ctx, tx.Conn(), `
		SELECT k.n, m.* FROM `+pgbin.Unnest(codes)+` WITH ORDINALITY k (item, n), LATERAL (
		       SELECT loc, greatest(from_date, `+statement("floor", nil)+`), sets_cost, mark_id, cause, row_id, load_id
		         FROM backroom.revaluation WHERE item = k.item ORDER BY mark_id) m`, codes, func(cells [][]byte) {
		n := pgbin.Int(cells[0]) - 1
		a, from := l.accounts[accountKey{l.first + n, pgbin.Int(cells[1])}], pgbin.Date(cells[2])
		l.items[n].marked = true
		if a == nil {
			return
		}
		m := mark{pgbin.Int(cells[4]), books.Source{
			Cause: string(cells[5]), RowID: pgbin.Int(cells[6]), NoRow: cells[6] == nil, LoadID: slices.Clone(cells[7]),
		}}
		a.Causes = append(a.Causes, valuation.Cause{Date: from, SetsCost: cells[3][0] != 0, Mark: len(l.marks)})
		a.item.outdated, a.item.marks = a.item.outdated || from < a.Since, append(a.item.marks, m.id)
		l.marks = append(l.marks, m)
	})
	if err != nil {
		return fmt.Errorf("read why positions are to be revalued: %w", err)
	}
	return nil
}

// readNewRows adds what has been posted since the copy was made. In a night that is nothing.
func (l *lot) readNewRows(ctx context.Context, tx pgx.Tx) error {
	keys := pgbin.NewArrays(pgbin.Int8Type, pgbin.Int8Type, pgbin.TextType, pgbin.DateType)
	for _, a := range l.inOrder {
		if l.horizon == nil || l.stock.At(a.position).WrittenSince(uint32(*l.horizon)) {
			keys[0].AddInt8(a.itemNo)
			keys[1].AddInt8(a.loc)
			keys[2].AddText(a.item.Code)
			keys[3].AddDate(a.Since)
		}
	}
	if keys[0].Len == 0 {
		return nil
	}
	if err := planner.Use(ctx, tx, planner.AllowBRIN, planner.Hashing); err != nil {
		return err
	}
	_, err := pgbin.Query(ctx, tx.Conn(), statement("new rows", l.throughID), keys, func(cells [][]byte) { l.addRow(cells) })
	if err != nil {
		return fmt.Errorf("read what has been posted since the copy: %w", err)
	}
	return planner.Use(ctx, tx, planner.ByKey)
}

// readTerms fetches the exchange rates, and the prices of packs, that the rows were valued by.
func (l *lot) readTerms(ctx context.Context, tx pgx.Tx) error {
	l.replay.Rates = valuation.Rates{}
	l.related.BeginChunk()
	want := func(loc int64, code string, date pgbin.Day) int32 {
		return l.related.Want(loc, l.catalogue.Want([]byte(code)), date)
	}
	for _, a := range l.inOrder {
		for i := range a.Rows {
			row := &a.Rows[i]
			l.replay.Rates.Want(row.Conversion())
			if pack := row.Basis.Pack; pack != nil {
				want(a.loc, pack.Item, row.Date)
				for _, part := range pack.Parts {
					want(a.loc, part.Item, row.Date)
				}
			}
		}
	}
	l.replay.Priced = func(loc int64, code string) *valuation.Position {
		return &l.related.At(want(loc, code, books.NoMovement)).Position
	}
	if err := l.related.Read(ctx, tx); err != nil {
		return err
	}
	return books.ReadRates(ctx, tx, l.replay.Rates)
}

// run replays one item.
func (l *lot) run(i *item) ([]valuation.Onward, error) {
	if i.unsound != nil {
		return nil, i.unsound
	}
	return l.replay.Run(i.accounts)
}
