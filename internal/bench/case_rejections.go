package bench

var rejectionCases []benchCase
