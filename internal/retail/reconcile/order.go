package reconcile

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"backroom/internal/promotion/batch"
	"backroom/internal/retail/revalue"
)

// checkOrder, in a full run, compares the books with a replay of every movement in date order.
func checkOrder(ctx context.Context, tx pgx.Tx, run batch.Run) (found []finding, err error) {
	if !run.Full {
		return nil, nil
	}
	var settled int
	if err := tx.QueryRow(ctx, `SELECT count(*) FROM rms.settled_findings`).Scan(&settled); err != nil {
		return nil, err
	}
	proof, err := revalue.Prove(ctx, tx, run, mostFindings+settled)
	if err != nil {
		return nil, err
	}
	for _, f := range proof.Faults[:min(len(proof.Faults), mostFindings+settled)] {
		subject := fmt.Sprintf("item_loc_soh/%d,%s", f.Loc, f.Item)
		found = append(found, finding{
			Subject: subject, Difference: subject + " " + f.Detail,
			Detail: f.Detail + "; revalue with --full books the difference",
		})
	}
	if proof.Waiting > 0 {
		note := fmt.Sprintf("%d item(s) wait to be revalued, and were not replayed", proof.Waiting)
		err = batch.Note(ctx, tx, run.BatchID, batch.Info, note)
	}
	return found, err
}
