package bench

var consoleCases []benchCase
