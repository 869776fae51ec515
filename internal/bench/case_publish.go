package bench

var publishCases []benchCase
