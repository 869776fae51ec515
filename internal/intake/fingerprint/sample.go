package fingerprint

import (
	"math"
	"slices"
)

// sample keeps the lowest hashes. Loads that share rows therefore sample the same ones.
type sample struct {
	size   int
	lowest []int64
	below  int64 // no higher hash can be among the lowest
}

// wholeSample ends a sample that left no row out. It is above every hash.
const wholeSample = math.MaxInt64

func (s *sample) add(hash uint64) {
	value := int64(hash >> 2) // leaves room to count equal rows upwards
	if value >= s.below {
		return
	}
	s.lowest = append(s.lowest, value)
	if len(s.lowest) == 2*s.size {
		s.trim()
	}
}

func (s *sample) trim() {
	slices.Sort(s.lowest)
	if len(s.lowest) > s.size {
		s.lowest = s.lowest[:s.size]
		s.below = s.lowest[s.size-1]
	}
}

// sorted gives equal rows consecutive values, so that comparing samples as sets still counts them.
func (s *sample) sorted() []int64 {
	if len(s.lowest) == 0 {
		return nil
	}
	s.trim()
	values := slices.Clone(s.lowest)
	for i := 1; i < len(values); i++ {
		values[i] = max(values[i], values[i-1]+1)
	}
	if s.below == wholeSample {
		values = append(values, wholeSample)
	}
	return values
}
