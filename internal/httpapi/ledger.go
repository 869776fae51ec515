package httpapi

import "github.com/go-chi/chi/v5"

// ledgerParts are the operations behind options, the ledger and extracts.
type ledgerParts struct{}

func (a *API) ledgerRoutes(r chi.Router, base string) {}
