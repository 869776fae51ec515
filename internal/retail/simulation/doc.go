// Package simulation holds one test: a month of trading, run through Backroom with random threads
// and interruptions, must match an in-memory model exactly.
//
// The model is written from docs/arithmetic.md and docs/programs.md, on math/big,
// and shares no code with what it checks.
package simulation
