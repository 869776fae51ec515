package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"runtime"
	"time"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres/localdb"
)

// A cluster is the one PostgreSQL that every side runs on.
type cluster struct {
	local     *localdb.Database
	url       *url.URL
	admin     *pgx.Conn
	settings  string // version and settings, for the report
	copyFiles bool   // CREATE DATABASE takes a STRATEGY
	databases int

	proxyOptions url.Values // of a URL that leads through the delay, while a side is measured with it
}

func startCluster(ctx context.Context) (*cluster, error) { return startClusterWith(ctx, nil) }

func startClusterWith(ctx context.Context, settings localdb.Settings) (*cluster, error) {
	local, err := localdb.ThrowawayWith(ctx, os.TempDir(), settings)
	if err != nil {
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}
	c := &cluster{local: local}
	if err := c.connect(ctx); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

func (c *cluster) connect(ctx context.Context) (err error) {
	if c.url, err = url.Parse(c.local.URL()); err != nil {
		return err
	}
	if c.admin, err = pgx.Connect(ctx, c.local.URL()); err != nil {
		return err
	}
	var durable bool
	err = c.admin.QueryRow(ctx, `
		SELECT format('PostgreSQL %s (%s)', split_part(current_setting('server_version'), ' ', 1),
		              string_agg(name || '=' || current_setting(name), ', ')),
		       current_setting('server_version_num')::int >= 150000,
		       bool_and(current_setting(name) <> 'off')
		  FROM unnest('{fsync,synchronous_commit,full_page_writes,shared_buffers,max_wal_size}'::text[]) name`,
	).Scan(&c.settings, &c.copyFiles, &durable)
	if err == nil && !durable {
		return fmt.Errorf("%s is not durable, so its figures would mean nothing", c.settings)
	}
	return err
}

func (c *cluster) close() error {
	if c.admin != nil {
		disconnect(c.admin)
	}
	return c.local.Close()
}

// disconnect has nothing to report: whatever mattered on conn has committed.
func disconnect(conn *pgx.Conn) { _ = conn.Close(context.Background()) }

// A database is one side's tables.
type database struct {
	*pgx.Conn
	name, url string
	layout    layout
}

// A layout is where a side keeps what the checks read.
type layout struct{ schema, errorColumn string }

var (
	baselineLayout = layout{"public", "error_msg"}
	backroomLayout = layout{"rms", "error_code"}
)

const emptyTemplate = "template0"

// build runs fill in a copy of template, and returns the name of the copy.
func (c *cluster) build(ctx context.Context, template string, l layout, fill func(*database) error) (string, error) {
	c.databases++
	db := &database{name: fmt.Sprintf("bench_%d", c.databases), layout: l}
	create := fmt.Sprintf("CREATE DATABASE %s TEMPLATE %s", db.name, template)
	if c.copyFiles {
		create += " STRATEGY FILE_COPY"
	}
	_, err := c.admin.Exec(ctx, create)
	if err != nil {
		return "", err
	}
	db.url = c.urlOf(db.name, c.proxyOptions)
	if db.Conn, err = pgx.Connect(ctx, c.urlOf(db.name, nil)); err != nil {
		return "", err
	}
	defer disconnect(db.Conn)
	return db.name, fill(db)
}

// urlOf is the address of a database, with other options unless they are nil.
func (c *cluster) urlOf(name string, options url.Values) string {
	address := *c.url
	address.Path = "/" + name
	if options != nil {
		address.RawQuery = options.Encode()
	}
	return address.String()
}

// borrow runs use in a copy of template, then drops the copy, which also ends
// any vacuum in it. A failure ends the run, and the whole cluster goes instead.
func (c *cluster) borrow(ctx context.Context, template string, l layout, use func(*database) error) error {
	name, err := c.build(ctx, template, l, use)
	if err != nil {
		return err
	}
	_, err = c.admin.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)")
	return err
}

// settle finishes the background work that set-up left, so that none of it is timed.
func (c *cluster) settle(ctx context.Context) error {
	err := poll(ctx, 100*time.Millisecond, 10*time.Minute, "autovacuum to end", func() (idle bool, err error) {
		err = c.admin.QueryRow(ctx,
			`SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'autovacuum worker')`).Scan(&idle)
		return idle, err
	})
	if err != nil {
		return err
	}
	runtime.GC()
	_, err = c.admin.Exec(ctx, "CHECKPOINT")
	return err
}

// withoutAutovacuum runs f while nothing analyses a table behind its back.
func (c *cluster) withoutAutovacuum(ctx context.Context, f func() error) error {
	alter := func(change string) error {
		if _, err := c.admin.Exec(ctx, "ALTER SYSTEM "+change); err != nil {
			return err
		}
		_, err := c.admin.Exec(ctx, "SELECT pg_reload_conf()")
		return err
	}
	if err := alter("SET autovacuum = off"); err != nil {
		return err
	}
	if err := f(); err != nil {
		return err
	}
	return alter("RESET autovacuum")
}

// copyCSV is a plain COPY, as psql's \copy would send.
func (db *database) copyCSV(ctx context.Context, table, columns string, rows io.ReadCloser) error {
	defer rows.Close()
	_, err := db.PgConn().CopyFrom(ctx, rows, fmt.Sprintf("COPY %s (%s) FROM STDIN CSV", table, columns))
	return err
}

func (db *database) table(name string) string { return db.layout.schema + "." + name }

// connectMany opens n more connections, for disconnectAll to close.
func (db *database) connectMany(ctx context.Context, n int) ([]*pgx.Conn, error) {
	var conns []*pgx.Conn
	for range n {
		conn, err := pgx.Connect(ctx, db.url)
		if err != nil {
			disconnectAll(conns)
			return nil, err
		}
		conns = append(conns, conn)
	}
	return conns, nil
}

func disconnectAll(conns []*pgx.Conn) {
	for _, conn := range conns {
		disconnect(conn)
	}
}
