package revalue

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"text/template"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/platform/postgres/planner"
	"backroom/internal/promotion/batch"
	"backroom/internal/retail/books"
	"backroom/internal/retail/journal"
	"backroom/internal/retail/master"
	"backroom/internal/retail/movement"
	"backroom/internal/retail/trancode"
	"backroom/internal/retail/valuation"
)

//go:embed statements.sql
var statementsFile string

var statements = template.Must(template.New("").Funcs(template.FuncMap{
	"replayed": constant(trancode.Where(func(k trancode.Kind) bool {
		return k.Units == trancode.Moved || k.Units == trancode.Revalued
	})),
	"ordered":    constant(trancode.Among(trancode.Purchase, trancode.TransferOut)),
	"converted":  constant(trancode.Among(trancode.Purchase, trancode.TransferIn)),
	"references": constant(referencesSQL()),
	"origin": constant(fmt.Sprintf(`CASE WHEN cause IS NOT NULL THEN %d WHEN row_id IS NULL THEN %d ELSE %d END`,
		valuation.Corrected, valuation.ByHand, valuation.Posted)),
	"rateFeed": constant(master.CurrencyRates.Table),
	"firstDay": constant(books.FirstDay.String()),
}).Parse(statementsFile))

func constant(sql string) func() string { return func() string { return sql } }

func statement(name string, data any) string {
	var sql strings.Builder
	if err := statements.ExecuteTemplate(&sql, name, data); err != nil {
		panic(err) // the file is embedded, so this is a bug
	}
	return sql.String()
}

// references are the movements' own columns of tran_data, as valuation.Reference counts them.
var references = movement.References()

// referencesSQL selects a valuation.Reference.
func referencesSQL() string {
	column, numbers, texts := "CASE", "NULL::bigint", "NULL::text"
	for i, c := range references {
		column += fmt.Sprintf(" WHEN %s IS NOT NULL THEN %d", c.Name, i+1)
		if c.Type.Kind == feed.KindText {
			texts += ", " + c.Name
		} else {
			numbers += ", " + c.Name
		}
	}
	return fmt.Sprintf("%s END, coalesce(%s), coalesce(%s)", column, numbers, texts)
}

// Gather makes lots of the marked positions, and of those that their transfers link them with.
// It returns false if nothing is marked.
func Gather(ctx context.Context, tx pgx.Tx, run batch.Run) (found bool, err error) {
	var ratesChanged, copied bool
	if err := tx.QueryRow(ctx, statement("pending", nil)).Scan(&found, &ratesChanged, &copied); err != nil {
		return false, fmt.Errorf("look for positions to revalue: %w", err)
	}
	if ratesChanged {
		if err := markConverted(ctx, tx); err != nil {
			return false, fmt.Errorf("mark what the changed rates converted: %w", err)
		}
	}
	if copied {
		if err := dropCopies(ctx, tx, run); err != nil {
			return false, err
		}
	}
	if !found && !ratesChanged {
		return false, nil
	}
	return true, copyOut(ctx, tx, run, "marked positions")
}

// dropCopies deletes the batch's own lots, and those of batches that have stopped.
func dropCopies(ctx context.Context, tx pgx.Tx, run batch.Run) error {
	if _, err := tx.Exec(ctx, statement("drop copies", run.BatchID)); err != nil {
		return fmt.Errorf("delete old copies of tran_data: %w", err)
	}
	return nil
}

func markConverted(ctx context.Context, tx pgx.Tx) error {
	changes := pgbin.NewArrays(pgbin.TextType, pgbin.DateType)
	oldest := books.LastDay
	_, err := pgbin.Query(ctx, tx.Conn(), statement("take changed rates", nil), nil, func(cells [][]byte) {
		changes[0].Add(cells[0])
		changes[1].Add(cells[1])
		oldest = min(oldest, max(pgbin.Date(cells[1]), books.FirstDay))
	})
	if err != nil {
		return err
	}
	if err := planner.Use(ctx, tx, planner.RangeAndHash); err != nil {
		return err
	}
	_, err = pgbin.Query(ctx, tx.Conn(), statement("mark converted", oldest.String()), changes, nil)
	if err != nil {
		return err
	}
	return planner.Use(ctx, tx, planner.AllowLoops)
}

// copyOut lists some positions, copies their rows, and cuts their items into lots of about a chunk's rows.
func copyOut(ctx context.Context, tx pgx.Tx, run batch.Run, positions string) error {
	var horizon, upgradeID int64
	err := tx.QueryRow(ctx, `
		SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint, through_id FROM backroom.upgraded_books`).
		Scan(&horizon, &upgradeID)
	if err != nil {
		return fmt.Errorf("read where replays start: %w", err)
	}
	through, err := journal.Settled(ctx, tx)
	if err != nil {
		return err
	}
	if err := planner.Use(ctx, tx, planner.Following); err != nil {
		return err
	}
	listed, err := tx.Exec(ctx, statement(positions, run.BatchID))
	if err != nil {
		return fmt.Errorf("list the %s: %w", positions, err)
	} else if listed.RowsAffected() == 0 {
		return nil
	}
	tables, err := journal.OfItems(ctx, tx, statement("items", run.BatchID), upgradeID, through)
	if err != nil {
		return err
	}
	if err := planner.Use(ctx, tx, planner.RangeAndHash); err != nil {
		return err
	}
	for _, rows := range tables {
		copyRows := statement("copy rows", map[string]any{"Batch": run.BatchID, "Rows": rows})
		if _, err := tx.Exec(ctx, copyRows); err != nil {
			return fmt.Errorf("copy the rows to replay: %w", err)
		}
	}
	if _, err := tx.Exec(ctx, statement("cut lots", run.BatchID), run.ChunkRows, through, horizon); err != nil {
		return fmt.Errorf("cut the items to replay into lots: %w", err)
	}
	return planner.Use(ctx, tx, planner.AllowLoops)
}
