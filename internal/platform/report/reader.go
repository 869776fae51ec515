package report

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres"
	"backroom/internal/platform/postgres/pgbin"
	"backroom/internal/platform/postgres/planner"
	"backroom/internal/platform/postgres/upkeep"
	"backroom/internal/platform/problem"
)

// Limits bound what a reader can ask for.
type Limits struct {
	PageRows    int64 `flag:"max-page-rows" validate:"min=1"` // a larger limit is clamped
	FilterDepth int   `flag:"max-filter-depth" validate:"min=1,max=1000"`
}

// DefaultLimits are the documented ones.
var DefaultLimits = Limits{PageRows: 10_000, FilterDepth: 32}

const (
	// Unreadable rows can be large; a page that passes this ends early, with more to come.
	pageBytes = 16 << 20
	pageTime  = time.Minute
)

// Reader reads collections. It is safe for concurrent use.
type Reader struct {
	Pool      *pgxpool.Pool
	limits    Limits
	summaries *upkeep.Summaries
	flowGaps  FindFlowGaps
	exports   chan struct{}
	replica   *replica // nil if there is none
}

var planning = planner.Paging.With(nil)

// NewReader makes a Reader with its own connections, of which it needs at least two.
func NewReader(databaseURL string, connections int, limits Limits,
	summaries *upkeep.Summaries, flowGaps FindFlowGaps) (*Reader, error) {
	pool, err := postgres.NewPool(databaseURL, "reports", connections,
		planner.Paging.With(postgres.Settings{"lock_timeout": "100ms"})) // see tryToRead
	// An export holds its connection for as long as the client takes, so half are kept for pages.
	exports := make(chan struct{}, connections/2)
	return &Reader{Pool: pool, limits: limits, summaries: summaries, flowGaps: flowGaps, exports: exports}, err
}

// Close frees the connections.
func (r *Reader) Close() {
	r.Pool.Close()
	if r.replica != nil {
		r.replica.pool.Close()
	}
}

// Page is some rows of a collection, as binary cells.
type Page struct {
	Columns    []feed.Column // those asked for
	Rows       [][][]byte    // the cells of Columns come first
	Limit      int64         // after clamping
	HasMore    bool
	NextCursor string // when paging by cursor, and there is more
	Total      int64  // when asked for

	selection *Selection
}

// Key returns a row's key as text.
func (p *Page) Key(row [][]byte) []string {
	key := make([]string, len(p.selection.collection.Key))
	for i, name := range p.selection.collection.Key {
		at := feed.Index(p.selection.fetched, name)
		key[i] = p.selection.fetched[at].Type.Text(row[at])
	}
	return key
}

// Page reads one page.
func (r *Reader) Page(ctx context.Context, c *Collection, q Query) (*Page, error) {
	// Without a limit, a few filters that scan everything would take every connection.
	ctx, cancel := context.WithTimeoutCause(ctx, pageTime, errTooSlow)
	defer cancel()
	var page *Page
	err := r.tryToRead(ctx, c, q, func(db *pgxpool.Pool) (final bool, err error) {
		page, err = r.page(ctx, db, c, q)
		return false, err
	})
	if err != nil && errors.Is(context.Cause(ctx), errTooSlow) {
		return nil, errTooSlow
	}
	return page, err
}

// tryToRead repeats a read on the primary if the replica fails it, and for as long as a table is locked,
// unless its outcome is final. It holds no connection between tries, so that other reads go on.
func (r *Reader) tryToRead(ctx context.Context, c *Collection, q Query,
	read func(*pgxpool.Pool) (final bool, err error)) error {
	db := r.poolFor(ctx, c, q)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		final, err := read(db)
		switch {
		case final:
			return err
		case r.replicaFailed(ctx, db, err):
			db = r.Pool
			continue
		case postgres.Code(err) != pgerrcode.LockNotAvailable:
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

var errTooSlow = problem.New(problem.Unavailable,
	"the page was not found within the limit of %s; narrow the filter, or export with format=ndjson", pageTime)

func (r *Reader) page(ctx context.Context, db *pgxpool.Pool, c *Collection, q Query) (*Page, error) {
	s, err := r.reading(ctx, c, q)
	if err != nil {
		return nil, err
	}
	if err := r.catchUp(ctx, c); err != nil {
		return nil, fmt.Errorf("read %s: %w", c.Name, err)
	}
	page := &Page{Columns: s.shown, Limit: min(q.Limit, r.limits.PageRows), selection: s}
	if q.Total {
		err := db.QueryRow(ctx, fmt.Sprintf("SELECT count(*) FROM %s WHERE %s", s.from, s.Condition()), s.Args...).
			Scan(&page.Total)
		if err != nil {
			return nil, fmt.Errorf("count %s: %w", c.Name, err)
		}
	}
	var from position
	if q.Cursor != nil && *q.Cursor != "" {
		var past string
		if from, past, err = s.after(*q.Cursor); err != nil {
			return nil, err
		}
		s.Where = append(s.Where, past)
	}
	windows, err := r.windows(ctx, s, q, from)
	if err != nil {
		return nil, err
	}
	for _, window := range windows {
		if err := fill(ctx, db, page, s.sql(q.Offset, page.Limit+1, window)); err != nil {
			return nil, fmt.Errorf("read %s: %w", c.Name, err)
		}
		if page.HasMore {
			break
		}
	}
	if q.Cursor != nil && page.HasMore && len(page.Rows) > 0 {
		page.NextCursor, err = s.cursorAfter(page.Rows[len(page.Rows)-1])
	}
	return page, err
}

// catchUp brings the BRIN indexes that a collection reads up to date.
func (r *Reader) catchUp(ctx context.Context, c *Collection) error {
	tables := c.brin
	if c.findBRIN != "" {
		if err := r.Pool.QueryRow(ctx, "SELECT ARRAY("+c.findBRIN+")").Scan(&tables); err != nil {
			return err
		}
	}
	if len(tables) == 0 {
		return nil
	}
	return r.summaries.CatchUp(ctx, r.Pool, tables...)
}

func fill(ctx context.Context, db postgres.Querier, page *Page, sql string) error {
	page.Rows = page.Rows[:0]
	size := 0
	return postgres.EachRow(ctx, db, sql, page.selection.Args, func(cells [][]byte) error {
		page.HasMore = page.HasMore || int64(len(page.Rows)) == page.Limit || size > pageBytes
		if page.HasMore {
			page.Limit = int64(len(page.Rows)) // for clients that step by offset + limit
			return nil
		}
		for _, cell := range cells {
			size += len(cell)
		}
		page.Rows = append(page.Rows, pgbin.Clone(cells))
		return nil
	})
}

// Row reads the one row with q.Key, as a page of one.
func (r *Reader) Row(ctx context.Context, c *Collection, q Query) (*Page, error) {
	q.Limit = 1
	page, err := r.Page(ctx, c, q)
	if err == nil && len(page.Rows) == 0 {
		hint := ""
		if c.Feed != nil {
			hint = "; a row leaves staging when it is promoted or deleted"
		}
		err = problem.New(problem.NotFound, "%s has no row %s%s", c.Name, problem.Quote(strings.Join(q.Key, ",")), hint)
	}
	return page, err
}

// Export streams every matching row from one snapshot. It calls begin, with the
// columns, once the query is known to be sound. The cells are valid only during visit.
func (r *Reader) Export(
	ctx context.Context, c *Collection, q Query, begin func([]feed.Column), visit func(cells [][]byte) error,
) error {
	s, err := r.reading(ctx, c, q)
	if err != nil {
		return err
	}
	select {
	case r.exports <- struct{}{}:
		defer func() { <-r.exports }()
	default:
		return problem.New(problem.Busy,
			"%d exports are running, which is all that --max-db-connections allows; try again shortly", cap(r.exports))
	}
	begin(s.shown)
	begun := false
	return r.tryToRead(ctx, c, q, func(db *pgxpool.Pool) (final bool, err error) {
		err = postgres.EachRow(ctx, db, s.sql(q.Offset, q.Limit), s.Args, func(cells [][]byte) error {
			begun = true
			return visit(cells)
		})
		return begun, err // rows that were sent cannot be sent again
	})
}
