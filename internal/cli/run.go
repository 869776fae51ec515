package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"backroom/internal/batch"
	"backroom/internal/problem"
	"backroom/internal/server"
)

// batchCommand makes a command that starts a batch, waits for it and prints it.
func batchCommand(s *site, cmd *cobra.Command, start func(ctx context.Context, a *api, arg string) (record, error)) *cobra.Command {
	var r remote
	settings := server.DefaultSettings()
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return s.withAPI(cmd.Context(), &r, settings, func(a *api) error {
			started, err := start(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			ended, err := a.await(cmd.Context(), started)
			if err != nil {
				return err
			}
			if err := a.printBatch(cmd, ended); err != nil {
				return err
			}
			if id := ended.Text("batch_id"); ended.Text("status") != string(batch.Completed) {
				return fmt.Errorf("batch %s %s; remove the cause, then: backroom restart %[1]s", id, ended.Text("status"))
			}
			return nil
		})
	}
	r.add(cmd)
	workerFlags(cmd.Flags(), &settings.Batch)
	return cmd
}

func runCommand(s *site) *cobra.Command {
	cmd := &cobra.Command{
		Use: "run PROGRAM", Short: "Run a batch program and wait for it", Example: "  backroom run saposupld --threads 8",
		Long: "Run a batch program and wait for it. It needs no server.\n\nIt exits 0 when the batch completes, even if rows were rejected, and 1 otherwise.",
	}
	threads := cmd.Flags().Int("threads", 0, "threads, from 1 to 64 (default: one a core, from 2 to 8)")
	full := cmd.Flags().Bool("full", false, "for reconcile and the extracts: start from nothing, not from where the last run ended")
	date := cmd.Flags().String("business-date", "", "for vdate_job: the date to set, as YYYY-MM-DD")
	fromEnvironment(cmd.Flags(), "threads")
	return batchCommand(s, cmd, func(ctx context.Context, a *api, program string) (record, error) {
		trigger := batch.Trigger{Program: program, Full: *full, BusinessDate: *date}
		if *threads != 0 || cmd.Flags().Changed("threads") {
			trigger.Threads = threads
		}
		return a.trigger(ctx, trigger)
	})
}

func (a *api) trigger(ctx context.Context, trigger batch.Trigger) (started record, err error) {
	body, err := json.Marshal(trigger)
	if err != nil {
		return nil, err
	}
	err = a.Call(ctx, http.MethodPost, "batches/", body, &started)
	return started, err
}

func restartCommand(s *site) *cobra.Command {
	cmd := &cobra.Command{Use: "restart BATCH_ID", Short: "Resume a failed, cancelled or interrupted batch and wait for it"}
	return batchCommand(s, cmd, func(ctx context.Context, a *api, id string) (started record, err error) {
		path := "batches/" + url.PathEscape(id)
		// A batch whose process died is still running, and needs only someone to work on it.
		if err := a.Call(ctx, http.MethodGet, path, nil, &started); err != nil || !batch.Status(started.Text("status")).Final() {
			return started, err
		}
		err = a.Call(ctx, http.MethodPost, path+"/restart", nil, &started)
		return started, err
	})
}

func cancelCommand(s *site) *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use: "cancel BATCH_ID", Short: "Stop a batch; what it has committed stays", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return s.withAPI(cmd.Context(), &r, server.DefaultSettings(), func(a *api) error {
				var cancelled record
				if err := a.Call(cmd.Context(), http.MethodPost, "batches/"+url.PathEscape(args[0])+"/cancel", nil, &cancelled); err != nil {
					return err
				}
				return a.printBatch(cmd, cancelled)
			})
		},
	}
	r.add(cmd)
	return cmd
}

// await returns the batch once it has ended. With no --url, this process works on it too.
func (a *api) await(ctx context.Context, b record) (record, error) {
	id := b.Text("batch_id")
	if a.local != nil {
		number, _ := strconv.ParseInt(id, 10, 64) // from Backroom's own reply
		defer a.workOn(ctx, batch.Scope{Program: b.Text("program"), UpTo: number})()
	}
	if isTerminal(os.Stderr) {
		defer fmt.Fprint(os.Stderr, "\r\033[K")
	}
	// A batch outlives a restart of its server or its database, so the wait does too.
	const outageLimit = 2 * time.Minute
	began, lastSeen := time.Now(), time.Now()
	for !batch.Status(b.Text("status")).Final() {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("interrupted; batch %s is not cancelled, and a server or backroom restart %[1]s carries it on", id)
		case <-time.After(min(5*time.Millisecond+time.Since(began)/20, 500*time.Millisecond)):
		}
		var latest record
		err := a.Call(ctx, http.MethodGet, "batches/"+id, nil, &latest)
		if refusal, ok := errors.AsType[*problem.Problem](err); ok && refusal.Kind != problem.Unavailable || err != nil && time.Since(lastSeen) > outageLimit {
			return nil, fmt.Errorf("lost sight of batch %s, which may still be running: %w", id, err)
		} else if err == nil {
			b, lastSeen = latest, time.Now()
		}
		if isTerminal(os.Stderr) {
			fmt.Fprintf(os.Stderr, "\r\033[K%s (%s)", headline(b), time.Since(began).Round(time.Second))
		}
	}
	return b, nil
}

// workOn runs the engine until the returned function is called, which then tidies up as a server would.
func (a *api) workOn(ctx context.Context, scope batch.Scope) (stop func()) {
	working, cancel := context.WithCancel(ctx)
	var engine sync.WaitGroup
	engine.Go(func() { a.local.Engine.Run(working, scope) })
	return func() {
		cancel()
		engine.Wait()
		_ = a.local.Keeper.Sweep(ctx) // only the next run's speed depends on it
	}
}

func headline(b record) string {
	return fmt.Sprintf("Batch %s of %s %s: %s promoted, %s rejected",
		b.Text("batch_id"), b.Text("program"), b.Text("status"), b.Text("rows_promoted"), b.Text("rows_rejected"))
}
