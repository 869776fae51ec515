package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"backroom/internal/server"
)

type object = map[string]any

func statusCommand(s *site) *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use: "status [BATCH_ID]", Short: "Show staging health and the latest batches, or one batch's threads", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return s.withAPI(cmd.Context(), &r, server.DefaultSettings(), func(a *api) error {
				if len(args) == 0 {
					return a.printStatus(cmd)
				}
				var b record
				if err := a.Call(cmd.Context(), http.MethodGet, "batches/"+url.PathEscape(args[0]), nil, &b); err != nil {
					return err
				}
				return a.printBatch(cmd, b)
			})
		},
	}
	r.add(cmd)
	return cmd
}

func (a *api) printStatus(cmd *cobra.Command) error {
	const latest, mostThreads = 10, 200
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	health, err := a.List(ctx, "staging_health/", nil, mostThreads, nil)
	if err != nil {
		return err
	}
	newestFirst := object{"batch_id": "DESC"}
	batches, err := a.List(ctx, "batches/", object{"$orderby": newestFirst}, latest, nil)
	if err != nil {
		return err
	}
	threads, err := a.List(ctx, "restart_control/", object{"status": object{"$ne": "C"}, "$orderby": newestFirst}, mostThreads, nil)
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return printJSON(cmd, object{"staging_health": health, "batches": batches, "restart_control": threads, "schedule": "off"})
	}
	if err := printRecords(out, health, "", "staging_table", "waiting", "rejected", "oldest_age_seconds", "trend", "verdict"); err != nil {
		return err
	}
	cmd.Println()
	err = printRecords(out, batches, "No batch has run yet.",
		"batch_id", "program", "status", "rows_promoted", "rows_rejected", "requested_by", "start_datetime", "end_datetime")
	if err == nil && len(threads) > 0 {
		cmd.Println("\nThreads that have not completed:")
		err = printThreads(cmd, threads)
	}
	cmd.Println("\nThe night's schedule is off: programs run by backroom run, POST batches/ or serve --trickle.")
	return err
}

func printThreads(cmd *cobra.Command, threads []record) error {
	return printRecords(cmd.OutOrStdout(), threads, "It has no threads yet.",
		"batch_id", "program_name", "thread_no", "status", "rows_promoted", "rows_rejected", "duration_min", "restart_bookmark", "error")
}

// printBatch shows a batch and its rows of restart_control.
func (a *api) printBatch(cmd *cobra.Command, b record) error {
	const mostThreads = 64
	threads, err := a.List(cmd.Context(), "restart_control/", object{"batch_id": b["batch_id"]}, mostThreads, nil)
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		whole := object{"restart_control": threads}
		for name, value := range b {
			whole[name] = value
		}
		delete(whole, "links")
		return printJSON(cmd, whole)
	}
	cmd.Printf("%s.\n\n", headline(b))
	if failure := b.Text("error"); failure != "" && !strings.HasPrefix(failure, "thread ") {
		cmd.Printf("%s\n\n", printable(failure, ""))
	}
	return printThreads(cmd, threads)
}

// rejectionReport is what backroom rejections was asked for.
type rejectionReport struct {
	table, code, since string
	rows               bool
	limit              int
}

func rejectionsCommand(s *site) *cobra.Command {
	var r remote
	var asked rejectionReport
	cmd := &cobra.Command{
		Use: "rejections", Short: "Show what was rejected and why", Args: cobra.NoArgs,
		Example: "  backroom rejections --since 24h\n  backroom rejections --rows --code ITEM_NOT_FOUND",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return s.withAPI(cmd.Context(), &r, server.DefaultSettings(), func(a *api) error { return a.printRejections(cmd, asked) })
		},
	}
	r.add(cmd)
	cmd.Flags().BoolVar(&asked.rows, "rows", false, "list the rows, not the counts")
	cmd.Flags().StringVar(&asked.table, "table", "", "only this staging table")
	cmd.Flags().StringVar(&asked.code, "code", "", "only this error code")
	cmd.Flags().StringVar(&asked.since, "since", "", "only rows staged since a date or time, or within a period such as 24h")
	cmd.Flags().IntVar(&asked.limit, "limit", 100, "most lines to show")
	return cmd
}

func (a *api) printRejections(cmd *cobra.Command, asked rejectionReport) error {
	q, others := object{}, url.Values{}
	if asked.table != "" {
		// A mistyped table must not pass for one with no rejections.
		if err := a.Call(cmd.Context(), http.MethodGet, "metadata-catalog/"+url.PathEscape(asked.table), nil, new(record)); err != nil {
			return fmt.Errorf("--table %q is not a staging table that you can read: %w", asked.table, err)
		}
		q["staging_table"] = strings.ToLower(asked.table)
	}
	if asked.code != "" {
		q["error_code"] = strings.ToUpper(asked.code)
	}
	if asked.since != "" {
		others.Set("since", asked.since)
	}
	collection, columns := "rejections/summary", []string{"staging_table", "error_code", "rejected_count", "sample_store", "sample_item", "error_msg"}
	if asked.rows {
		collection, columns = "rejections/", []string{"staging_table", "row_id", "load_id", "error_code", "error_detail"}
	}
	records, err := a.List(cmd.Context(), collection, q, asked.limit, others)
	if err != nil {
		return err
	}
	if len(records) == asked.limit {
		defer cmd.PrintErrf("There may be more than these %d; raise --limit to see them.\n", asked.limit)
	}
	if wantsJSON(cmd) {
		return printJSON(cmd, object{"items": records})
	}
	return printRecords(cmd.OutOrStdout(), records, "No rejections.", columns...)
}
