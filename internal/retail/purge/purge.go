// Package purge applies the retention settings of rms.system_options.
package purge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"backroom/internal/platform/feed"
	"backroom/internal/platform/postgres"
	"backroom/internal/promotion/batch"
	"backroom/internal/promotion/promote"
	"backroom/internal/retail/journal"
	"backroom/internal/retail/period"
)

// Program returns purge. What may go depends on what has gone, so it has one thread.
func Program(feeds func() feed.Set) batch.Program {
	return batch.Single{Program: "purge", Start: func(run batch.Run, bookmark string) batch.Work {
		s := &sweep{batchID: run.BatchID, rules: history(feeds()), pagesAtOnce: max(int64(run.ChunkRows)/10, 1)}
		s.upserts = slices.DeleteFunc(slices.Clone(feeds()), func(f *feed.Feed) bool { return !f.Upserts() })
		table, position, _ := strings.Cut(bookmark, " page ")
		if i := slices.IndexFunc(s.rules, func(r rule) bool { return r.table == table }); i >= 0 {
			s.rules = s.rules[i:]
			// With no file, the table is swept from its start.
			_, _ = fmt.Sscanf(position, "%d of file %d", &s.page, &s.file)
		}
		return s.next
	}}
}

// sweep goes through each table by its pages. That needs no index on dates, which would
// slow every load, and reads each table once however many chunks it takes.
type sweep struct {
	batchID           int64
	rules             []rule
	upserts           feed.Set // whose logs are to be compacted
	begun             bool
	page, pagesAtOnce int64
	file              uint32 // that page counts in
}

func (s *sweep) next(ctx context.Context, tx pgx.Tx) (chunk batch.Chunk, err error) {
	if !s.begun {
		s.begun = true
		if err := promote.CompactUpsertLogs(ctx, tx, s.upserts); err != nil {
			return chunk, err
		}
		return chunk, s.survey(ctx, tx)
	}
	if len(s.rules) == 0 {
		chunk.Last = true
		_, err = tx.Exec(ctx, `UPDATE backroom.purged SET history_before = history_from FROM rms.period`)
		if err != nil {
			return chunk, fmt.Errorf("record how far history has been purged: %w", err)
		}
		chunk.Promoted, err = purgeTranData(ctx, tx, s.batchID)
		return chunk, err
	}
	r := s.rules[0]
	if r.pages < s.pagesAtOnce {
		return s.sweepSmallTables(ctx, tx)
	}
	pages, file, err := r.measure(ctx, tx)
	if file != s.file { // another table; or a rewrite, such as VACUUM FULL, has moved rows to swept pages
		s.page, s.file = 0, file
	}
	if err == nil && s.page < pages {
		chunk.Promoted, err = r.apply(ctx, tx, s.page, s.page+s.pagesAtOnce)
	}
	if err != nil {
		return chunk, fmt.Errorf("purge %s: %w", r.table, err)
	}
	s.page += s.pagesAtOnce
	chunk.Bookmark = fmt.Sprintf("%s page %d of file %d", r.table, s.page, s.file)
	if s.page >= pages {
		s.rules, s.page = s.rules[1:], 0
	}
	return chunk, nil
}

// survey notes how large each table is, and drops the rules that have nothing to look at.
func (s *sweep) survey(ctx context.Context, tx pgx.Tx) error {
	var sizes []string
	for _, r := range s.rules {
		sizes = append(sizes, r.pagesSQL())
	}
	var pages []int64
	if err := tx.QueryRow(ctx, `SELECT ARRAY[`+strings.Join(sizes, ", ")+`]`).Scan(&pages); err != nil {
		return fmt.Errorf("measure the tables to purge: %w", err)
	}
	for i := range s.rules {
		s.rules[i].pages = pages[i]
	}
	s.rules = slices.DeleteFunc(s.rules, func(r rule) bool { return r.pages == 0 })
	return nil
}

// sweepSmallTables takes whole as many of the next tables as fit in a chunk, in one round trip.
func (s *sweep) sweepSmallTables(ctx context.Context, tx pgx.Tx) (chunk batch.Chunk, err error) {
	var tables []string
	statements := &pgx.Batch{}
	for room := s.pagesAtOnce; len(s.rules) > 0 && s.rules[0].pages < room; s.rules = s.rules[1:] {
		r := s.rules[0]
		tables, room = append(tables, r.table), room-r.pages
		statements.Queue(r.deleteSQL(r.before + ` IS NOT NULL`)).Exec(func(tag pgconn.CommandTag) error {
			chunk.Promoted += tag.RowsAffected()
			return nil
		})
		chunk.Bookmark = r.table
	}
	if err := tx.SendBatch(ctx, statements).Close(); err != nil {
		return chunk, fmt.Errorf("purge %s: %w", strings.Join(tables, ", "), err)
	}
	return chunk, nil
}

func (r rule) pagesSQL() string {
	return `CASE WHEN ` + r.before + ` IS NULL THEN 0 ELSE pg_relation_size('` + r.table + `') / 8192 END`
}

// measure returns how many pages there are to sweep, and the file that they are in until the transaction ends.
func (r rule) measure(ctx context.Context, tx pgx.Tx) (pages int64, file uint32, err error) {
	statements := &pgx.Batch{}
	statements.Queue(`LOCK ` + r.table + ` IN ACCESS SHARE MODE`)
	statements.Queue(`SELECT `+r.pagesSQL()+`, pg_relation_filenode($1::text::regclass)`, r.table).
		QueryRow(func(row pgx.Row) error { return row.Scan(&pages, &file) })
	err = tx.SendBatch(ctx, statements).Close()
	return pages, file, err
}

func (r rule) apply(ctx context.Context, tx pgx.Tx, firstPage, beforePage int64) (int64, error) {
	pages := fmt.Sprintf(`t.ctid >= '(%d,0)' AND t.ctid < '(%d,0)'`, firstPage, beforePage)
	tag, err := tx.Exec(ctx, r.deleteSQL(pages))
	return tag.RowsAffected(), err
}

// deleteSQL deletes the old rows among those that meet a condition.
func (r rule) deleteSQL(among string) string {
	old := among + ` AND ` + strings.ReplaceAll(r.old, "$before", r.before)
	if r.inUse != "" {
		// EXCEPT reads each side once, whatever the planner believes about a staging table.
		old += fmt.Sprintf(` AND (%[1]s) IN (SELECT %[1]s FROM %s t WHERE %s EXCEPT (%s))`,
			r.key, r.table, old, r.inUse)
	}
	return `DELETE FROM ` + r.table + ` t WHERE ` + old
}

// purgeTranData removes the closed months that are past keeping, and turns away later movements dated in them.
func purgeTranData(ctx context.Context, tx pgx.Tx, batchID int64) (int64, error) {
	var keep *int
	if err := tx.QueryRow(ctx, `SELECT keep_tran_months FROM rms.system_options`).Scan(&keep); err != nil {
		return 0, fmt.Errorf("read the option keep_tran_months: %w", err)
	}
	if keep == nil {
		return 0, nil
	}
	p, err := period.Read(ctx, tx)
	if err != nil || p.OpenFrom == nil {
		return 0, err
	}
	before := p.Calendar.Month(p.Vdate).Start
	for range *keep {
		before = p.Calendar.Month(before.AddDate(0, 0, -1)).Start
	}
	if p.OpenFrom.Before(before) {
		before = *p.OpenFrom
	}
	if p.HistoryFrom != nil && !before.After(*p.HistoryFrom) {
		return 0, nil
	}
	var removed int64
	err = pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) (err error) {
		removed, err = journal.Purge(ctx, tx, before)
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `UPDATE rms.period SET history_from = $1`, before)
		return err
	})
	rows := "tran_data before " + before.Format(time.DateOnly)
	warnKept := func(why string) error { return batch.Note(ctx, tx, batchID, batch.Warning, rows+" is kept "+why) }
	switch {
	case errors.Is(err, journal.ErrUnread):
		return 0, warnKept("until stock_ledger_post and reconcile have read all of it")
	case errors.Is(err, journal.ErrChanged):
		return 0, warnKept("until reconcile finds no changed row")
	case errors.Is(err, journal.ErrUnknownCode):
		return 0, warnKept("while a row of it has an unknown tran_code")
	case postgres.Contended(err): // a backup can last for hours, and must not fail the night
		return 0, warnKept("until the next run, because a long query or a backup is reading it")
	case err != nil:
		return 0, fmt.Errorf("purge %s: %w", rows, err)
	}
	note := fmt.Sprintf("%d rows of %s became opening balances", removed, rows)
	return removed, batch.Note(ctx, tx, batchID, batch.Info, note)
}
