package httpapi

import "github.com/go-chi/chi/v5"

// publishParts are the operations behind publishing.
type publishParts struct{}

func (a *API) publishRoutes(r chi.Router, base string) {}
