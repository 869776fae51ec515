package extract

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"backroom/internal/platform/postgres"
)

// mostPatched is how many lines a patch may have. They are held in memory, and stored again by each extract.
const mostPatched = 5 * blockRows

// patch writes the whole file from the rows that were written since the base, and reports whether it could.
// It cannot if they are many, or if a row has been deleted, which the base's copy would go on showing.
func (p *program) patch(ctx context.Context, tx pgx.Tx, extractID int64, begun beginning) (bool, error) {
	b, err := p.readBase(*begun.BaseID, begun.Patch)
	if err != nil {
		return false, err
	}
	room := mostPatched - len(b.patch)
	written, tableRows, err := p.writtenSince(ctx, tx, *begun.SeenBefore, room+1)
	if err != nil || len(written) > room {
		return false, err
	}
	if err := p.compareWithBase(ctx, tx, written, b); err != nil {
		return false, err
	}
	expected := *begun.TableRows
	for _, r := range written {
		if r.seen == absent {
			expected++
		}
	}
	if tableRows != expected {
		return false, nil
	}

	statements := &pgx.Batch{}
	queueChanges(statements, extractID, 1, written)
	patch := slices.Concat(written, b.patch)
	patch = slices.DeleteFunc(patch, func(r row) bool { return r.seen == same })
	slices.SortStableFunc(patch, compareKeys) // so that the newer of two lines stays
	lines, _ := changedLines(slices.CompactFunc(patch, func(a, b row) bool { return compareKeys(a, b) == 0 }))
	statements.Queue(`UPDATE backroom.extract SET table_rows = $2, patch = $3 WHERE extract_id = $1`,
		extractID, tableRows, pack(lines))
	return true, tx.SendBatch(ctx, statements).Close()
}

// writtenSince returns up to limit rows that a transaction or a later one wrote, and how many the table has.
func (p *program) writtenSince(
	ctx context.Context, tx pgx.Tx, transaction string, limit int,
) (rows []row, tableRows int64, err error) {
	sql := fmt.Sprintf(`
		SELECT written.*, table_rows FROM (SELECT count(*) AS table_rows FROM %[1]s) counted
		  LEFT JOIN (SELECT %[2]s FROM %[1]s WHERE %[5]s LIMIT %[4]d) written ON true
		 ORDER BY %[3]s`, p.table, p.header(), strings.Join(p.key, ", "), limit, postgres.WrittenFrom("$1::xid8"))
	var lines []byte
	result := tx.Conn().PgConn().ExecParams(ctx, sql, [][]byte{[]byte(transaction)}, nil, nil, nil)
	for result.NextRow() {
		values := result.Values()
		last := len(values) - 1
		tableRows, _ = strconv.ParseInt(string(values[last]), 10, 64) // PostgreSQL wrote it
		if values[0] != nil {
			lines = appendLine(lines, values[:last])
		}
	}
	if _, err := result.Close(); err != nil {
		return nil, 0, fmt.Errorf("find the rows written since the last extract: %w", err)
	}
	return p.appendRows(nil, lines), tableRows, nil
}
