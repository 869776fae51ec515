// Package reconcile proves that stock, the ledger and the loads all agree with tran_data,
// and that each staged row was posted once and has not changed since.
//
// Its threads add the new rows of tran_data to the balances of the last run. Each check is
// then one statement, which also counts the rows posted since, so others may go on posting.
package reconcile

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres/planner"
	"backroom/internal/promotion/batch"
	"backroom/internal/retail/journal"
)

// Program is reconcile.
type Program struct{ Feeds func() feed.Set }

// Name implements batch.Program.
func (Program) Name() string { return "reconcile" }

// Plan implements batch.Program.
func (Program) Plan(ctx context.Context, tx pgx.Tx, run batch.Run) ([]batch.Share, error) {
	if _, err := startAfresh(ctx, tx, run.Full); err != nil {
		return nil, err
	}
	return journal.Reconcile.Plan(ctx, tx, run)
}

// startAfresh forgets what earlier runs proved, if asked to or if a settlement or a rebuild has outdated it.
func startAfresh(ctx context.Context, tx pgx.Tx, asked bool) (forgot bool, err error) {
	err = tx.QueryRow(ctx, `SELECT start_afresh OR $1 FROM backroom.proven_loads FOR UPDATE`, asked).Scan(&forgot)
	if err != nil {
		return false, fmt.Errorf("read whether earlier runs are outdated: %w", err)
	}
	if !forgot {
		return false, nil
	}
	if err := journal.Reconcile.Rewind(ctx, tx); err != nil {
		return false, err
	}
	_, err = tx.Exec(ctx, `
		DELETE FROM backroom.proven_balance;
		DELETE FROM backroom.proven_row;
		DELETE FROM backroom.unproven_day;
		DELETE FROM backroom.unproven_range;
		UPDATE backroom.proven_loads SET through_load_id = 0, start_afresh = false`)
	if err != nil {
		return false, fmt.Errorf("forget what earlier runs proved: %w", err)
	}
	return true, nil
}

// catchUp reads tran_data again if its threads' work is outdated, since a batch that is restarted does not run them.
func (p Program) catchUp(run batch.Run) batch.Work {
	read := p.Thread(run, batch.Share{}, "")
	return func(ctx context.Context, tx pgx.Tx) (batch.Chunk, error) {
		forgot, err := startAfresh(ctx, tx, false)
		if err != nil {
			return batch.Chunk{}, err
		} else if !forgot {
			return read(ctx, tx)
		}
		_, err = journal.Reconcile.Plan(ctx, tx, run)
		return batch.Chunk{}, err
	}
}

// Thread implements batch.Program.
func (p Program) Thread(_ batch.Run, share batch.Share, _ string) batch.Work {
	return journal.Reconcile.Thread(share, p.statement("read_range.sql"))
}

// Consolidation implements batch.Program.
func (p Program) Consolidation(run batch.Run) batch.Work {
	return batch.InTurn(p.catchUp(run), p.check(run))
}

// check commits each check's findings in a chunk of its own, and only the last chunk gives the verdict,
// because a chunk that fails is rolled back.
func (p Program) check(run batch.Run) batch.Work {
	checks := []struct {
		kind string
		run  func(context.Context, pgx.Tx, batch.Run) ([]finding, error)
	}{
		// Causes come first, because the batch's error names only the first findings.
		{"load", p.checkLoads}, {"row", p.checkRows},
		{"stock", checkStock}, {"ledger", checkLedger}, {"day", p.checkDays}, {"order", checkOrder},
	}
	var all []finding
	return func(ctx context.Context, tx pgx.Tx) (batch.Chunk, error) {
		if len(checks) == 0 {
			return batch.Chunk{Last: true}, verdict(all)
		}
		check := checks[0]
		if err := planner.Use(ctx, tx, planner.BlockRanges); err != nil {
			return batch.Chunk{}, err
		}
		found, err := check.run(ctx, tx, run)
		if err != nil {
			return batch.Chunk{}, fmt.Errorf("check each %s: %w", check.kind, err)
		}
		found, err = withoutSettled(ctx, tx, run, check.kind, found)
		if err != nil {
			return batch.Chunk{}, fmt.Errorf("pass over the settled findings: %w", err)
		}
		err = store(ctx, tx, run.BatchID, len(all), check.kind, found)
		checks, all = checks[1:], append(all, found...)
		return batch.Chunk{}, err
	}
}
