package bench

var userFeedCases []benchCase
