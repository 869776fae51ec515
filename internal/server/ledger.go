package server

import (
	"context"
	"slices"

	"backroom/internal/feed"
	"backroom/internal/retail/extract"
	"backroom/internal/retail/ledger"
	"backroom/internal/retail/options"
	"backroom/internal/retail/period"
	"backroom/internal/retail/purge"
	"backroom/internal/retail/reconcile"
	"backroom/internal/retail/replenish"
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
