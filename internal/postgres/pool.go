// Package postgres holds what Backroom needs from its database beyond pgx:
// connections that commit durably, migrations, id blocks and error classes.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Querier is a pool, a connection or a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Settings are PostgreSQL session settings, by name.
type Settings map[string]string

// NewPool makes a pool for one kind of work, so that no kind can starve another.
// It connects on first use.
func NewPool(url, purpose string, size int, settings Settings) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx's own message can quote the password.
		return nil, errors.New("DATABASE_URL is not a PostgreSQL URL such as postgres://user:password@host:5432/database")
	}
	config.MaxConns = int32(size)
	config.MaxConnIdleTime = 2 * time.Minute
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	config.ConnConfig.RuntimeParams["application_name"] = "backroom " + purpose
	config.ConnConfig.RuntimeParams["client_encoding"] = "UTF8"

	all := Settings{
		"timezone":                      "UTC",
		"datestyle":                     "ISO, YMD",
		"default_transaction_isolation": "read committed",
		// Wrong statistics on staging tables would set off compilation that takes longer than the query.
		"jit": "off",
		// Notice within seconds, even in mid-statement, that this process or machine has gone, and free its locks.
		"client_connection_check_interval": "1s",
		"tcp_keepalives_idle":              "3", "tcp_keepalives_interval": "1", "tcp_keepalives_count": "3",
	}
	maps.Copy(all, settings)
	names := slices.Collect(maps.Keys(all))
	values := make([]string, len(names))
	for i, name := range names {
		values[i] = all[name]
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// An acknowledgement promises a durable commit, whatever the server's default is.
		_, err := conn.Exec(ctx, `
			SELECT set_config(name, value, false) FROM unnest($1::text[], $2::text[]) AS s (name, value)
			UNION ALL
			SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`,
			names, values)
		if err != nil {
			return fmt.Errorf("set up session: %w", err)
		}
		return nil
	}
	return pgxpool.NewWithConfig(context.Background(), config)
}

// Args collects the bound parameters of a statement while its text is built.
type Args []any

// Bind adds a value and returns its placeholder.
func (a *Args) Bind(value any) string {
	*a = append(*a, value)
	return fmt.Sprintf("$%d", len(*a))
}
