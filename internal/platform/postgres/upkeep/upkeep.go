// Package upkeep keeps the staging tables quick to scan, as autovacuum cannot.
//
// A staging table goes from empty to millions of rows and back. Unless its dead
// rows go at once, the next small batch reads through all of them.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/platform/every"
	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres"
	"backroom/internal/platform/tally"
)

const (
	sweepEvery = time.Second
	// Reading this many pages takes about a millisecond, so less is not worth tidying.
	smallPages    = 256
	pagesPerRange = 128 // of the BRIN index in create_staging_table
)

// Keeper does the upkeep. Instances take turns, by an advisory lock.
type Keeper struct {
	Summaries Summaries
	// Chores end each sweep, on its connection. Set them before Run.
	Chores []func(context.Context, *pgx.Conn) error

	pool        *pgxpool.Pool
	feeds       func() feed.Set
	tables      []feed.Table
	growth      map[string]growth // by table
	lastSampled time.Time
}

// growth is a table's size at the last sweep, and when it was last summarised.
type growth struct {
	pages      int64
	summarised time.Time
}

// New makes a Keeper with its own connection.
func New(databaseURL string, feeds func() feed.Set, tables []feed.Table) (*Keeper, error) {
	pool, err := postgres.NewPool(databaseURL, "upkeep", 1, postgres.Settings{
		"lock_timeout": "1s", "statement_timeout": "0", "max_parallel_workers_per_gather": "0",
	})
	return &Keeper{pool: pool, feeds: feeds, tables: tables, growth: map[string]growth{}}, err
}

// Close frees the connection.
func (k *Keeper) Close() { k.pool.Close() }

// Run sweeps until ctx ends.
func (k *Keeper) Run(ctx context.Context, log *slog.Logger) {
	every.Loop{Interval: sweepEvery, Do: k.Sweep, Report: func(err error) {
		if !postgres.Contended(err) {
			log.Warn("upkeep is held up; will retry", "error", err)
		}
	}}.Run(ctx)
}

// Sweep does whatever is due, unless another instance is doing so.
func (k *Keeper) Sweep(ctx context.Context) error {
	return k.pool.AcquireFunc(ctx, func(pooled *pgxpool.Conn) error {
		conn := pooled.Conn()
		var ours bool
		err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1, 0)`, postgres.LockUpkeep).Scan(&ours)
		if err != nil || !ours {
			return err
		}
		defer func() {
			if _, err := conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`); err != nil {
				_ = conn.Close(ctx)
			}
		}()
		var failures []error // one locked table must not keep the others from their turn
		for _, f := range k.feeds() {
			if err := k.tidy(ctx, conn, f); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", f.Table, err))
			}
		}
		for _, t := range k.tables {
			if t.Journal != "" {
				failures = append(failures, k.summariseInALull(ctx, conn, "rms."+t.Name))
			}
		}
		failures = append(failures, tally.Fold(ctx, conn), k.sample(ctx, conn))
		for _, chore := range k.Chores {
			failures = append(failures, chore(ctx, conn))
		}
		return errors.Join(failures...)
	})
}

func (k *Keeper) tidy(ctx context.Context, conn *pgx.Conn, f *feed.Feed) error {
	var waiting, removed, pages int64
	var promoting bool
	err := conn.QueryRow(ctx, `
		SELECT waiting_count, removed_count, pg_relation_size($2::text::regclass) / 8192,
		       EXISTS (SELECT FROM rms.batch WHERE program_name = $3 AND status = 'running' AND trickle_date IS NULL)
		  FROM `+tally.Waiting("$1")+` t`, f.Table, f.Waiting(), f.Program).
		Scan(&waiting, &removed, &pages, &promoting)
	if err != nil || promoting {
		return err
	}
	// Each pass reads the whole table, so it waits until a fair part of it is dead.
	if removed > 0 && (removed*10 >= waiting || pages <= smallPages) {
		if pages > smallPages {
			if _, err := conn.Exec(ctx, `VACUUM (INDEX_CLEANUP ON) `+f.Waiting()); err != nil {
				return err
			}
			// A BRIN summary only ever widens. Kept, it would match ids long gone, and slow each insert
			// that reuses its pages.
			_, err := conn.Exec(ctx, `SELECT brin_desummarize_range($1::text::regclass, page)
				 FROM generate_series(0, $2::bigint, $3) AS page`,
				f.Waiting()+"_brin", pages, pagesPerRange)
			if err != nil {
				return err
			}
		}
		k.Summaries.forget(f.Waiting())
		return tally.Recount(ctx, conn, f)
	}
	return k.summariseInALull(ctx, conn, f.Waiting())
}

// summariseInALull leaves the cores to a burst of loading or posting, though not
// for ever. A report that needs the index sooner catches up for itself.
func (k *Keeper) summariseInALull(ctx context.Context, conn *pgx.Conn, table string) error {
	const burstPages, longestWait = 1000, 10 * sweepEvery
	partitions, err := partitionsOf(ctx, conn, table)
	for i := 0; err == nil && i < len(partitions); i++ {
		p := partitions[i]
		if last := k.growth[p.Table]; p.Pages-last.pages > burstPages && time.Since(last.summarised) < longestWait {
			k.growth[p.Table] = growth{p.Pages, last.summarised}
			continue
		}
		k.growth[p.Table] = growth{p.Pages, time.Now()}
		err = k.Summaries.summarise(ctx, conn, p.Table, p.Pages)
	}
	return err
}

// sample records the backlog each minute, for the trend, and drops what has expired.
func (k *Keeper) sample(ctx context.Context, conn *pgx.Conn) error {
	if time.Since(k.lastSampled) < time.Minute {
		return nil
	}
	k.lastSampled = time.Now()
	_, err := conn.Exec(ctx, `
		INSERT INTO backroom.staging_history
		SELECT staging_table, date_trunc('minute', now()), waiting_count FROM `+tally.Totals+` t
		 WHERE waiting_count IS NOT NULL ON CONFLICT DO NOTHING;
		DELETE FROM backroom.staging_history WHERE sample_datetime < now() - interval '2 days';
		DELETE FROM backroom.token WHERE expire_datetime < now()`)
	return err
}
