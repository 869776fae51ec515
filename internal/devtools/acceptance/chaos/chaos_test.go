//go:build all && linux

package chaos_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// recoveryTarget is how soon after the database service should be back.
const recoveryTarget = 10 * time.Second

// chunkRows is small, so that even a few seconds of trade take several chunks.
const chunkRows = 100

// run is an installation at work, and what has been done to it.
type run struct {
	t         *testing.T
	random    *rand.Rand
	db        *pair
	instances []*instance
	senders   []*sender
	prober    *sender
	backlog   *sender
	firstDay  time.Time
	book      book

	retries, nights, restarts atomic.Int64

	surprises atomic.Int64

	current    string
	recoveries map[string][]time.Duration
}

func TestNothingIsLostOrDoubled(t *testing.T) {
	r := &run{
		t: t, random: rand.New(rand.NewPCG(*seed, 100)), db: startPair(t), senders: newSenders(),
		prober:   &sender{name: "probe", table: "if_tran_data", fewest: 1, most: 1, random: rand.New(rand.NewPCG(*seed, 101))},
		backlog:  newBacklogSender(),
		firstDay: time.Now().UTC(), recoveries: map[string][]time.Duration{},
	}
	for no := 1; no <= 3; no++ {
		in := startInstance(t, no, r.db, "--chunk-rows", fmt.Sprint(chunkRows), "--threads", "4", "--batch-workers", "2")
		r.instances = append(r.instances, in)
	}
	openChain(r.instances[0])

	began := time.Now()
	r.whileTrading(r.causeFaults)
	r.runNight()
	r.report(time.Since(began))
	if found := r.checkAfter(`SELECT`); len(found) > 0 {
		t.Fatalf("the checker found:%s", found)
	}
	fmt.Println("The checker found nothing lost and nothing doubled.")
	replay := r.instances[0].insist(http.MethodPost, "batches/?wait=true", `{"program":"reconcile","full":true}`)
	if !strings.Contains(replay, `"error":null`) {
		t.Errorf("a full reconcile gave %s", replay)
	}

	for damage, want := range map[string]string{
		`DELETE FROM tran_data WHERE tran_no = 'till-c-1-0'`:                         "movements lost",
		`INSERT INTO tran_data SELECT * FROM tran_data WHERE tran_no = 'till-c-1-0'`: "movements doubled",
		`UPDATE item_loc_soh SET stock_on_hand = stock_on_hand - 1 WHERE loc = 1`:    "stock figures lost",
	} {
		if found := r.checkAfter(damage); found[want] == nil {
			t.Errorf("after %s, the checker found no %s:%s", damage, want, found)
		}
	}
}

// whileTrading keeps the senders sending and the nights running, and then lets each finish what it has begun.
func (r *run) whileTrading(do func()) {
	trading, stop := context.WithCancel(r.t.Context())
	defer stop()
	var workers sync.WaitGroup
	r.t.Cleanup(workers.Wait) // after a fatal error, the test's context has ended them
	repeat := func(pause time.Duration, work func()) {
		workers.Go(func() {
			for ; trading.Err() == nil; time.Sleep(pause) {
				work()
			}
		})
	}
	for _, s := range r.senders {
		repeat(s.pause, func() { s.deliver(r, s.next(r.businessDate(0)), r.instances) })
	}
	repeat(time.Second, r.runNight)
	do()
	stop()
	workers.Wait()
}

// causeFaults goes through the kinds again and again, each time in another order.
func (r *run) causeFaults() {
	kinds := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !strings.Contains(f.name, *onlyFault) })
	if len(kinds) == 0 {
		r.t.Fatalf("no fault's name has %q", *onlyFault)
	}
	for i := range cmp.Or(*faultCount, len(kinds)) {
		if i%len(kinds) == 0 {
			r.random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		r.linger(time.Second)
		f := kinds[i%len(kinds)]
		r.current = f.name
		f.cause(r, r.instances[r.random.IntN(len(r.instances))])
		fmt.Printf("%s %3d %-38s back in %4.1f s\n", time.Now().UTC().Format(time.TimeOnly), i+1, f.name, r.recoveries[f.name][len(r.recoveries[f.name])-1].Seconds())
	}
}

// measure times the return of service: each of these instances takes a new load, and each
// sender has had the load that it was trying acknowledged.
func (r *run) measure(instances []*instance, also ...func() bool) {
	began := time.Now()
	before := make([]int64, len(r.senders))
	for i, s := range r.senders {
		before[i] = s.acknowledged.Load()
	}
	var probed atomic.Int64
	for _, in := range instances {
		probe := r.prober.next(r.businessDate(0))
		go func() {
			new(sender).deliver(r, probe, []*instance{in})
			probed.Add(1)
		}()
	}
	await(r.t, "every instance to take a load after: "+r.current, func() bool { return int(probed.Load()) == len(instances) })
	for i, s := range r.senders {
		await(r.t, s.name+" to be served after: "+r.current, func() bool { return s.acknowledged.Load() > before[i] })
	}
	for _, done := range also {
		await(r.t, "the work to be taken over after: "+r.current, done)
	}
	r.recoveries[r.current] = append(r.recoveries[r.current], time.Since(began))
}

func (r *run) others(than *instance) []*instance {
	return slices.DeleteFunc(slices.Clone(r.instances), func(in *instance) bool { return in == than })
}

// surprise fails the run for a reply that no fault excuses. The run goes on, so that the checker has its say.
func (r *run) surprise(text string) {
	const mostShown = 10
	if r.surprises.Add(1) <= mostShown && r.t.Context().Err() == nil {
		r.t.Error(time.Now().UTC().Format(time.TimeOnly), text)
	}
}

// checkAfter runs the checker after a statement that it then undoes.
func (r *run) checkAfter(damage string) (found findings) {
	must(r.t, r.db.primary.connected("backroom", 5*hangLimit, func(ctx context.Context, conn *pgx.Conn) error {
		tx, err := conn.Begin(ctx)
		if err != nil {
			return err
		}
		defer tx.Rollback(ctx)
		if _, err = tx.Exec(ctx, damage); err == nil {
			found, err = r.book.check(ctx, tx)
		}
		return err
	}))
	return found
}

func (r *run) report(took time.Duration) {
	fmt.Printf("\n| Fault | Times | Service back, median | Slowest | Over %s |\n|---|---|---|---|---|\n", recoveryTarget)
	for _, f := range faults {
		if times := slices.Sorted(slices.Values(r.recoveries[f.name])); len(times) > 0 {
			inTime, _ := slices.BinarySearch(times, recoveryTarget)
			fmt.Printf("| %s | %d | %.1f s | %.1f s | %d |\n", f.name, len(times), times[len(times)/2].Seconds(), times[len(times)-1].Seconds(), len(times)-inTime)
		}
	}
	fmt.Printf("\nSeed %d, %s: %d loads acknowledged after %d retries, for %d movements and %d rejections; %d nights, restarted %d times.\n",
		*seed, took.Round(time.Second), r.book.loads, r.retries.Load(), len(r.book.movements), len(r.book.rejections), r.nights.Load(), r.restarts.Load())
}
