package stage

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/feed"
	"backroom/internal/postgres"
)

// writer commits loads to one feed.
type writer struct {
	pool                       *pgxpool.Pool
	feed                       *feed.Feed
	claimSQL, claimWithRowsSQL string
}

func newWriter(pool *pgxpool.Pool, f *feed.Feed) *writer {
	return &writer{pool: pool, feed: f, claimSQL: claimSQL(f, false), claimWithRowsSQL: claimSQL(f, true)}
}

// write commits loads in one transaction. It leaves the id of a load that repeats
// an earlier one at 0, and writes nothing of it.
//
// A few rows take one statement. More take two round trips: one to claim keys and
// ids, and one to COPY and commit.
func (w *writer) write(ctx context.Context, loads []*load) error {
	pooled, err := w.pool.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("connect to stage rows: %w", err)
	}
	defer pooled.Release()
	conn := pooled.Conn()
	defer rollBack(ctx, conn)

	if loads[0].suppliesIDs { // such a load is always alone
		return w.writeWithSuppliedIDs(ctx, conn, loads[0])
	}
	var received, refused int64
	guarded := false
	for _, l := range loads {
		received, refused, guarded = received+l.received, refused+l.refused.rows, guarded || l.fingerprint != nil
	}
	batch := &pgconn.Batch{}
	if received < guardedRows && refused == 0 && !guarded && !loads[0].Replace {
		rows, err := rowArrays(w.feed, loads)
		if err == nil {
			_, err = claim(ctx, conn, batch, w.claimWithRowsSQL, loads, rows)
		}
		return err
	}
	batch.ExecParams("BEGIN", nil, nil, nil, nil)
	return w.claimAndCopy(ctx, conn, batch, loads)
}

// rollBack ends a transaction that is still open. If that fails, the pool closes the connection.
func rollBack(ctx context.Context, conn *pgx.Conn) {
	if conn.PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, "ROLLBACK")
	}
}

func (w *writer) claimAndCopy(ctx context.Context, conn *pgx.Conn, batch *pgconn.Batch, loads []*load) error {
	claimed, err := claim(ctx, conn, batch, w.claimSQL, loads, nil)
	if err != nil {
		return err
	}
	return copyAndCommit(ctx, conn, w.feed, claimed)
}

func copyAndCommit(ctx context.Context, conn *pgx.Conn, f *feed.Feed, loads []*claimedLoad) error {
	if len(loads) == 0 {
		return nil
	}
	if err := loads[0].beforeRows(ctx, conn); err != nil {
		return err
	}
	targets := []struct {
		table   string
		columns []string
		rows    func(*load) *spoolReader
	}{
		{f.Waiting(), stagedColumns(f), func(l *load) *spoolReader { return l.staged.readFrom(l.begun.copied) }},
		{"rms.unreadable_row", append([]string{"row_id", "load_id"}, unreadableColumns...), func(l *load) *spoolReader { return l.refused.read() }},
	}
	var unwritten int64
	for _, l := range loads {
		unwritten += l.received - l.begun.copied.rows
	}
	for _, target := range targets {
		var parts []*copyPart
		for _, l := range loads {
			if rows := target.rows(l.load); rows.left > 0 {
				parts = append(parts, &copyPart{claimedLoad: l, rows: rows})
			}
		}
		for len(parts) > 0 {
			for _, part := range parts {
				if part.idsLeft == 0 {
					var err error
					if part.ids, err = postgres.ReserveIDs(ctx, conn, f.Sequence(), idsAtOnce); err != nil {
						return err
					}
					part.idsLeft = idsAtOnce
				}
				unwritten -= min(part.rows.left, part.idsLeft)
			}
			then := f.AfterCopy
			if unwritten == 0 {
				then += loads[0].afterRows() + "; COMMIT" // saves a round trip; it does not run if the COPY fails
			}
			if err := copyParts(ctx, conn, target.table, target.columns, parts, then); err != nil {
				return err
			}
			parts = slices.DeleteFunc(parts, func(p *copyPart) bool { return p.rows.left == 0 })
		}
	}
	return nil
}
