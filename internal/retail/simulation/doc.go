// Package simulation holds one property test: a month of trading must give the same books however it is delivered.
// It arrives late and out of order, by nights and by trickle, with random threads and interruptions.
//
// The expected books come from a model that sorts the facts by date and adds up. It is written from
// docs/arithmetic.md and docs/programs.md, on math/big, and shares no code with what it checks.
package simulation
