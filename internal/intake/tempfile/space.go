package tempfile

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"syscall"

	"backroom/internal/platform/problem"
)

const (
	// A sixteenth of the limit is kept for bodies of up to a 256th of it, so that large uploads never shut out tills.
	keptForSmall, smallShare = 16, 256
	// The disk is left a gigabyte, or a twentieth if that is less, because the database may be on it too.
	leftOnDisk, leftShare = 1 << 30, 20
	// A growing file looks at the disk's free room after each so many bytes.
	lookEvery = 16 << 20
)

// Space is one instance's room for temporary files. It is safe for concurrent use.
type Space struct {
	dir   string
	limit int64

	mu    sync.Mutex
	taken bytes
}

// bytes is an amount of room.
type bytes struct{ written, promised int64 }

func (b bytes) total() int64 { return b.written + b.promised }

func (b *bytes) add(more bytes) {
	b.written, b.promised = b.written+more.written, b.promised+more.promised
}

func (b bytes) negated() bytes { return bytes{-b.written, -b.promised} }

// NewSpace allows files in dir, or in the temporary folder if dir is "", to total limit bytes.
func NewSpace(dir string, limit int64) *Space {
	return &Space{dir: cmp.Or(dir, os.TempDir()), limit: limit}
}

// Room is all that one body takes of a Space, in however many files.
// A nil Room is the temporary folder, with no limit.
type Room struct {
	space   *Space
	taken   bytes
	refusal error // after it, the body's room no longer counts, so that one of several that compete goes on
}

// Room starts with none.
func (s *Space) Room() *Room { return &Room{space: s} }

func (r *Room) dir() string {
	if r == nil {
		return os.TempDir()
	}
	return r.space.dir
}

// Claim is the part of a Room that one file, or the rest of the body, takes. It is for one goroutine at a time.
type Claim struct {
	room  *Room
	taken bytes
}

// Claim starts with none.
func (r *Room) Claim() *Claim { return &Claim{room: r} }

// Grow takes room for bytes that are written now.
func (c *Claim) Grow(size int64) error {
	looksAtDisk := (c.taken.written+size)/lookEvery > c.taken.written/lookEvery
	return c.take(bytes{written: size}, looksAtDisk)
}

// Promise takes room for bytes that are yet to arrive, so that a body with no hope is refused before it is sent.
func (c *Claim) Promise(size int64) error { return c.take(bytes{promised: size}, true) }

// Arrived gives back that much of a promise. The files that the bytes go to claim their own room.
func (c *Claim) Arrived(size int64) { c.giveBack(bytes{promised: min(size, c.taken.promised)}) }

// Release gives back all the room.
func (c *Claim) Release() { c.giveBack(c.taken) }

func (c *Claim) take(more bytes, looksAtDisk bool) error {
	r := c.room
	if r == nil {
		return nil
	}
	s := r.space
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.refusal != nil {
		return r.refusal
	}
	r.refusal = s.refuse(r.taken.total(), more.total(), looksAtDisk)
	if r.refusal != nil {
		s.taken.add(r.taken.negated())
		return r.refusal
	}
	s.taken.add(more)
	r.taken.add(more)
	c.taken.add(more)
	return nil
}

func (c *Claim) giveBack(some bytes) {
	if some.total() == 0 {
		return
	}
	r := c.room
	r.space.mu.Lock()
	defer r.space.mu.Unlock()
	if r.refusal == nil {
		r.space.taken.add(some.negated())
	}
	r.taken.add(some.negated())
	c.taken.add(some.negated())
}

// refuse says why a body that holds some room cannot have more, or returns nil.
func (s *Space) refuse(held, more int64, looksAtDisk bool) error {
	limit := s.limit
	if held+more > s.limit/smallShare {
		limit -= s.limit / keptForSmall
	}
	switch {
	case held+more > limit:
		return problem.New(problem.TooLarge,
			"the body needs at least %d bytes of spool, and one may have %d (--max-spool-bytes); send it in parts",
			held+more, limit)
	case s.taken.total()+more > limit:
		return problem.New(problem.Busy,
			"the spool has no room for %d more bytes: bodies in progress hold %d of %d (--max-spool-bytes); "+
				"nothing was staged, so send this one again shortly", more, s.taken.total(), s.limit)
	case looksAtDisk:
		return s.checkDisk(more + s.taken.promised)
	}
	return nil
}

// checkDisk fails as a full disk would, before it is full.
func (s *Space) checkDisk(needed int64) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(s.dir, &disk); err != nil {
		return fmt.Errorf("measure the free room in %s: %w", s.dir, err)
	}
	size, free := disk.Blocks*uint64(disk.Bsize), disk.Bavail*uint64(disk.Bsize)
	if size == 0 { // some file systems do not say
		return nil
	}
	if uint64(needed)+min(leftOnDisk, size/leftShare) > free {
		return fmt.Errorf("%s has %d bytes free, and bodies in progress need %d more: %w",
			s.dir, free, needed, syscall.ENOSPC)
	}
	return nil
}
