package report

import (
	"cmp"
	"fmt"
	"strings"

	"backroom/internal/auth"
	"backroom/internal/decode"
	"backroom/internal/feed"
	"backroom/internal/report/filter"
)

// loads counts each load's rows where they are now, in one snapshot. A row can
// leave staging only by promotion or into the archive, so the rest were promoted.
func loads(feeds feed.Set) *Collection {
	rowsIn := func(partition func(*feed.Feed) string) string {
		parts := make([]string, len(feeds))
		for i, f := range feeds {
			parts[i] = fmt.Sprintf("SELECT FROM %s WHERE l.staging_table = '%s' AND load_id = l.load_id", partition(f), f.Table)
		}
		return strings.Join(parts, " UNION ALL ")
	}
	// As left joins, the counts that a statement does not use are not made.
	sql := fmt.Sprintf(`(
		SELECT l.*, rows_waiting, rows_rejected, rows_discarded, rows_received - rows_waiting - rows_rejected - rows_discarded AS rows_promoted
		  FROM rms.load l
		  LEFT JOIN LATERAL (SELECT count(*) AS rows_waiting FROM (%s) n) w ON true
		  LEFT JOIN LATERAL (SELECT count(*) AS rows_rejected FROM (%s UNION ALL SELECT FROM rms.unreadable_row WHERE load_id = l.load_id) n) r ON true
		  LEFT JOIN LATERAL (SELECT count(*) AS rows_discarded FROM rms.archived_row WHERE load_id = l.load_id AND reason <> 'overwritten') d ON true`,
		rowsIn((*feed.Feed).Waiting), rowsIn((*feed.Feed).Rejected))
	var waiting []string
	for _, f := range feeds {
		waiting = append(waiting, f.Waiting())
	}
	return &Collection{
		Name: "loads", Description: "Each load, and where its rows are now", Key: []string{"load_id"}, brin: waiting, costly: true,
		Columns: []feed.Column{
			always(number("load_id")), always(text("staging_table")), always(about(text("client_id"), "The sender.")), text("idempotency_key"),
			always(about(number("rows_received"), "Always waiting + promoted + rejected + discarded.")),
			always(number("rows_waiting")), always(number("rows_promoted")),
			always(about(number("rows_rejected"), "Unreadable rows included.")), always(number("rows_discarded")),
			always(moment("create_datetime")),
		},
		mayFeederRead: anyFeeder,
		from: func(s *scope) string {
			if s.client.Role == auth.Feeder {
				return sql + " WHERE l.client_id = " + s.args.Bind(s.client.ID) + ")"
			}
			return sql + ")"
		},
	}
}

// rejectedRows is every rejected row of every feed, and the unreadable ones.
func rejectedRows(feeds feed.Set) string {
	var parts []string
	for _, f := range feeds {
		parts = append(parts, fmt.Sprintf(`
			SELECT '%s' COLLATE "C" AS staging_table, %s AS row_id, load_id, error_code, error_msg, error_detail,
			       %s::bigint AS store, %s::text COLLATE "C" AS item, NULL AS as_sent, create_datetime FROM %s`,
			f.Table, f.ID, cmp.Or(f.Location, "NULL"), cmp.Or(f.Item, "NULL"), f.Rejected()))
	}
	parts = append(parts, `
		SELECT staging_table, row_id, load_id, error_code,
		       CASE error_code WHEN '`+decode.Unreadable+`' THEN 'The row or message does not fit its staging table'
		            ELSE 'The message is held behind an earlier one for its object' END,
		       error_detail, store, item, as_sent, create_datetime FROM rms.unreadable_row`)
	return "(" + strings.Join(parts, " UNION ALL ") + ")"
}

func (s *scope) rejections(all string) string {
	sql := fmt.Sprintf("(SELECT * FROM %s r WHERE %s", all, Owned(s.client, "r", s.args))
	if s.since != "" {
		sql += " AND create_datetime >= " + s.since
	}
	return sql + ")"
}

func rejections(feeds feed.Set) *Collection {
	all := rejectedRows(feeds)
	return &Collection{
		Name: "rejections", Description: "Each rejected row of every feed", Key: []string{"row_id", "staging_table"},
		Columns: []feed.Column{
			always(text("staging_table")), always(number("row_id")), number("load_id"),
			text("error_code"), about(text("error_msg"), "Fixed for each rule."), about(text("error_detail"), "The values that broke it."),
			number("store"), text("item"), about(text("as_sent"), "The sender's own text, for an UNREADABLE row."),
			about(moment("create_datetime"), "When the row was staged."),
		},
		TakesSince: true, mayFeederRead: anyFeeder,
		from: func(s *scope) string { return s.rejections(all) },
	}
}

func rejectionSummary(feeds feed.Set) *Collection {
	all := rejectedRows(feeds)
	count := always(number("rejected_count"))
	return &Collection{
		Name: "rejections/summary", Description: "Rejections by reason, largest first", Key: []string{"staging_table", "error_code"},
		Columns: []feed.Column{
			always(text("staging_table")), text("error_code"), text("error_msg"), count, number("sample_store"), text("sample_item"),
		},
		order: []filter.Order{{Column: count, Descending: true}}, TakesSince: true, mayFeederRead: anyFeeder,
		from: func(s *scope) string {
			if s.client.Role == auth.Feeder || s.since != "" {
				return `(SELECT staging_table, error_code, min(error_msg) AS error_msg, count(*) AS rejected_count,
				                min(store) AS sample_store, min(item) AS sample_item
				           FROM ` + s.rejections(all) + ` r GROUP BY 1, 2)`
			}
			// The whole picture comes from the tally, however many rows are behind it.
			return `(
				SELECT t.staging_table, nullif(t.error_code, '') AS error_code, r.error_msg, t.rejected_count,
				       r.store AS sample_store, r.item AS sample_item
				  FROM (SELECT staging_table, error_code, sum(added - removed)::bigint AS rejected_count
				          FROM backroom.tally WHERE error_code IS NOT NULL GROUP BY 1, 2 HAVING sum(added - removed) > 0) t
				  LEFT JOIN LATERAL (SELECT * FROM ` + all + ` r
				                      WHERE r.staging_table = t.staging_table AND r.error_code = t.error_code LIMIT 1) r ON true)`
		},
	}
}

func stagingHealth(feeds feed.Set) *Collection {
	return &Collection{
		Name: "staging_health", Description: "What waits and what was rejected, for each staging table", Key: []string{"staging_table"},
		Columns: []feed.Column{
			always(text("staging_table")), always(number("waiting")), always(about(number("rejected"), "Unreadable rows included.")),
			about(moment("oldest_datetime"), "When the oldest waiting row was staged."), number("oldest_age_seconds"),
			always(about(text("trend"), "rising, falling or steady: the waiting rows against 15 minutes ago.")),
			always(about(text("verdict"), "stuck if a row has waited over a day; else has_rejections; else ok.")),
		},
		from: func(s *scope) string {
			return `(
				SELECT f.staging_table, waiting, rejected, oldest_datetime,
				       extract(epoch FROM now() - oldest_datetime)::bigint AS oldest_age_seconds,
				       CASE sign(waiting - coalesce(earlier, 0)) WHEN 1 THEN 'rising' WHEN -1 THEN 'falling' ELSE 'steady' END AS trend,
				       CASE WHEN oldest_datetime < now() - interval '1 day' THEN 'stuck'
				            WHEN rejected > 0 THEN 'has_rejections' ELSE 'ok' END AS verdict
				  FROM unnest(` + s.args.Bind(feeds.Tables()) + `::text[]) AS f (staging_table),
				       LATERAL (SELECT coalesce(sum(added - removed) FILTER (WHERE error_code IS NULL), 0)::bigint AS waiting,
				                       coalesce(sum(added - removed) FILTER (WHERE error_code IS NOT NULL), 0)::bigint AS rejected,
				                       min(oldest) FILTER (WHERE error_code IS NULL AND isfinite(oldest)) AS oldest
				                  FROM backroom.tally WHERE staging_table = f.staging_table) t,
				       LATERAL (SELECT CASE WHEN waiting > 0 THEN oldest END AS oldest_datetime,
				                       (SELECT h.waiting FROM backroom.staging_history h
				                         WHERE h.staging_table = f.staging_table AND sample_datetime <= now() - interval '15 minutes'
				                         ORDER BY sample_datetime DESC LIMIT 1) AS earlier) h)`
		},
	}
}

func archivedRows() *Collection {
	return &Collection{
		Name: "archived_rows", Description: "Staging rows that were deleted, superseded or overwritten", Key: []string{"archive_id"},
		Columns: []feed.Column{
			always(number("archive_id")), always(text("staging_table")), always(number("row_id")), number("load_id"),
			always(about(text("reason"), "deleted, superseded or overwritten.")), always(text("archived_by")), always(moment("archive_datetime")),
			{Name: "row_data", Type: feed.JSON, Required: true, Doc: "The row as it was."},
		},
		from: func(*scope) string { return "rms.archived_row" },
	}
}
