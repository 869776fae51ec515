// Package pgtest gives each test its own empty database on a real PostgreSQL.
//
// A test binary has one throwaway server, started when the first test asks for
// a database. DATABASE_URL is ignored, so tests cannot touch real data.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"backroom/internal/postgres/localdb"
)

// settings suit several test binaries at once, each with many small databases.
var settings = localdb.Settings{
	"shared_buffers":  "128MB",
	"wal_buffers":     "4MB",
	"max_wal_size":    "1GB",
	"max_connections": "400",
}

var (
	inMain    bool
	server    *localdb.Database
	databases atomic.Int64

	startServer = sync.OnceValue(func() (err error) {
		server, err = localdb.ThrowawayWith(context.Background(), settings)
		return err
	})
)

// Main runs a package's tests, removes the server and exits. Call it from TestMain.
func Main(m *testing.M) {
	inMain = true
	code := m.Run()
	if server != nil {
		if err := server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "pgtest:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// NewDatabase returns the URL of a new, empty database. It is dropped when the
// test ends, even if connections remain. Parallel tests may call it.
func NewDatabase(t testing.TB) string {
	t.Helper()
	if !inMain {
		t.Fatal("pgtest: call pgtest.Main from this package's TestMain")
	}
	if err := startServer(); err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	address, err := url.Parse(server.URL())
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	if err := execute("CREATE DATABASE " + name); err != nil {
		t.Fatalf("pgtest: create %s: %v", name, err)
	}
	t.Cleanup(func() {
		if err := execute("DROP DATABASE IF EXISTS " + name + " WITH (FORCE)"); err != nil {
			t.Errorf("pgtest: drop %s: %v", name, err)
		}
	})
	address.Path = "/" + name
	return address.String()
}

// execute does not take the test's context, which ends before cleanup runs.
func execute(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server.URL())
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}
