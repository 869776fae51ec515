package publish

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
)

// Program is apply as a batch program. Conflicts fail it, and are left for a person to settle.
type Program struct{ Publisher *Publisher }

// Name implements batch.Program.
func (Program) Name() string { return "publish" }

// Plan implements batch.Program. A publish is one transaction, and so one thread.
func (Program) Plan(context.Context, pgx.Tx, batch.Run) ([]batch.Share, error) {
	return []batch.Share{{}}, nil
}

// Thread implements batch.Program. The publish commits in another database than the chunk does,
// which is safe because a second try finds nothing to repeat.
func (p Program) Thread(run batch.Run, _ batch.Share, _ string) batch.Work {
	return func(ctx context.Context, _ pgx.Tx) (batch.Chunk, error) {
		published, err := p.Publisher.Apply(ctx, fmt.Sprintf("batch %d", run.BatchID), Request{})
		chunk := batch.Chunk{Promoted: published.Rows(), Last: true}
		if published.PublishID != 0 {
			chunk.Bookmark = fmt.Sprintf("publish %d", published.PublishID)
		}
		return chunk, err
	}
}

// Consolidation implements batch.Program.
func (Program) Consolidation(batch.Run) batch.Work { return nil }
