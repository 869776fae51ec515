package httpapi

import "github.com/go-chi/chi/v5"

// userFeedParts are the operations behind the feeds that users define.
type userFeedParts struct{}

func (a *API) userFeedRoutes(r chi.Router, base string) {}
