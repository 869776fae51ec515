// Package bench measures a Backroom binary from outside, beside hand-written SQL
// on the same durable PostgreSQL.
//
// Each measurement gets a fresh database, which is checked against the
// workload's totals and dropped, so no side pays for another's vacuum. A case
// is a function in a case_*.go file and an entry in the table in cases.go.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"time"

	"backroom/internal/devtools/workload"
)

// FullSize is the number of lines in a day that the targets are set for.
const FullSize = 2_000_000

// smallestSize leaves every case something to measure.
const smallestSize = 20_000

// Config says what to run.
type Config struct {
	Binary  string
	Earlier string // another binary, to measure beside it
	Python  string // an interpreter that has python-calamine
	Seed    uint64
	Lines   int
	Rounds  int      // zero leaves it to each case
	Only    []string // names of cases or sets, or patterns; none means the quick set
}

// Run prints the results to out, including those from before a failure. A wrong
// total is an error; a missed target is only reported.
func Run(ctx context.Context, config Config, out, progress io.Writer) (err error) {
	chosen, err := chooseCases(config.Only)
	if err != nil {
		return err
	}
	if config.Lines < smallestSize {
		return fmt.Errorf("--lines must be at least %d", smallestSize)
	}
	if config.Rounds < 0 {
		return errors.New("--rounds cannot be negative")
	}
	if config.Binary, err = findBinary(config.Binary); err != nil {
		return err
	}
	if config.Earlier != "" {
		if config.Earlier, err = findBinary(config.Earlier); err != nil {
			return err
		}
	}

	s, err := newSuite(ctx, config, progress)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.cluster.close()) }()

	var results []result
	defer func() { err = errors.Join(err, s.report(out, results)) }()
	s.chosen = chosen
	ran := map[string]bool{}
	for _, c := range chosen {
		group := cmp.Or(sharesRounds[c.name], c.name)
		if ran[group] {
			continue
		}
		ran[group] = true
		s.caseName, s.rounds = c.name, 1
		if c.rounds != alwaysOnce {
			s.rounds = cmp.Or(config.Rounds, c.rounds)
		}
		measured, err := c.run(ctx, s)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		measured, s.comparisons = append(measured, s.comparisons...), nil
		for _, r := range measured {
			r.rounds = s.rounds
			s.logf("%s", r.markdown())
			results = append(results, r)
		}
	}
	return nil
}

func findBinary(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("find the binary to measure: %w", err)
	}
	return filepath.Abs(path)
}

// A suite is what the cases of one run share.
type suite struct {
	Config
	cluster  *cluster
	progress io.Writer
	started  time.Time

	chosen      []benchCase
	caseName    string
	rounds      int
	served      int      // how many servers have been started
	comparisons []result // of the current case, with the earlier binary

	retailers  map[size]*retailer
	firstNight sample // at the usual size, once measured
}

func newSuite(ctx context.Context, config Config, progress io.Writer) (*suite, error) {
	s := &suite{Config: config, progress: progress, started: time.Now(), retailers: map[size]*retailer{}}
	var err error
	s.cluster, err = startCluster(ctx)
	return s, err
}

func (s *suite) logf(format string, args ...any) {
	fmt.Fprintf(s.progress, "%7s %s: %s\n", time.Since(s.started).Round(time.Second), s.caseName, fmt.Sprintf(format, args...))
}

type size struct{ stores, items int }

// A retailer is master data, with the databases that hold it. Those are loaded
// on first use, then copied for each measurement.
type retailer struct {
	*workload.Retailer
	baselineTemplate string
	installations    map[installationKey]installation
}

// Each binary has its own schema.
type installationKey struct{ binary, preparation string }

type installation struct {
	template string
	feeder   credentials // a client in it
}

func (s *suite) retailer(stores, items int) *retailer {
	key := size{stores, items}
	if s.retailers[key] == nil {
		s.retailers[key] = &retailer{
			Retailer:      workload.NewRetailer(s.Seed, stores, items),
			installations: map[installationKey]installation{},
		}
	}
	return s.retailers[key]
}

// chain is a retailer with one item-location for every two lines of a day.
func (s *suite) chain(stores int) *retailer { return s.retailer(stores, s.Lines/stores) }

const usualStores = 100

func (s *suite) usualChain() *retailer { return s.chain(usualStores) }

// cornerShop is next to no master data, for cases that only stage rows and so never read any.
func (s *suite) cornerShop() *retailer { return s.retailer(1, 2) }

func (s *suite) usualDay() workload.Day { return workload.TypicalDay(s.Lines) }
