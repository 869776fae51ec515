package bench

import (
	"context"
	"io"
	"reflect"
	"testing"
	"time"
)

func TestAlternateFlipsTheOrderAndTakesMedians(t *testing.T) {
	var order string
	scripted := func(name string, times ...time.Duration) side {
		return side{name, func(context.Context) (sample, error) {
			next := times[0]
			order, times = order+name, times[1:]
			return sample{rows: 1, elapsed: next, peak: int64(next)}, nil
		}}
	}
	s := &suite{progress: io.Discard, rounds: 3}
	got, err := s.alternate(t.Context(), scripted("a", 9, 1, 2), scripted("b", 5, 7, 4))
	want := []sample{{rows: 1, elapsed: 2, peak: 9}, {rows: 1, elapsed: 5, peak: 7}}
	if err != nil || !reflect.DeepEqual(got, want) || order != "abbaab" {
		t.Errorf("got %v in order %s with error %v, want %v in order abbaab", got, order, err, want)
	}
}

func TestP99IsByNearestRank(t *testing.T) {
	for count, want := range map[time.Duration]time.Duration{1: 1, 25: 25, 100: 99, 1000: 990} {
		var times []time.Duration
		for n := count; n > 0; n-- {
			times = append(times, n)
		}
		if got := p99(times); got != want {
			t.Errorf("of 1 to %d: got %d, want %d", count, got, want)
		}
	}
}
