package publish

import (
	"context"
	"slices"
)

// A table's baseline has two hashes for each key: of the row that staging last sent (staged), and
// of what production made of it (live). They differ where a trigger in production stamps the row.

// resetBaseline makes a table's baseline anew, from the rows of a FROM item.
func (s *side) resetBaseline(ctx context.Context, t *table, from string, at place) error {
	// Half of each page is left free, so that a publish of every row updates the hashes in place.
	return s.exec(ctx, t.sql(`
		DROP TABLE IF EXISTS {baseline};
		CREATE TABLE {baseline} (staged bigint NOT NULL, live bigint NOT NULL, {declared}) WITH (fillfactor = 50);
		INSERT INTO {baseline} SELECT hash, hash, {slots} FROM (SELECT {hash}, {key} FROM {from} OFFSET 0) r (hash, {slots});
		ALTER TABLE {baseline} ADD PRIMARY KEY ({slots});
		ANALYZE {baseline}`,
		"{declared}", t.key.declare(), "{slots}", list(t.key, bareSlot), "{hash}", hash(t.Columns.record(at)), "{key}", list(t.key, at), "{from}", from))
}

// reshapeBaseline follows a change of columns. A row keeps its standing if its old hash can
// still be worked out. Any other is a conflict, unless the two databases agree on it.
func (s *side) reshapeBaseline(ctx context.Context, t *table, old shape) error {
	if !slices.Equal(old.Key, t.shape().Key) {
		if err := s.resetBaseline(ctx, t, t.sql("{table} t"), own("t")); err != nil {
			return err
		}
		return s.exec(ctx, t.sql(`UPDATE {baseline} SET staged = 0, live = 0`))
	}
	return s.exec(ctx, t.sql(`
		UPDATE {baseline} w SET live = {new}, staged = CASE WHEN w.staged = w.live THEN {new} ELSE w.staged END
		  FROM {table} t WHERE {t = w} AND w.live = {old}`,
		"{new}", hash(t.Columns.record(own("t"))), "{old}", hash(t.columns(old.Columns).record(own("t")))))
}

// advanceBaseline records the rows that were written, and those on which the two databases turned out to agree.
func (s *side) advanceBaseline(ctx context.Context, t *table) error {
	const moved = `(w.change IS NOT NULL OR w.wanted IS NOT DISTINCT FROM w.held AND w.stale)`
	return s.exec(ctx, t.sql(`
		DELETE FROM {baseline} b USING {work} w WHERE {b = w} AND w.wanted IS NULL AND w.based AND {moved};
		UPDATE {baseline} b SET staged = w.wanted, live = coalesce(w.landed, w.wanted)
		  FROM {work} w WHERE {b = w} AND w.wanted IS NOT NULL AND w.based AND {moved};
		INSERT INTO {baseline} SELECT w.wanted, coalesce(w.landed, w.wanted), {key} FROM {work} w WHERE w.wanted IS NOT NULL AND NOT w.based AND {moved}`,
		"{b = w}", t.key.match(slot("b"), slot("w")), "{key}", list(t.key, slot("w")), "{moved}", moved))
}
