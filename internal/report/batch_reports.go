package report

import "backroom/internal/feed"

func batches() *Collection {
	return &Collection{
		Name: "batches", Description: "Each run of a program", Key: []string{"batch_id"},
		Columns: []feed.Column{
			always(number("batch_id")), always(text("program")),
			always(about(text("status"), "queued, running, completed, failed, held, skipped or cancelled.")),
			always(number("threads")), always(number("rows_promoted")), always(number("rows_rejected")),
			always(text("requested_by")), always(number("restarts")), text("error"),
			always(moment("create_datetime")), moment("start_datetime"), moment("end_datetime"),
		},
		from: func(*scope) string { return "(SELECT *, program_name AS program FROM rms.batch_totals)" },
	}
}

func restartControl() *Collection {
	return &Collection{
		Name: "restart_control", Description: "Each thread of each batch", Key: []string{"batch_id", "thread_no"},
		Columns: []feed.Column{
			always(number("batch_id")), always(text("program_name")), always(number("thread_no")),
			always(about(text("status"), "N is not started, S started, C completed, F failed.")),
			moment("start_datetime"), moment("end_datetime"), {Name: "duration_min", Type: feed.Decimal(12, 4)},
			about(text("restart_bookmark"), "The last row of the last chunk that was committed."),
			about(text("share_from"), "The thread's share starts at this location or item; null is the lowest."),
			about(text("share_before"), "The share ends before this one; null is past the highest."),
			always(number("rows_promoted")), always(number("rows_rejected")),
			always(about(number("starts"), "Above 1 after a restart or a takeover.")), text("error"),
		},
		from: func(*scope) string { return "rms.restart_control" },
	}
}
