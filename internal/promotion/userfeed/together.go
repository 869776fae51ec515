package userfeed

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"backroom/internal/platform/postgres/foreign"
	"backroom/internal/platform/postgres/pgbin"
)

// writeTogether writes a stretch of units that do not depend on each other, or returns errUnforeseen.
func (j *judge) writeTogether(ctx context.Context, stretch []unit) error {
	var failing []unit
	var changed, created unit
	for _, u := range stretch {
		if j.forecastOf(u)&fails != 0 {
			failing = append(failing, u)
			continue
		}
		for _, i := range u {
			if j.rows[i].forecast&updates != 0 {
				changed = append(changed, i)
			} else {
				created = append(created, i)
			}
		}
	}
	failures, _, err := j.try(ctx, failing)
	if err != nil {
		return err
	} else if len(failures) < len(failing) {
		return errUnforeseen
	}
	var kept string
	if len(changed) > 0 {
		if kept, err = j.writeAll(ctx, j.updateSQL(), changed); err != nil {
			return err
		}
	}
	if err := j.insertAll(ctx, created); err != nil {
		return err
	}
	j.note(failures, kept)
	return nil
}

// insertAll checks foreign keys as a set where it may, which PostgreSQL's check of each row would take
// most of the time for.
func (j *judge) insertAll(ctx context.Context, rows unit) error {
	keys := j.table.ForeignKeys
	unchecked := false
	insert := func() error {
		_, err := j.writeAll(ctx, j.insertSQL(unchecked), rows)
		return err
	}
	forbidden := func(key foreignKey) bool { return !key.Readable || !key.Lockable }
	if len(keys) == 0 || slices.ContainsFunc(keys, forbidden) {
		return insert()
	}
	tables := each(j.table.Members, func(m member) string { return quote(m.Schema, m.Name) })
	asASet := foreign.Keys{Tables: tables}
	for _, key := range keys {
		asASet.Constraints = append(asASet.Constraints, key.Name)
	}
	// The statement locks the parents' rows itself. A lock on their tables would hold up the user's own programs.
	return asASet.Insert(ctx, j.chunk.Tx, len(rows), func() []foreign.Parent { unchecked = true; return nil }, insert)
}

func (j *judge) writeAll(ctx context.Context, sql string, rows unit) (kept string, err error) {
	var written int64
	err = j.query(ctx, sql, []unit{rows}, func(cells [][]byte) {
		written, kept = pgbin.Int(cells[0]), string(cells[1])
	})
	if err == nil && written != int64(len(rows)) {
		return "", errUnforeseen
	}
	return kept, err
}

// The statements that write many rows at once. Each selects how many rows it wrote that keep the admin's
// rules, so none relies on the screen for what PostgreSQL does not check itself. Beside that is keptSQL.

// cast is unsized because only an assignment refuses text that is too long.
func (c *column) cast() string {
	if c.at < 0 {
		return "NULL"
	}
	return fmt.Sprintf(`"~given".%s::%s`, c.slot(), c.base().Unsized)
}

// insertSQL can also prove the foreign keys, and lock their parents, for a statement that has PostgreSQL's checks off.
func (t *target) insertSQL(proveKeys bool) string {
	inserted := t.inserted()
	values := list(inserted, ", ", func(c *column) string {
		if c.Default == "" {
			return c.cast()
		}
		return fmt.Sprintf("coalesce(%s, %s)", c.cast(), t.fallback(c, `"~given"`))
	})
	ungenerated := "true"
	for _, c := range only(t.sent, func(c *column) bool { return c.Always }) {
		ungenerated += " AND " + c.slot() + " IS NULL"
	}
	insert := fmt.Sprintf(`INSERT INTO %s AS "~stored" (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s WHERE %s`,
		t.Relation(), list(inserted, ", ", (*column).quoted), values, t.givenRows(), ungenerated)
	proofs := []string{"true"}
	if proveKeys {
		for _, key := range t.table.ForeignKeys {
			// OFFSET 0 keeps it one look and one lock for each parent.
			values := fmt.Sprintf(`(SELECT DISTINCT %s FROM "~written" OFFSET 0)`,
				list(t.numbered(key.Columns), ", ", (*column).quoted))
			proofs = append(proofs, "NOT EXISTS (SELECT "+t.orphans(key, values, "FOR KEY SHARE")+")")
		}
	}
	return t.counted(insert, "NULL") + " HAVING " + strings.Join(proofs, " AND ")
}

func (t *target) updateSQL() string {
	where := t.hasKey(func(c *column) string { return fmt.Sprintf(`"~given".%s::%s`, c.slot(), c.base().Sized) })
	if len(t.updated()) == 0 {
		return fmt.Sprintf(`SELECT count(*), NULL FROM (SELECT "~stored".* FROM %s AS "~stored", %s WHERE %s) AS %s
			 WHERE %s IS NULL`,
			t.Relation(), t.givenRows(), where, quote(t.Table), t.brokenRule())
	}
	assignments := list(t.updated(), ", ", func(c *column) string {
		return fmt.Sprintf(`%s = coalesce(%s, %s)`, c.quoted(), c.cast(), t.stored(c, `"~given"`))
	})
	update := fmt.Sprintf(`UPDATE %s AS "~stored" SET %s FROM %s WHERE %s`,
		t.Relation(), assignments, t.givenRows(), where)
	return t.counted(update, t.keptSQL(`"~given"`, func(c *column) string { return `"~given".` + c.slot() }))
}

func (t *target) counted(write, kept string) string {
	needed := only(t.columns, func(c *column) bool {
		return len(t.Rules) > 0 && c.at >= 0 || slices.ContainsFunc(t.table.ForeignKeys, func(key foreignKey) bool {
			return slices.Contains(key.Columns, c.Number)
		})
	})
	return fmt.Sprintf(`WITH "~written" AS (%s RETURNING (%s)::text AS "~kept"%s)
		SELECT count(*), string_agg("~kept", '') FROM "~written" AS %s WHERE %s IS NULL`,
		write, kept, list(needed, "", func(c *column) string { return `, "~stored".` + c.quoted() }),
		quote(t.Table), t.brokenRule())
}
