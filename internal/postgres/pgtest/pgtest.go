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
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"backroom/internal/postgres"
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
		server, err = localdb.ThrowawayWith(context.Background(), scratchFolder(), settings)
		return err
	})

	migrateTemplate = sync.OnceValue(func() error {
		if err := execute("CREATE DATABASE " + migrated); err != nil {
			return err
		}
		pool, err := postgres.NewPool(urlOf(migrated), "template", 2, nil)
		if err != nil {
			return err
		}
		defer pool.Close()
		_, err = postgres.Migrate(context.Background(), pool, true)
		return err
	})
)

const migrated = "migrated"

// scratchFolder is in memory where there is room. Making and dropping a database's files is otherwise half of a test's time.
func scratchFolder() string {
	const inMemory, room = "/dev/shm", 4 << 30
	var disk syscall.Statfs_t
	if syscall.Statfs(inMemory, &disk) == nil && disk.Bavail*uint64(disk.Bsize) >= room {
		return inMemory
	}
	return os.TempDir()
}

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
	return newCopy(t, "template1")
}

// NewInstallation is NewDatabase with Backroom's schema in it.
func NewInstallation(t testing.TB) string {
	t.Helper()
	return newCopy(t, migrated)
}

func newCopy(t testing.TB, template string) string {
	t.Helper()
	if !inMain {
		t.Fatal("pgtest: call pgtest.Main from this package's TestMain")
	}
	err := startServer()
	if err == nil && template == migrated {
		err = migrateTemplate()
	}
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	if err := execute("CREATE DATABASE " + name + " STRATEGY FILE_COPY TEMPLATE " + template); err != nil {
		t.Fatalf("pgtest: create %s: %v", name, err)
	}
	t.Cleanup(func() {
		if err := execute("DROP DATABASE IF EXISTS " + name + " WITH (FORCE)"); err != nil {
			t.Errorf("pgtest: drop %s: %v", name, err)
		}
	})
	return urlOf(name)
}

func urlOf(database string) string {
	address, _ := url.Parse(server.URL()) // localdb made it
	address.Path = "/" + database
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
