package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A sample is one measurement.
type sample struct {
	rows        int
	elapsed     time.Duration
	median, p99 time.Duration // of single requests, where there are any
	peak        int64         // the server's memory in bytes; zero if unknown
	jobs        []job         // of a night
}

func (m sample) rate() float64 { return float64(m.rows) / m.elapsed.Seconds() }

// A side is one way to do a case's work.
type side struct {
	name    string
	measure func(context.Context) (sample, error)
}

// alternate measures each side once a round, in an order that flips so that a
// drift in the machine's speed favours none. It returns each side's medians.
func (s *suite) alternate(ctx context.Context, sides ...side) ([]sample, error) {
	if s.Earlier == "" {
		return s.takeTurns(ctx, sides)
	}
	all, compare := s.withEarlier(sides)
	medians, err := s.takeTurns(ctx, all)
	if err != nil {
		return nil, err
	}
	return compare(medians), nil
}

func (s *suite) takeTurns(ctx context.Context, sides []side) ([]sample, error) {
	samples := make([][]sample, len(sides))
	for round := range s.rounds {
		order := slices.All(sides)
		if round%2 == 1 {
			order = slices.Backward(sides)
		}
		for i, side := range order {
			m, err := side.measure(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", side.name, err)
			}
			if m.elapsed > 0 {
				s.logf("round %d of %d, %s: %s", round+1, s.rounds, side.name, throughput(m))
			}
			samples[i] = append(samples[i], m)
		}
	}
	medians := make([]sample, len(sides))
	for i := range sides {
		medians[i] = summarize(samples[i])
	}
	return medians, nil
}

// summarize takes the median of each time, and the worst memory.
func summarize(rounds []sample) sample {
	var elapsed, medians, p99s []time.Duration
	var peak int64
	for _, m := range rounds {
		elapsed, medians, p99s = append(elapsed, m.elapsed), append(medians, m.median), append(p99s, m.p99)
		peak = max(peak, m.peak)
	}
	m := sample{rows: rounds[0].rows, elapsed: median(elapsed), median: median(medians), p99: median(p99s), peak: peak}
	for _, j := range rounds[0].jobs {
		var runs []sample
		for _, night := range rounds {
			runs = append(runs, night.job(j.name))
		}
		m.jobs = append(m.jobs, job{j.name, summarize(runs)})
	}
	return m
}

func median(times []time.Duration) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// p99 is by nearest rank, so it is the worst of fewer than 100 times.
func p99(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)*99+99)/100-1]
}

func stopwatch(work func() error) (time.Duration, error) {
	start := time.Now()
	err := work()
	return time.Since(start), err
}

// timed measures work on a quiet cluster.
func (s *suite) timed(ctx context.Context, rows int, work func() error) (sample, error) {
	if err := s.cluster.settle(ctx); err != nil {
		return sample{}, err
	}
	elapsed, err := stopwatch(work)
	return sample{rows: rows, elapsed: elapsed}, err
}

// A sendFunc makes request number i. Calls with the same sender never overlap.
type sendFunc func(ctx context.Context, sender, i int) error

// drive makes the requests numbered from first up to end, each sender taking the
// next as soon as it is answered, and returns how long each took.
func drive(ctx context.Context, senders, first, end int, send sendFunc) ([]time.Duration, error) {
	latencies := make([]time.Duration, end-first)
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for sender := range senders {
		group.Go(func() (err error) {
			for err == nil {
				n := int(taken.Add(1)) - 1
				if n >= len(latencies) {
					break
				}
				latencies[n], err = stopwatch(func() error { return send(ctx, sender, first+n) })
				err = cmp.Or(err, ctx.Err())
			}
			return err
		})
	}
	return latencies, group.Wait()
}

// poll calls done at intervals until it says so.
func poll(ctx context.Context, every, patience time.Duration, what string, done func() (bool, error)) error {
	deadline := time.Now().Add(patience)
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s for %s", patience, what)
		}
		if err := sleep(ctx, every); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
