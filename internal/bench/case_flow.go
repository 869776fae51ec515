package bench

var flowCases []benchCase
