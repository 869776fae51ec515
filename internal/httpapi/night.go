package httpapi

import "github.com/go-chi/chi/v5"

// nightParts are the operations behind nights, the flow and webhooks.
type nightParts struct{}

func (a *API) nightRoutes(r chi.Router, base string) {}
