// Package backup copies an installation to a file and back, with pg_dump and pg_restore.
// The file is pg_dump's custom format, so it also moves data to a newer PostgreSQL.
package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"backroom/internal/postgres"
	"backroom/internal/postgres/localdb"
)

// Write saves one snapshot of a database, which may be in use. The file has its name only once it is whole.
func Write(ctx context.Context, databaseURL, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and a backup is never overwritten; choose another name", path)
	}
	// A DBA who goes through all the tables can spoil a try with each large one.
	const tries, pause = 20, time.Second
	for try := 1; ; try++ {
		err := writeOnce(ctx, databaseURL, path)
		if !errors.Is(err, errRewritten) {
			return err
		}
		if try == tries {
			return fmt.Errorf("gave up after %d tries: %w; back up when that work is over", tries, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func writeOnce(ctx context.Context, databaseURL, path string) error {
	ctx, stopDump := context.WithCancel(ctx)
	defer stopDump()
	dump, installed, err := prepare(ctx, databaseURL, "pg_dump", "--format=custom", "--compress=1")
	if err != nil {
		return err
	}
	if !installed {
		return errors.New("the database holds no Backroom, so there is nothing to back up; check DATABASE_URL")
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-") // for its owner only
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	err = dumpUnlessRewritten(ctx, databaseURL, dump, stopDump, file)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return localdb.SyncFolder(filepath.Dir(path))
}

// Restore fills a database that has no Backroom yet, wholly or not at all.
func Restore(ctx context.Context, databaseURL string, file *os.File) error {
	restore, installed, err := prepare(ctx, databaseURL, "pg_restore", "--single-transaction", "--no-owner")
	if err != nil {
		return err
	}
	if installed {
		return errors.New("the database already holds a Backroom, which a restore never replaces; name a new --data-dir, or an empty database in DATABASE_URL")
	}
	restore.Stdin = file
	if err := run(restore); err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}
	// A backup has no statistics.
	analyze, _, err := prepare(ctx, databaseURL, "psql", "--no-psqlrc", "--command=ANALYZE")
	if err != nil {
		return err
	}
	return run(analyze)
}

// prepare chooses the program for the server's version, and reports whether the database holds a Backroom.
func prepare(ctx context.Context, databaseURL, name string, args ...string) (cmd *exec.Cmd, installed bool, err error) {
	pool, err := postgres.NewPool(databaseURL, "backup", 1, nil)
	if err != nil {
		return nil, false, err
	}
	defer pool.Close()
	var major int
	err = pool.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, to_regnamespace('backroom') IS NOT NULL`).Scan(&major, &installed)
	if err != nil {
		return nil, false, fmt.Errorf("connect to the database: %w", err)
	}
	program, err := localdb.ProgramFor(major, name)
	if err != nil {
		return nil, false, err
	}
	cmd, err = postgres.ClientCommand(ctx, program, databaseURL, args...)
	return cmd, installed, err
}

func run(cmd *exec.Cmd) error {
	var said bytes.Buffer
	cmd.Stderr = &said
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, bytes.TrimSpace(said.Bytes()))
	}
	return nil
}
