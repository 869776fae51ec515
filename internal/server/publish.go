package server

// PublishSettings are those of publishing.
type PublishSettings struct{}

var publishPart = part{}
