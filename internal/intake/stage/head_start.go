package stage

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/platform/postgres"
	"backroom/internal/platform/tally"
)

// headStart copies a large body's rows while the rest of it is still being read, so
// that Go and PostgreSQL work at once. Nothing is claimed or committed until the
// whole body is known to be sound; the load's last rows then join this transaction.
//
// It is only a help. If the sender slows down or anything fails, it rolls back and
// frees its connection, and the load is written from the spool like any other.
type headStart struct {
	stager *Stager
	writer *writer
	parts  chan headPart
	stop   context.CancelFunc
	ended  chan struct{}
	handed spoolMark // how far the rows have been handed over

	// Set by run, and read after it has ended.
	conn   *pgxpool.Conn // nil once it has let go
	loadID int64
	ids    postgres.IDs
	copied int64
}

// begunLoad is what the open transaction already holds of a load, from its head start.
type begunLoad struct {
	loadID int64
	ids    postgres.IDs
	copied spoolMark
}

// headPart is the readable rows that were read since the part before.
type headPart struct {
	rows      *spoolReader
	lastRowNo int64
}

const (
	partRows = largeLoadRows
	// A sender that takes longer than this for partRows is too slow to hold a connection.
	partPatience = time.Second
	// Parts beyond these are left for the end, which loses nothing: the COPY is far behind.
	partsQueued = 1024
)

var errNoHeadStart = errors.New("no head start")

// handOver gives the rows so far to the load's head start. Another row follows, so one is left for the commit.
func (s *Stager) handOver(ctx context.Context, l *load) error {
	if l.suppliesIDs || l.Replace || l.DryRun {
		return nil
	}
	if l.staged.rows == partRows {
		select {
		case s.large <- struct{}{}:
			l.head = &headStart{stager: s, writer: s.groupOf(l.Feed).writer, parts: make(chan headPart, partsQueued),
				ended: make(chan struct{})}
			ctx, l.head.stop = context.WithCancel(ctx)
			go l.head.run(ctx, l.Client, l.Key)
		default:
		}
	}
	h := l.head
	if h == nil || len(h.parts) == cap(h.parts) {
		return nil
	}
	part, end, err := l.staged.readSince(h.handed)
	if err == nil {
		h.parts <- headPart{part, l.received - 1}
		h.handed = end
	}
	return err
}

func (h *headStart) run(ctx context.Context, client, key string) {
	defer close(h.ended)
	var err error
	if h.conn, err = h.writer.pool.Acquire(ctx); err != nil {
		<-h.stager.large
	} else if err = h.copyAll(ctx, client, key); err != nil {
		h.letGo()
	}
}

func (h *headStart) copyAll(ctx context.Context, client, key string) error {
	conn, f := h.conn.Conn(), h.writer.feed
	if _, err := conn.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	// A retry of a load that is staged already finds no row here, and wastes no work.
	err := conn.QueryRow(ctx, `
		SELECT nextval('backroom.load_id')
		 WHERE NOT EXISTS (SELECT FROM backroom.request_key WHERE key = $1 AND client_id = $2)`,
		key, client).Scan(&h.loadID)
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(partPatience):
			return errNoHeadStart
		case part, more := <-h.parts:
			if !more {
				return tally.NoteLowestID(ctx, conn, f, h.ids.At(0)) // the load's own claim counts these rows
			}
			if err := h.ids.Reserve(ctx, conn, f.Sequence(), part.lastRowNo); err != nil {
				return err
			}
			h.copied += part.rows.left
			rows := &copyPart{claimedLoad: &claimedLoad{load: &load{id: h.loadID}, ids: h.ids}, rows: part.rows}
			err = copyParts(ctx, conn, f.Waiting(), stagedColumns(f, false), []*copyPart{rows}, f.CheckTypes)
		}
	}
	return err
}

// finishHeadStart writes the rest of the load in its head start's transaction, or returns errNoHeadStart.
func (l *load) finishHeadStart(ctx context.Context) (err error) {
	h := l.head
	defer func() { l.endHeadStart(err == nil && l.id != 0) }()
	if h == nil || l.suppliesIDs { // ids that turned up late must be claimed before any row is written
		return errNoHeadStart
	}
	close(h.parts)
	<-h.ended
	if h.conn == nil {
		return errNoHeadStart
	}
	l.begun = begunLoad{loadID: h.loadID, ids: h.ids, copied: h.handed}
	return h.writer.claimAndCopy(ctx, h.conn.Conn(), &pgconn.Batch{}, []*load{l})
}

// endHeadStart frees the head start, however far it got.
func (l *load) endHeadStart(committed bool) {
	h := l.head
	if h == nil {
		return
	}
	l.head, l.begun = nil, begunLoad{}
	h.stop()
	<-h.ended
	if committed {
		h.copied = 0
	}
	if h.conn != nil {
		h.letGo()
	}
}

// letGo rolls back whatever is not committed, and frees the connection.
func (h *headStart) letGo() {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	rollBack(ctx, h.conn.Conn())
	h.conn.Release()
	h.conn = nil
	<-h.stager.large
	if h.copied > 0 { // tells upkeep that there are dead rows to vacuum; only speed depends on it
		_ = tally.NoteRolledBack(ctx, h.writer.pool, h.writer.feed, h.copied)
	}
}
