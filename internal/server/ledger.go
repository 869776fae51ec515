package server

// LedgerSettings are those of options, the ledger and extracts.
type LedgerSettings struct{}

var ledgerPart = part{}
