package server

// NightSettings are those of nights, the flow and webhooks.
type NightSettings struct{}

var nightPart = part{}
