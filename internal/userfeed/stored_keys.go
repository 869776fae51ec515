package userfeed

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"backroom/internal/postgres"
	"backroom/internal/postgres/pgbin"
	"backroom/internal/promote"
)

func (c *column) ignoresCase() bool { return c.Loose || c.typeName() == "citext" }

// respells reports whether two different values that are sent for a part of the key can mean one stored row.
func (c *column) respells() bool { return c.transform != "" || c.defaultNamesARow() || c.ignoresCase() }

// storedKeys returns nil where keys are stored as they are sent, or a transform cannot be run a second time.
func (t *target) storedKeys() promote.StoredKeys {
	transformed := slices.ContainsFunc(t.key, func(c *column) bool { return c.transform != "" })
	if !slices.ContainsFunc(t.key, (*column).respells) || transformed && t.Ordered {
		return nil
	}
	return t.readStoredKeys
}

// readStoredKeys halves a list on which a transform fails, until it has the keys at fault alone.
func (t *target) readStoredKeys(ctx context.Context, tx pgx.Tx, keys [][][]byte) ([][]byte, error) {
	arrays := t.newArrays()
	for _, key := range keys {
		for n, name := range t.feed.Key {
			arrays[ownArrays+t.feed.MustIndex(name)].Add(key[n])
		}
	}
	var texts [][]byte
	err := pgx.BeginFunc(ctx, tx, func(pgx.Tx) error {
		_, err := pgbin.Query(ctx, tx.Conn(), t.storedKeySQL(), arrays, func(cells [][]byte) {
			texts = append(texts, slices.Clone(cells[0]))
		})
		return err
	})
	switch {
	case !mayBlameRows(err):
		return texts, err
	case len(keys) == 1:
		return [][]byte{nil}, nil
	}
	first, err := t.readStoredKeys(ctx, tx, keys[:len(keys)/2])
	if err != nil {
		return nil, err
	}
	second, err := t.readStoredKeys(ctx, tx, keys[len(keys)/2:])
	return append(first, second...), err
}

func mayBlameRows(err error) bool {
	return postgres.RolledBack(err) && !postgres.Contended(err) && !postgres.Unreachable(err)
}

func (t *target) storedKeySQL() string {
	parts := list(t.key, " || ", func(c *column) string {
		value := fmt.Sprintf("%s::%s", t.given(c), c.base().Unsized)
		if c.defaultNamesARow() {
			value = fmt.Sprintf("coalesce(%s, (%s)::%s)", value, c.Default, c.base().Unsized)
		}
		switch {
		case c.ignoresCase():
			value = "lower(" + value + "::text)"
		case c.typeName() == "numeric":
			value = "trim_scale(" + value + ")"
		}
		return fmt.Sprintf("%s::text || chr(%d)", value, promote.KeyPartEnd)
	})
	return fmt.Sprintf(`SELECT %s FROM %s`, parts, t.unnested())
}
