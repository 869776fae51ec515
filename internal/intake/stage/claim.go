package stage

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"backroom/internal/feed"
	"backroom/internal/postgres"
	"backroom/internal/postgres/pgbin"
)

// claimedLoad is a load that is new, with its ids. The row numbered n has the nth of
// them, readable or not, so that a row that is mended later keeps its place.
type claimedLoad struct {
	*load
	ids postgres.IDs
}

// idsToClaim is never 0, because the load records its first id.
func (l *load) idsToClaim() int64 {
	return max(min(l.received-l.begun.ids.Len(), postgres.IDsAtOnce), 1)
}

// claimSQL records the loads that are new and returns their ids. A key or a body
// that another transaction holds makes it wait for that one's outcome. Both are
// claimed in sorted order, so that two writers do not deadlock.
//
// With withRows it also inserts the rows, from arrays. That is for a few rows
// whose body needs no claiming.
func claimSQL(f *feed.Feed, withRows bool) string {
	sent := newClaimArrays()
	bodies, unkeyedIsNew, rows := "", "true", ""
	if withRows {
		columns := strings.Join(spooledColumns(f), ", ")
		rows = fmt.Sprintf(`, staged AS (
		    INSERT INTO %[1]s (%[2]s, load_id, %[3]s)
		    SELECT f.ids[1 + r."row no" / %[4]d] + r."row no" %% %[4]d, f.load_id, r.%[5]s
		      FROM fresh f JOIN %[6]s AS r ("load no", "row no", %[3]s) ON r."load no" = f.n)`,
			f.Waiting(), f.ID, columns, postgres.IDsPerBlock, strings.Join(spooledColumns(f), ", r."), pgbin.UnnestFrom(len(sent)+1, newRowArrays(f)))
	} else {
		bodies = `, new_bodies AS (
		    INSERT INTO backroom.load_body (fingerprint, load_id)
		    SELECT fingerprint, load_id FROM sent
		     WHERE fingerprint IS NOT NULL AND (key IS NULL OR load_id IN (TABLE new_keys)) ORDER BY fingerprint
		        ON CONFLICT DO NOTHING RETURNING load_id)`
		unkeyedIsNew = "fingerprint IS NULL OR load_id IN (TABLE new_bodies)"
	}
	return fmt.Sprintf(`
		WITH sent AS (
		    SELECT s.*, coalesce(nullif(begun_as, 0), nextval('backroom.load_id')) AS load_id,
		           ARRAY(SELECT nextval('%[2]s') FROM generate_series(1, s.blocks)) AS ids
		      FROM %[3]s WITH ORDINALITY AS s (client_id, key, errors, request_hash, fingerprint, received, refused, blocks, begun_as, n)
		), new_keys AS (
		    INSERT INTO backroom.request_key (client_id, key, request_hash, result_id)
		    SELECT client_id, key, request_hash, load_id FROM sent WHERE key IS NOT NULL ORDER BY key COLLATE "C"
		        ON CONFLICT DO NOTHING RETURNING result_id
		)%[4]s, fresh AS (
		    SELECT * FROM sent WHERE CASE WHEN key IS NULL THEN %[5]s ELSE load_id IN (TABLE new_keys) END
		), recorded AS (
		    INSERT INTO rms.load (load_id, staging_table, client_id, idempotency_key, rows_received, rows_refused, errors, first_row_id)
		    SELECT load_id, '%[1]s', client_id, key, received, refused, errors::jsonb, ids[1] FROM fresh
		), counted AS (
		    INSERT INTO backroom.tally (staging_table, added, lowest_id, oldest)
		    SELECT '%[1]s', sum(received - refused), min(ids[1]), now() FROM fresh HAVING count(*) > 0
		)%[6]s
		SELECT n, load_id, ids, now() FROM fresh`, f.Table, f.Sequence(), pgbin.Unnest(sent), bodies, unkeyedIsNew, rows)
}

// noteLowestID tells the tally of an id below those that the load's claim reserves.
func noteLowestID(ctx context.Context, conn *pgx.Conn, f *feed.Feed, id int64) error {
	_, err := conn.Exec(ctx, `INSERT INTO backroom.tally (staging_table, lowest_id) VALUES ($1, $2)`, f.Table, id)
	return err
}

func newClaimArrays() []*pgbin.Array {
	text, bytea, bigint := pgbin.TextType, pgbin.ByteaType, pgbin.Int8Type
	return pgbin.NewArrays(text, text, text, bytea, bytea, bigint, bigint, bigint, bigint)
}

func claimArrays(loads []*load) ([]*pgbin.Array, error) {
	arrays := newClaimArrays()
	for _, l := range loads {
		var listed []byte
		if len(l.errors) > 0 {
			var err error
			if listed, err = json.Marshal(l.errors); err != nil {
				return nil, err
			}
		}
		for i, cell := range [...][]byte{[]byte(l.Client), []byte(l.Key), listed, l.requestHash, l.fingerprint} {
			arrays[i].Add(cell)
		}
		arrays[5].AddInt8(l.received)
		arrays[6].AddInt8(l.refused.rows)
		arrays[7].AddInt8(postgres.BlocksFor(l.idsToClaim()))
		arrays[8].AddInt8(l.begun.loadID)
	}
	return arrays, nil
}

func newRowArrays(f *feed.Feed) []*pgbin.Array {
	types := append(make([]pgbin.Type, 0, 2+len(f.Columns)), pgbin.Int8Type, pgbin.Int8Type)
	for i := range f.Columns {
		types = append(types, f.Columns[i].Type.Base())
	}
	if f.Upserts() {
		types = append(types, pgbin.TextType)
	}
	return pgbin.NewArrays(types...)
}

// rowArrays turns the loads' rows into columns, behind each row's load and its position in that.
func rowArrays(f *feed.Feed, loads []*load) ([]*pgbin.Array, error) {
	arrays := newRowArrays(f)
	cells := make([][]byte, len(arrays)-2)
	for n, l := range loads {
		for rows, position := l.staged.read(), int64(0); rows.left > 0; position++ {
			row, err := rows.next()
			if err != nil {
				return nil, err
			}
			arrays[0].AddInt8(int64(n + 1))
			arrays[1].AddInt8(position)
			pgbin.Split(row.fields, cells)
			for i, cell := range cells {
				arrays[2+i].Add(cell)
			}
		}
	}
	return arrays, nil
}

// claim sends the statements in batch and then sql, one of claimSQL, with any further arrays that it takes.
func claim(ctx context.Context, conn *pgx.Conn, batch *pgconn.Batch, sql string, loads []*load, more []*pgbin.Array) ([]*claimedLoad, error) {
	arrays, err := claimArrays(loads)
	if err != nil {
		return nil, err
	}
	statement, err := conn.Prepare(ctx, sql, sql) // once for each connection
	if err != nil {
		return nil, err
	}
	for _, l := range loads {
		l.id = 0
	}
	batch.ExecStatement(statement, pgbin.Params(append(arrays, more...)), pgbin.AllBinary, pgbin.AllBinary)
	results := conn.PgConn().ExecBatch(ctx, batch)
	claimed := make([]*claimedLoad, 0, len(loads))
	for results.NextResult() {
		result := results.ResultReader()
		for result.NextRow() {
			cells := result.Values()
			l, blocks := loads[pgbin.Int(cells[0])-1], pgbin.Elements(cells[2])
			c := &claimedLoad{load: l, ids: l.begun.ids}
			for _, block := range blocks {
				c.ids.Add(pgbin.Int(block))
			}
			c.id, c.firstRowID, c.created = pgbin.Int(cells[1]), pgbin.Int(blocks[0]), pgbin.Timestamp(cells[3])
			claimed = append(claimed, c)
		}
		_, _ = result.Close() // results has the same error
	}
	if err := results.Close(); err != nil {
		return nil, fmt.Errorf("record loads: %w", err)
	}
	return claimed, nil
}
