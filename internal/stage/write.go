package stage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"backroom/internal/feed"
	"backroom/internal/postgres"
	"backroom/internal/postgres/pgbin"
)

var errAbandoned = errors.New("the shared write was abandoned")

// write commits loads in one transaction, usually in two round trips: one to
// claim keys and ids, one to COPY and commit. It leaves the id of a load that
// repeats an earlier one at 0, and writes nothing of it.
func write(ctx context.Context, pool *pgxpool.Pool, f *feed.Feed, loads []*load) error {
	pooled, err := pool.Acquire(ctx)
	if err != nil {
		return fmt.Errorf("connect to stage rows: %w", err)
	}
	defer pooled.Release()
	conn := pooled.Conn()
	defer func() {
		if conn.PgConn().TxStatus() != 'I' {
			_, _ = conn.Exec(ctx, "ROLLBACK") // if this fails, Release closes the connection
		}
	}()

	if loads[0].suppliesIDs { // such a load is always alone
		return writeWithSuppliedIDs(ctx, conn, loads[0])
	}
	opening := &pgx.Batch{}
	opening.Queue("BEGIN")
	claimed, err := claim(ctx, conn, opening, f, loads)
	if err != nil {
		return err
	}
	return copyAndCommit(ctx, conn, f, claimed)
}

// claimedLoad is a load that is new, with the ids for its first rows.
type claimedLoad struct {
	*load
	ids     *postgres.IDs
	idsLeft int64
}

// idsAtOnce bounds the ids in memory, however large the load.
const idsAtOnce = 500_000

// claimSQL records the loads that are new and returns their ids. A key or a body
// that another transaction holds makes it wait for that one's outcome. Both are
// claimed in sorted order, so that two writers do not deadlock.
const claimSQL = `
WITH sent AS (
    SELECT s.*, nextval('backroom.load_id') AS load_id,
           ARRAY(SELECT nextval($2::text::regclass) FROM generate_series(1, s.blocks)) AS ids
      FROM unnest($3::text[], $4::text[], $5::bytea[], $6::bytea[], $7::bigint[], $8::bigint[], $9::text[], $10::bigint[])
           WITH ORDINALITY AS s (client_id, key, request_hash, fingerprint, received, refused, errors, blocks, n)
), new_keys AS (
    INSERT INTO backroom.request_key (client_id, key, request_hash, result_id)
    SELECT client_id, key, request_hash, load_id FROM sent WHERE key IS NOT NULL ORDER BY key COLLATE "C"
        ON CONFLICT DO NOTHING RETURNING result_id
), new_bodies AS (
    INSERT INTO backroom.load_body (fingerprint, load_id)
    SELECT fingerprint, load_id FROM sent
     WHERE fingerprint IS NOT NULL AND (key IS NULL OR load_id IN (TABLE new_keys)) ORDER BY fingerprint
        ON CONFLICT DO NOTHING RETURNING load_id
), fresh AS (
    SELECT * FROM sent
     WHERE CASE WHEN key IS NOT NULL THEN load_id IN (TABLE new_keys)
                WHEN fingerprint IS NOT NULL THEN load_id IN (TABLE new_bodies) ELSE true END
), recorded AS (
    INSERT INTO rms.load (load_id, staging_table, client_id, idempotency_key, rows_received, rows_refused, errors, first_row_id)
    SELECT load_id, $1, client_id, key, received, refused, errors::jsonb, ids[1] FROM fresh
), counted AS (
    INSERT INTO backroom.tally (staging_table, added, lowest_id, oldest)
    SELECT $1, sum(received - refused), min(ids[1]), now() FROM fresh HAVING count(*) > 0
)
SELECT n, load_id, ids, now() FROM fresh`

// claim sends the statements in batch, and then claimSQL.
func claim(ctx context.Context, conn *pgx.Conn, batch *pgx.Batch, f *feed.Feed, loads []*load) ([]*claimedLoad, error) {
	n := len(loads)
	clients, keys, listed := make([]string, n), make([]*string, n), make([]*string, n)
	requests, bodies := make([][]byte, n), make([][]byte, n)
	received, refused, blocks := make([]int64, n), make([]int64, n), make([]int64, n)
	for i, l := range loads {
		l.id = 0
		clients[i], requests[i], bodies[i] = l.Client, l.requestHash, l.fingerprint
		received[i], refused[i], blocks[i] = l.received, l.refused.rows, postgres.BlocksFor(min(l.received, idsAtOnce))
		if l.Key != "" {
			keys[i] = &l.Key
		}
		if len(l.errors) > 0 {
			text, err := json.Marshal(l.errors)
			if err != nil {
				return nil, err
			}
			listed[i] = new(string(text))
		}
	}

	claimed := make([]*claimedLoad, 0, n)
	batch.Queue(claimSQL, f.Table, f.Sequence(), clients, keys, requests, bodies, received, refused, listed, blocks).
		Query(func(rows pgx.Rows) error {
			for rows.Next() {
				cells := rows.RawValues()
				c := &claimedLoad{load: loads[pgbin.Int(cells[0])-1], ids: &postgres.IDs{}}
				for _, block := range pgbin.Elements(cells[2]) {
					c.ids.Blocks = append(c.ids.Blocks, pgbin.Int(block))
				}
				c.id, c.firstRowID, c.created = pgbin.Int(cells[1]), c.ids.Blocks[0], pgbin.Timestamp(cells[3])
				c.idsLeft = min(c.received, idsAtOnce)
				claimed = append(claimed, c)
			}
			return rows.Err()
		})
	if err := conn.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("record loads: %w", err)
	}
	return claimed, nil
}

func copyAndCommit(ctx context.Context, conn *pgx.Conn, f *feed.Feed, loads []*claimedLoad) error {
	if len(loads) == 0 {
		return nil
	}
	targets := []struct {
		table   string
		columns []string
		spool   func(*load) *spool
	}{
		{f.Waiting(), append([]string{f.ID, "load_id"}, feed.Names(f.Columns)...), func(l *load) *spool { return l.staged }},
		{"rms.unreadable_row", append([]string{"row_id", "load_id"}, unreadableColumns...), func(l *load) *spool { return l.refused }},
	}
	var unwritten int64
	for _, l := range loads {
		unwritten += l.received
	}
	for _, target := range targets {
		var parts []*copyPart
		for _, l := range loads {
			if s := target.spool(l.load); s.rows > 0 {
				parts = append(parts, &copyPart{claimedLoad: l, rows: s.read()})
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
			statement := pgbin.CopyStatement(target.table, target.columns)
			if unwritten == 0 {
				statement += "; COMMIT" // saves a round trip; it does not run if the COPY fails
			}
			if _, err := conn.PgConn().CopyFrom(ctx, newCopySource(parts, len(target.columns)), statement); err != nil {
				return fmt.Errorf("stage rows in %s: %w", f.Table, err)
			}
			parts = slices.DeleteFunc(parts, func(p *copyPart) bool { return p.rows.left == 0 })
		}
	}
	return nil
}
