package promote

import (
	"context"
	"fmt"
	"strings"

	"backroom/internal/postgres/pgbin"
)

// supersession discards the rejected master rows that a later row for the same key
// has replaced. Left in place, one of them could be retried over newer data.
type supersession struct {
	key      []int
	promoted []*Record
}

func (s *supersession) discard(ctx context.Context, chunk *Chunk) error {
	f := chunk.Feed
	var anyRejected bool
	if err := chunk.Tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM `+f.Rejected()+`)`).Scan(&anyRejected); err != nil || !anyRejected {
		return err
	}
	keys := columnsOf(f, s.key)
	promotedIDs := keys.Column("promoted_id", pgbin.Int8Type)
	for _, r := range s.promoted {
		keys.add(s.key, r.Cells)
		promotedIDs.AddInt8(r.lastRowID)
	}
	_, err := chunk.Tx.Exec(ctx, `SELECT set_config('backroom.reason', 'superseded', true), set_config('backroom.actor', $1, true)`,
		fmt.Sprintf("batch %d", chunk.BatchID))
	if err != nil {
		return err
	}
	// Through the parent table, whose trigger archives the rows.
	_, err = pgbin.Query(ctx, chunk.Tx.Conn(), fmt.Sprintf(`
		DELETE FROM %s WHERE %s = 'R' AND ctid = ANY(ARRAY(
		    SELECT t.ctid FROM %s AS k (%s), LATERAL (SELECT ctid, %s AS id FROM %s t WHERE %s OFFSET 0) t WHERE t.id < k.promoted_id))`,
		f.Relation(), f.State, pgbin.Unnest(keys.arrays), strings.Join(keys.names, ", "), f.ID, f.Rejected(),
		pairs("t.%[1]s = k.%[1]s", " AND ", f.Key)), keys.arrays, nil)
	if err != nil {
		return fmt.Errorf("discard superseded rows of %s: %w", f.Table, err)
	}
	return nil
}
