// Package promote is the batch program that every feed shares: it takes waiting
// rows out of a staging table a chunk at a time, hands them to the feed's Judge,
// and puts back the ones that were rejected.
//
// Taking a row deletes it in the transaction that posts it. So what is left in
// staging is exactly what is left to do, whatever a bookmark says, and a row that
// commits late is simply there for the next run.
package promote

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"backroom/internal/batch"
	"backroom/internal/feed"
	"backroom/internal/postgres"
)

// Judge writes a chunk's good rows to production and calls Reject for the others.
type Judge func(ctx context.Context, chunk *Chunk) error

// Program promotes one feed.
type Program struct {
	Feed *feed.Feed
	// NewJudge is called for each thread, whose Judge may keep what it learns between chunks.
	NewJudge func() Judge
	// Independent is an SQL condition on a waiting row, w. Rows that fail it depend on other
	// shares, and are left to the consolidation step, which takes them in id order. "" is all rows.
	Independent string
}

// Name implements batch.Program.
func (p *Program) Name() string { return p.Feed.Program }

// Thread implements batch.Program.
func (p *Program) Thread(run batch.Run, share batch.Share, _ string) batch.Work {
	return p.work(run, share, p.Independent)
}

// Consolidation implements batch.Program.
func (p *Program) Consolidation(run batch.Run) batch.Work {
	if p.Independent == "" {
		return nil
	}
	return p.work(run, batch.Share{}, "")
}

// HasBacklog implements batch.Backlogged.
func (p *Program) HasBacklog(ctx context.Context, db postgres.Querier) (waiting bool, err error) {
	err = db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM `+p.Feed.Waiting()+`)`).Scan(&waiting)
	return waiting, err
}

func (p *Program) work(run batch.Run, share batch.Share, condition string) batch.Work {
	taker := newTaker(&worklist{feed: p.Feed, run: run, share: share, condition: condition})
	chunk := newChunk(p.Feed, run.BatchID)
	judge := p.NewJudge()
	return func(ctx context.Context, tx pgx.Tx) (batch.Chunk, error) {
		taken, last, err := taker.take(ctx, tx)
		if err != nil {
			return batch.Chunk{}, fmt.Errorf("take rows from %s: %w", p.Feed.Table, err)
		}
		if chunk.begin(tx, taken); chunk.Len() == 0 {
			return batch.Chunk{Last: last}, nil
		}
		if err := judge(ctx, chunk); err != nil {
			return batch.Chunk{}, err
		}
		done, err := chunk.settle(ctx)
		done.Last = last
		return done, err
	}
}
