package promote

import (
	"context"
	"fmt"
	"strings"

	"backroom/internal/postgres/pgbin"
)

// Supersede says that a promoted row replaces the earlier rejected rows with its
// Feed.Key, which are then discarded. Left in place, one could be retried over newer data.
func (c *Chunk) Supersede(row *Row) { c.rows[row.index].supersedes = true }

func (c *Chunk) discardSuperseded(ctx context.Context) error {
	f := c.Feed
	var anyRejected bool
	if err := c.Tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM `+f.Rejected()+`)`).Scan(&anyRejected); err != nil || !anyRejected {
		return err
	}
	key := indexes(f, f.Key)
	keys := columnsOf(f, key)
	ids := keys.Column("id", pgbin.Int8Type)
	for i, row := range c.Rows {
		if ref := &c.rows[i]; ref.supersedes && !ref.rejected {
			keys.add(key, row.Cells)
			ids.AddInt8(row.Arrival)
		}
	}
	aliases, matches := make([]string, len(key)), make([]string, len(key))
	for n, column := range key {
		format := "t.%s = k.%s"
		if f.Columns[column].Upper {
			format = `upper(t.%s) = upper(k.%s COLLATE "C")`
		}
		aliases[n] = fmt.Sprint("key", n)
		matches[n] = fmt.Sprintf(format, f.Key[n], aliases[n])
	}
	_, err := c.Tx.Exec(ctx, ByAddressOrKey)
	if err == nil {
		_, err = c.Tx.Exec(ctx, `SELECT set_config('backroom.reason', 'superseded', true), set_config('backroom.actor', $1, true)`, fmt.Sprintf("batch %d", c.BatchID))
	}
	if err != nil {
		return err
	}
	// Through the parent table, whose trigger archives the rows.
	_, err = pgbin.Query(ctx, c.Tx.Conn(), fmt.Sprintf(`
		DELETE FROM %s WHERE %s = 'R' AND ctid = ANY(ARRAY(
		    SELECT t.ctid FROM (SELECT %[4]s, max(id) AS id FROM %[3]s AS k (%[4]s, id) GROUP BY %[4]s) k,
		           LATERAL (SELECT ctid, %[5]s AS id FROM %[6]s t WHERE %[7]s OFFSET 0) t WHERE t.id < k.id))`,
		f.Relation(), f.State, pgbin.Unnest(keys.arrays), strings.Join(aliases, ", "), f.ArrivalOf("t"), f.Rejected(), strings.Join(matches, " AND ")), keys.arrays, nil)
	if err != nil {
		return fmt.Errorf("discard superseded rows of %s: %w", f.Table, err)
	}
	return nil
}
