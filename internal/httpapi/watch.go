package httpapi

import "github.com/go-chi/chi/v5"

// watchParts are the operations behind rejections, store days and metrics.
type watchParts struct{}

func (a *API) watchRoutes(r chi.Router, base string) {}
