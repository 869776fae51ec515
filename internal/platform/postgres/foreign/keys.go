// Package foreign lets a large chunk check its foreign keys as a set. PostgreSQL checks
// them with a query and a row lock for each row, which is most of the time to range a new store.
package foreign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"backroom/internal/platform/postgres"
	"backroom/internal/platform/postgres/pgbin"
)

// Keys are the foreign keys of some tables.
type Keys struct {
	Tables      []string // that the chunk inserts into
	Constraints []string // every foreign key of theirs: one to a Parent, or between rows that are inserted together
}

// ManyRows is the fewest that are worth checking as a set.
const ManyRows = 500

// Parent is the distinct values that new rows take from a table's key.
type Parent struct {
	Table, Column string
	Keys          *pgbin.Array
}

// Insert calls insert. For many rows it first proves that all the parents exist, keeps
// them from changing until the commit, and turns the row-by-row checks off meanwhile.
//
// That needs the right to set session_replication_role, and would silence any trigger,
// rule or key that a site has added, or that its triggers rely on. In those cases the checks stay with PostgreSQL.
func (f Keys) Insert(
	ctx context.Context, tx pgx.Tx, rows int, parents func() []Parent, insert func() error,
) error {
	if rows < ManyRows {
		return insert()
	}
	var trip pgbin.Trip
	// Locked first, so that nobody adds a trigger between the look and the insert.
	trip.Query("LOCK "+strings.Join(f.Tables, ", ")+" IN ROW EXCLUSIVE MODE", nil, nil)
	var possible bool
	trip.Query(`
		SELECT has_parameter_privilege('session_replication_role', 'SET')
		   AND NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = ANY($1::text[]::regclass[]))
		   AND NOT EXISTS (SELECT FROM pg_trigger t
		       WHERE tgrelid = ANY($1::text[]::regclass[]) AND tgtype & 4 <> 0 -- on INSERT
		                      AND NOT (tgenabled = 'A' AND tgname ~ '^backroom_|^refuse_older_instance$')
		                      AND NOT EXISTS (SELECT FROM pg_constraint c
		                          WHERE c.oid = t.tgconstraint AND contype = 'f' AND conname = ANY($2::text[])))`,
		[]*pgbin.Array{textArray(f.Tables), textArray(f.Constraints)},
		func(cells [][]byte) { possible = cells[0][0] != 0 })
	if _, err := trip.Send(ctx, tx.Conn()); err != nil {
		return err
	} else if !possible {
		return insert()
	}
	for _, p := range parents() {
		if err := p.hold(ctx, tx); err != nil {
			return fmt.Errorf("check the keys of %s: %w", p.Table, err)
		}
	}
	if _, err := tx.Exec(ctx, `SET LOCAL session_replication_role = replica`); err != nil {
		return err
	}
	if err := insert(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `SET LOCAL session_replication_role = DEFAULT`)
	return err
}

func textArray(texts []string) *pgbin.Array {
	array := &pgbin.Array{Of: pgbin.TextType}
	for _, text := range texts {
		array.AddText(text)
	}
	return array
}

// InsertHeld is Insert for a caller that has found every parent, and holds locks that keep them from going.
func (f Keys) InsertHeld(ctx context.Context, tx pgx.Tx, rows int, insert func() error) error {
	return f.Insert(ctx, tx, rows, func() []Parent { return nil }, insert)
}

// RetryIfParentWent has the chunk judged again if PostgreSQL's own check found that a parent was deleted meanwhile.
func (f Keys) RetryIfParentWent(err error) error {
	fault, ok := errors.AsType[*pgconn.PgError](err)
	if ok && fault.Code == pgerrcode.ForeignKeyViolation && slices.Contains(f.Constraints, fault.ConstraintName) {
		return fmt.Errorf("%w: %w", postgres.ErrRowChanged, err)
	}
	return err
}

func (p Parent) hold(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, "LOCK "+p.Table+" IN SHARE MODE"); err != nil {
		return err
	}
	var present int64
	sql := fmt.Sprintf(`SELECT count(*) FROM %s WHERE %s = ANY((SELECT $1::%s[])::%[3]s[])`, p.Table, p.Column,
		p.Keys.Of.Name)
	_, err := pgbin.Query(ctx, tx.Conn(), sql, []*pgbin.Array{p.Keys}, func(cells [][]byte) {
		present = pgbin.Int(cells[0])
	})
	if err == nil && present != int64(p.Keys.Len) {
		return postgres.ErrRowChanged
	}
	return err
}
