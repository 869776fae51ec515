package reconcile

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/feed"
	"backroom/internal/promotion/batch"
)

var (
	kindColumn = feed.Column{Name: "kind", Type: feed.Text(0), Required: true,
		Doc: "stock, ledger, load, row, day or order."}
	subjectColumn = feed.Column{Name: "subject", Type: feed.Text(0), Required: true,
		Doc: "The row's path, such as item_loc_soh/1,A."}
	detailColumn   = feed.Column{Name: "detail", Type: feed.Text(0), Required: true}
	locationColumn = feed.Column{Name: "location", Type: feed.Location, Doc: "Empty for a load or a row."}
)

// Tables are the findings, to read.
var Tables = []feed.Table{{
	Name: "reconcile_findings", Description: "What each run of reconcile found wrong",
	Key: []string{"batch_id", "finding_no"}, Location: "location",
	Columns: []feed.Column{
		{Name: "batch_id", Type: feed.ID, Required: true},
		{Name: "finding_no", Type: feed.ID, Required: true},
		kindColumn, subjectColumn, detailColumn, locationColumn,
	},
}, {
	Name: "settled_findings", Description: "Findings that an admin has accepted, which reconcile no longer reports",
	Key: []string{"settlement_id"}, Location: "location",
	Columns: []feed.Column{
		{Name: "settlement_id", Type: feed.ID, Required: true},
		kindColumn, subjectColumn, detailColumn, locationColumn,
		{Name: "reason", Type: feed.Text(0), Required: true},
		{Name: "settled_by", Type: feed.Text(0), Required: true},
		{Name: "settle_datetime", Type: feed.Timestamp, Required: true},
	},
}}

// mostFindings is how many one check lists.
const mostFindings = 1000

// limitSQL leaves room for the findings that are settled, so that they hide no other.
var limitSQL = fmt.Sprintf(`LIMIT %d + (SELECT count(*) FROM rms.settled_findings)`, mostFindings)

type finding struct {
	Subject, Detail string
	// Difference says what is off, and by how much, in a way that further trade leaves the same.
	Difference string
}

// search is a statement that selects findings.
type search struct {
	sql  string
	args []any
}

func find(ctx context.Context, tx pgx.Tx, sql string, args ...any) ([]finding, error) {
	return findAll(ctx, tx, search{sql, args})
}

// findAll runs some searches in order, in one round trip.
func findAll(ctx context.Context, tx pgx.Tx, searches ...search) (found []finding, err error) {
	statements := &pgx.Batch{}
	for _, s := range searches {
		statements.Queue(s.sql+"\n"+limitSQL, s.args...).Query(func(rows pgx.Rows) (err error) {
			found, err = pgx.AppendRows(found, rows, pgx.RowToStructByPos[finding])
			return err
		})
	}
	err = tx.SendBatch(ctx, statements).Close()
	return found, err
}

// withoutSettled drops the findings that an admin has settled. A settlement ends when a run that looked
// everywhere no longer finds its fault, so that the same fault, made again, is reported.
func withoutSettled(ctx context.Context, tx pgx.Tx, run batch.Run, kind string, found []finding) ([]finding, error) {
	rows, _ := tx.Query(ctx, `
		SELECT difference FROM rms.settled_findings WHERE kind = $1 AND changed_rows IS NULL`, kind)
	settled, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(settled) == 0 {
		return found, err
	}
	isSettled := map[string]bool{}
	for _, difference := range settled {
		isSettled[difference] = true
	}
	standing := []string{}
	var open []finding
	for _, f := range found {
		if isSettled[f.Difference] {
			standing = append(standing, f.Difference)
		} else {
			open = append(open, f)
		}
	}
	lookedEverywhere := (run.Full || kind == "stock") && len(open) < mostFindings
	if lookedEverywhere {
		_, err = tx.Exec(ctx, `
			DELETE FROM rms.settled_findings WHERE kind = $1 AND difference = ANY($2) AND difference <> ALL($3)`,
			kind, settled, standing)
	}
	if err == nil && len(standing) > 0 {
		note := fmt.Sprintf("%d settled finding(s) of kind %s still stand: see settled_findings", len(standing), kind)
		err = batch.Note(ctx, tx, run.BatchID, batch.Info, note)
	}
	return open, err
}

// store saves one check's findings, numbered on from those of the earlier checks.
// It first deletes any with those numbers or later ones, which a restart would otherwise repeat.
func store(ctx context.Context, tx pgx.Tx, batchID int64, earlier int, kind string, found []finding) error {
	var subjects, details, differences []string
	for _, f := range found {
		subjects, details = append(subjects, f.Subject), append(details, f.Detail)
		differences = append(differences, f.Difference)
	}
	statements := &pgx.Batch{}
	statements.Queue(`DELETE FROM rms.reconcile_findings WHERE batch_id = $1 AND finding_no > $2`, batchID, earlier)
	statements.Queue(`
		INSERT INTO rms.reconcile_findings (batch_id, finding_no, kind, subject, detail, difference, location)
		SELECT $1, $2 + n, $3, subject, detail, difference,
		       CASE WHEN $3 NOT IN ('load', 'row') THEN substring(subject, '/(-?[0-9]+)')::bigint END
		  FROM unnest($4::text[], $5::text[], $6::text[]) WITH ORDINALITY f (subject, detail, difference, n)`,
		batchID, earlier, kind, subjects, details, differences)
	if err := tx.SendBatch(ctx, statements).Close(); err != nil {
		return fmt.Errorf("store the findings of kind %s: %w", kind, err)
	}
	return nil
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
