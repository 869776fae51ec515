package bench

var nightCases []benchCase
