package server

// WatchSettings are those of rejections, store days and metrics.
type WatchSettings struct{}

var watchPart = part{}
