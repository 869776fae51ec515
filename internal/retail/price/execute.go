package price

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres"
	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/platform/postgres/planner"
	"backroom/internal/promotion/batch"
	"backroom/internal/retail/books"
	"backroom/internal/retail/valuation"
)

// execution applies the price events of one type that are due by the business date.
// An event that has run is no longer due, so a restart needs no bookmark.
type execution struct {
	name string
	of   valuation.ChangeType
}

// Programs take price events and execute them, in this order.
var Programs = []batch.Program{
	upload,
	execution{"price_change_execute", valuation.Regular},
	execution{"clearance_execute", valuation.Clearance},
	execution{"promotion_execute", valuation.Promotional},
}

// Name implements batch.Program.
func (e execution) Name() string { return e.name }

// Plan implements batch.Program. The shares are ranges of locations.
func (e execution) Plan(ctx context.Context, tx pgx.Tx, run batch.Run) ([]batch.Share, error) {
	if err := planner.Use(ctx, tx, planner.ByKey); err != nil {
		return nil, err
	}
	return batch.DivideBy(ctx, tx, run.Threads, `
		SELECT loc::text AS share, count(*) FROM rms.price_change
		 WHERE change_type = $1 AND due_date <= (SELECT vdate FROM rms.period) GROUP BY loc ORDER BY loc`, e.of)
}

// Thread implements batch.Program.
func (e execution) Thread(run batch.Run, share batch.Share, _ string) batch.Work {
	return (&pricer{of: e.of, run: run, share: share}).executeChunk
}

// Consolidation implements batch.Program.
func (execution) Consolidation(batch.Run) batch.Work { return nil }

// pricer is one thread of an execution.
type pricer struct {
	of    valuation.ChangeType
	run   batch.Run
	share batch.Share

	items   books.Catalogue
	stock   books.Stock
	journal books.TranWriter
	after   *books.PriceKey // the last position of the chunk before
}

func (p *pricer) executeChunk(ctx context.Context, tx pgx.Tx) (batch.Chunk, error) {
	if err := planner.Use(ctx, tx, planner.ByKey); err != nil {
		return batch.Chunk{}, err
	}
	dates, err := books.ReadDates(ctx, tx)
	if err != nil {
		return batch.Chunk{}, err
	}
	keys, err := p.nextDue(ctx, tx, dates.Business)
	if err != nil || len(keys) == 0 {
		return batch.Chunk{Last: true}, err
	}
	prices, err := books.ReadPrices(ctx, tx, keys, dates.Business, &p.items, &p.stock)
	if err != nil {
		return batch.Chunk{}, err
	}

	p.after = &keys[len(keys)-1]
	done := batch.Chunk{
		Bookmark: fmt.Sprintf("loc=%d item=%s", p.after.Loc, p.after.Item.Code), Last: len(keys) < p.run.ChunkRows,
	}
	p.journal.BeginChunk(p.run.BatchID)
	var marks books.Marks
	var packMarks books.PackMarks
	for i := range prices.Tags {
		tag := &prices.Tags[i]
		tag.Execute(p.of, dates.Business, dates.HistoryFrom, func(action valuation.Action) {
			source := &books.Source{
				RowID: action.Event.RowID, LoadID: prices.LoadOf(action.Event),
				Cause: books.CauseOf(Changes.Table, tag.Position.Loc, action.Date),
			}
			p.journal.Add(action.Entries, source)
			if action.Late {
				marks.Add(valuation.Late{Position: tag.Position, Date: action.Date}, source)
			}
			if action.Type != valuation.PromotionEnd {
				packMarks.Add(tag.Position, action.Date, source)
			}
			prices.Record(tag, action, p.run.BatchID)
			done.Promoted++
		})
		for _, event := range tag.Events {
			if event.Status == valuation.Failed {
				done.Rejected++
			}
		}
	}
	if err := p.stock.Write(ctx, tx, books.Price, books.HistoryThrough); err != nil {
		return batch.Chunk{}, err
	}
	if err := prices.Write(ctx, tx, p.run.BatchID); err != nil {
		return batch.Chunk{}, err
	}
	if err := marks.Write(ctx, tx); err != nil {
		return batch.Chunk{}, err
	}
	if err := packMarks.Write(ctx, tx); err != nil {
		return batch.Chunk{}, err
	}
	return done, p.journal.Write(ctx, tx)
}

// nextDue lists a chunk of the share's positions that have an event due.
func (p *pricer) nextDue(ctx context.Context, tx pgx.Tx, due pgbin.Day) ([]books.PriceKey, error) {
	args := postgres.Args{p.of, due.String(), p.run.ChunkRows}
	where := ""
	if p.after != nil {
		where += fmt.Sprintf(" AND (loc, item) > (%s::bigint, %s)", args.Bind(p.after.Loc),
			args.Bind(p.after.Item.Code))
	} else if p.share.From != nil {
		where += fmt.Sprintf(" AND loc >= %s::text::bigint", args.Bind(*p.share.From))
	}
	if p.share.Before != nil {
		where += fmt.Sprintf(" AND loc < %s::text::bigint", args.Bind(*p.share.Before))
	}
	var keys []books.PriceKey
	if err := p.items.BeginChunk(ctx, tx); err != nil {
		return nil, err
	}
	err := postgres.EachRow(ctx, tx, `
		SELECT loc, item, (SELECT min(effective_date) FILTER (WHERE status = 'pending') FROM rms.price_change
		    WHERE loc = k.loc AND item = k.item)
		  FROM (SELECT DISTINCT loc, item FROM rms.price_change
		      WHERE change_type = $1 AND due_date <= $2::text::date`+where+` ORDER BY loc, item LIMIT $3) k`,
		args, func(cells [][]byte) error {
			keys = append(keys, books.PriceKey{Loc: pgbin.Int(cells[0]), Item: p.items.Want(cells[1]),
				PendingFrom: books.EndDate(cells[2])})
			return nil
		})
	if err != nil {
		return nil, fmt.Errorf("list the prices that are due: %w", err)
	}
	return keys, nil
}
