package server

// UserFeedSettings are those of the feeds that users define.
type UserFeedSettings struct{}

var userFeedPart = part{}
