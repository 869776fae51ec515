package server

// ConsoleSettings are those of the console.
type ConsoleSettings struct{}

var consolePart = part{}
