// Package reconcile proves that stock, the ledger and the loads all agree with tran_data,
// and that each staged row was posted once and has not changed since.
//
// Its threads add the new rows of tran_data to the balances of the last run. Each check is
// then one statement, which also counts the rows posted since, so others may go on posting.
package reconcile

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
	"backroom/internal/feed"
	"backroom/internal/retail/journal"
)

// Findings is what each run found wrong, to read.
var Findings = feed.Table{
	Name: "reconcile_findings", Description: "What each run of reconcile found wrong", Key: []string{"batch_id", "finding_no"}, Location: "location",
	Columns: []feed.Column{
		{Name: "batch_id", Type: feed.ID, Required: true},
		{Name: "finding_no", Type: feed.ID, Required: true},
		{Name: "kind", Type: feed.Text(0), Required: true, Doc: "stock, ledger, load, row or day."},
		{Name: "subject", Type: feed.Text(0), Required: true, Doc: "The row's path, such as item_loc_soh/1,A."},
		{Name: "detail", Type: feed.Text(0), Required: true},
		{Name: "location", Type: feed.Location, Doc: "Empty for a load or a row."},
	},
}

// mostFindings is how many one check lists.
const mostFindings = 1000

type finding struct{ Subject, Detail string }

func find(ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]finding, error) {
	rows, _ := tx.Query(ctx, fmt.Sprint(sql, "\nLIMIT ", mostFindings), args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[finding])
}

// Program is reconcile.
type Program struct{ Feeds func() feed.Set }

// Name implements batch.Program.
func (Program) Name() string { return "reconcile" }

// Plan implements batch.Program.
func (Program) Plan(ctx context.Context, tx pgx.Tx, run batch.Run) ([]batch.Share, error) {
	if run.Full {
		if err := journal.Reconcile.Rewind(ctx, tx); err != nil {
			return nil, err
		}
		_, err := tx.Exec(ctx, `
			DELETE FROM backroom.proven_balance;
			DELETE FROM backroom.proven_row;
			DELETE FROM backroom.unproven_day;
			UPDATE backroom.proven_loads SET through_load_id = 0`)
		if err != nil {
			return nil, fmt.Errorf("forget what earlier runs proved: %w", err)
		}
	}
	return journal.Reconcile.Plan(ctx, tx, run)
}

// Thread implements batch.Program.
func (p Program) Thread(_ batch.Run, share batch.Share, _ string) batch.Work {
	return journal.Reconcile.Thread(share, p.statement("read_range.sql"))
}

// Consolidation implements batch.Program. A chunk that fails is rolled back, so each
// check commits its findings in one of its own, and only the last gives the verdict.
func (p Program) Consolidation(run batch.Run) batch.Work {
	checks := []struct {
		kind string
		run  func(context.Context, pgx.Tx, batch.Run) ([]finding, error)
	}{
		// Causes come first, because the batch's error names only the first findings.
		{"load", p.checkLoads}, {"row", p.checkRows},
		{"stock", checkStock}, {"ledger", checkLedger}, {"day", p.checkDays},
	}
	var all []finding
	return func(ctx context.Context, tx pgx.Tx) (batch.Chunk, error) {
		if len(checks) == 0 {
			return batch.Chunk{Last: true}, verdict(all)
		}
		check := checks[0]
		if err := journal.UseIndex(ctx, tx); err != nil {
			return batch.Chunk{}, err
		}
		found, err := check.run(ctx, tx, run)
		if err != nil {
			return batch.Chunk{}, fmt.Errorf("check each %s: %w", check.kind, err)
		}
		err = store(ctx, tx, run.BatchID, len(all), check.kind, found)
		checks, all = checks[1:], append(all, found...)
		return batch.Chunk{}, err
	}
}

// store replaces a batch's findings after so many earlier ones, which a restart would otherwise repeat.
func store(ctx context.Context, tx pgx.Tx, batchID int64, earlier int, kind string, found []finding) error {
	subjects, details := make([]string, len(found)), make([]string, len(found))
	for i, f := range found {
		subjects[i], details[i] = f.Subject, f.Detail
	}
	_, err := tx.Exec(ctx, `DELETE FROM rms.reconcile_findings WHERE batch_id = $1 AND finding_no > $2`, batchID, earlier)
	if err == nil {
		_, err = tx.Exec(ctx, `
			INSERT INTO rms.reconcile_findings
			SELECT $1, $2 + n, $3, subject, detail,
			       CASE WHEN $3 NOT IN ('load', 'row') THEN substring(subject, '/(-?[0-9]+)')::bigint END
			  FROM unnest($4::text[], $5::text[]) WITH ORDINALITY f (subject, detail, n)`,
			batchID, earlier, kind, subjects, details)
	}
	return err
}

func verdict(found []finding) error {
	const named = 10
	if len(found) == 0 {
		return nil
	}
	var first []string
	for _, f := range found[:min(len(found), named)] {
		first = append(first, f.Subject+": "+f.Detail)
	}
	return fmt.Errorf("the books do not agree (%d in reconcile_findings): %s", len(found), strings.Join(first, "; "))
}
