package broker

import "sync"

// turns orders the work that shares a key, and lets the rest run at once.
type turns struct {
	last sync.Map // key to the channel that its latest work will close
}

// take joins the queue of each key. wait returns when all the earlier work on them is done.
func (t *turns) take(keys ...string) (wait, done func()) {
	own := make(chan struct{})
	var earlier []chan struct{}
	for _, key := range keys {
		if before, ok := t.last.Swap(key, own); ok {
			earlier = append(earlier, before.(chan struct{}))
		}
	}
	wait = func() {
		for _, before := range earlier {
			<-before
		}
	}
	return wait, func() {
		for _, key := range keys {
			t.last.CompareAndDelete(key, own)
		}
		close(own)
	}
}
