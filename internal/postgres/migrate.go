package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	migratepgx "github.com/golang-migrate/migrate/v4/database/pgx/v5"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"backroom/migrations"
)

const oldestPostgres = 15

// Advisory locks are (class, number) pairs. Batch steps use their batch id as
// the class, so everything else takes a negative one.
const (
	LockMigration int32 = -0x62720001 - iota
	LockUpkeep
	LockMessages
	LockNights
	LockUserFeeds
	LockRejections
)

// Migrate creates the schema if there is none, and upgrades an older one only if
// told to. It returns the version. Any number of instances may call it at once.
func Migrate(ctx context.Context, pool *pgxpool.Pool, upgrade bool) (uint, error) {
	latest, err := latestVersion()
	if err != nil {
		return 0, err
	}
	pooled, err := pool.Acquire(ctx)
	if err != nil {
		return 0, fmt.Errorf("connect to the database: %w", err)
	}
	defer pooled.Release()
	if err := refuseTransactionPooler(ctx, pooled.Conn()); err != nil {
		return 0, err
	}
	var current uint
	err = pooled.QueryRow(ctx, `SELECT version FROM backroom.schema_migrations WHERE NOT dirty`).Scan(&current)
	switch {
	case err == nil && current == latest:
		return latest, nil
	case err == nil && current < latest && !upgrade:
		return 0, fmt.Errorf("the database has schema version %d and this Backroom needs %d; run backroom migrate", current, latest)
	}
	conn := pooled.Hijack() // closing it frees the lock
	defer func() { _ = conn.Close(context.WithoutCancel(ctx)) }()

	var serverVersion int
	if err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000`).Scan(&serverVersion); err != nil {
		return 0, err
	} else if serverVersion < oldestPostgres {
		return 0, fmt.Errorf("the server is PostgreSQL %d, and Backroom needs %d or later", serverVersion, oldestPostgres)
	}
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
		return 0, fmt.Errorf("the database's encoding is %s; create it with ENCODING 'UTF8'", encoding)
	}
	// golang-migrate has a lock too, but it does not cover creating the schema or clearing a dirty version.
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1, 0)`, LockMigration); err != nil {
		return 0, fmt.Errorf("wait for another instance's migration: %w", err)
	}
	if _, err := conn.Exec(ctx, `CREATE SCHEMA IF NOT EXISTS backroom`); err != nil {
		return 0, fmt.Errorf("create schema backroom (the role needs CREATE on the database): %w", err)
	}
	return latest, migrateTo(pool, latest)
}

func migrateTo(pool *pgxpool.Pool, latest uint) error {
	source, err := iofs.New(migrations.Files, ".")
	if err != nil {
		return err
	}
	driver, err := migratepgx.WithInstance(stdlib.OpenDBFromPool(pool), &migratepgx.Config{SchemaName: "backroom"})
	if err != nil {
		return fmt.Errorf("prepare migrations: %w", err)
	}
	m, err := migrate.NewWithInstance("iofs", source, "pgx", atomicSteps{driver})
	if err != nil {
		return err
	}
	defer func() { _, _ = m.Close() }()

	version, dirty, err := m.Version()
	if err != nil && !errors.Is(err, migrate.ErrNilVersion) {
		return fmt.Errorf("read the schema version: %w", err)
	}
	if version > latest {
		return fmt.Errorf("the database has schema version %d and this Backroom knows only %d; run a newer Backroom", version, latest)
	}
	if dirty {
		previous := int(version) - 1
		if previous == 0 {
			previous = database.NilVersion
		}
		if err := m.Force(previous); err != nil {
			return fmt.Errorf("clear unfinished migration %d: %w", version, err)
		}
	}
	err = m.Up()
	if failed, ok := errors.AsType[database.Error](err); ok && failed.OrigErr != nil {
		err = failed.OrigErr // without the whole script
	}
	if err != nil && !errors.Is(err, migrate.ErrNoChange) {
		return fmt.Errorf("a migration failed and was rolled back; remove the cause and start again: %w", err)
	}
	return nil
}

// atomicSteps marks each step clean inside the step's own transaction. A dirty
// version then always means "rolled back", and needs no operator after a crash.
type atomicSteps struct{ database.Driver }

func (d atomicSteps) Run(step io.Reader) error {
	return d.Driver.Run(io.MultiReader(step, strings.NewReader("\n;UPDATE backroom.schema_migrations SET dirty = false")))
}

// latestVersion relies on the steps being numbered from 1, with no gaps.
func latestVersion() (uint, error) {
	steps, err := migrations.Files.ReadDir(".")
	return uint(len(steps)), err
}
