package server

import (
	"context"
	"slices"

	"backroom/internal/extract"
	"backroom/internal/feed"
	"backroom/internal/ledger"
	"backroom/internal/options"
	"backroom/internal/period"
	"backroom/internal/purge"
	"backroom/internal/reconcile"
	"backroom/internal/replenish"
)

var ledgerPart = part{
	tables: slices.Concat(options.Tables, ledger.Tables, []feed.Table{replenish.Results, extract.Manifests, reconcile.Findings}),
	open: func(_ context.Context, b *Backroom) error {
		b.addPrograms(period.VdateJob, period.FiscalDateUpdate, ledger.Post{}, replenish.Needs{}, replenish.Orders{})
		b.addPrograms(extract.Programs...)
		b.addPrograms(reconcile.Program{Feeds: b.Feeds}, purge.Program(b.Feeds))
		b.API.Options = options.Store{Pool: b.control}
		return nil
	},
}
