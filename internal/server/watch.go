package server

import (
	"context"

	"backroom/internal/feed"
	"backroom/internal/storeday"
)

// WatchSettings are those of rejections, store days and metrics.
type WatchSettings struct{}

var watchPart = part{
	feeds: feed.Set{storeday.Closes}, tables: []feed.Table{storeday.CloseTable},
	open: func(_ context.Context, b *Backroom) error {
		b.addPrograms(storeday.Upload)
		return nil
	},
}
