package stage

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/feed"
)

// group lets the small loads of one feed share commits. There is no timer: a
// load that finds a writer free is written at once, on its own goroutine. The
// loads that arrive meanwhile wait, and the first of them then writes them all.
type group struct {
	pool *pgxpool.Pool
	feed *feed.Feed

	mu      sync.Mutex
	writers int
	waiting []*member
}

type member struct {
	load *load
	turn chan turn
}

// turn wakes a waiting member, either to write a group or with its own outcome.
type turn struct {
	lead []*member
	err  error
}

func (g *group) commit(l *load) error {
	self := &member{load: l}
	members := []*member{self}
	g.mu.Lock()
	if g.writers < sharedWriters {
		g.writers++
		g.mu.Unlock()
	} else {
		self.turn = make(chan turn, 1)
		g.waiting = append(g.waiting, self)
		g.mu.Unlock()
		woken := <-self.turn
		if woken.lead == nil {
			return woken.err
		}
		members = woken.lead
	}
	return g.lead(members)
}

// lead writes a group whose first member is the caller.
func (g *group) lead(members []*member) (err error) {
	err = errAbandoned // stands if the write panics
	defer func() {
		g.passOn()
		for _, m := range members[1:] {
			m.turn <- turn{err: err}
		}
	}()
	loads := make([]*load, len(members))
	for i, m := range members {
		loads[i] = m.load
	}
	// The group belongs to no one request: a sender that hangs up must not cancel the others.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return write(ctx, g.pool, g.feed, loads)
}

// passOn gives this writer's place to the loads that have gathered.
func (g *group) passOn() {
	g.mu.Lock()
	defer g.mu.Unlock()
	n, rows := 0, int64(0)
	for n < len(g.waiting) && rows < largeLoadRows {
		rows += g.waiting[n].load.received
		n++
	}
	if n == 0 {
		g.writers--
		return
	}
	next := slices.Clone(g.waiting[:n])
	g.waiting = slices.Delete(g.waiting, 0, n)
	next[0].turn <- turn{lead: next}
}
