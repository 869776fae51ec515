package upkeep

import (
	"context"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/platform/postgres"
)

// Summaries keeps BRIN indexes up to date. Until new pages are summarised, every
// lookup reads them all. A partition's index is named after it, with _brin.
type Summaries struct {
	pages sync.Map // by table: its size when this process last summarised it
}

// CatchUp summarises what the tables have gained, if that is much. It gives way
// to a vacuum or another instance, because only speed depends on it.
func (s *Summaries) CatchUp(ctx context.Context, pool *pgxpool.Pool, tables ...string) error {
	partitions, err := partitionsOf(ctx, pool, tables...)
	for i := 0; err == nil && i < len(partitions); i++ {
		err = s.summarise(ctx, pool, partitions[i].Table, partitions[i].Pages)
	}
	return err
}

type partition struct {
	Table string
	Pages int64
}

// partitionsOf lists the partitions that hold the tables' rows. A partition stands for itself.
func partitionsOf(ctx context.Context, db postgres.Querier, tables ...string) ([]partition, error) {
	rows, _ := db.Query(ctx, `
		SELECT (pg_identify_object('pg_class'::regclass, relid, 0)).identity, size / 8192
		  FROM unnest($1::text[]) t, pg_partition_tree(t::regclass), pg_relation_size(relid) size
		 WHERE isleaf AND size IS NOT NULL -- null for one that purge has just dropped`, tables)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[partition])
}

type beginner interface {
	Begin(context.Context) (pgx.Tx, error)
}

func (s *Summaries) summarise(ctx context.Context, db beginner, table string, pages int64) error {
	known, _ := s.pages.LoadOrStore(table, int64(0))
	if grown := pages - known.(int64); grown >= 0 && grown <= smallPages {
		return nil
	}
	err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx,
			fmt.Sprintf(`SET LOCAL lock_timeout = '5ms'; SELECT brin_summarize_new_values('%s_brin')`, table))
		return err
	})
	if err == nil {
		s.pages.Store(table, pages)
	} else if postgres.Contended(err) {
		return nil
	}
	return err
}

// forget notes that a table's summaries were dropped.
func (s *Summaries) forget(table string) { s.pages.Delete(table) }
