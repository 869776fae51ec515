package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"backroom/internal/apiclient"
	"backroom/internal/auth"
	"backroom/internal/batch"
	"backroom/internal/httpapi"
	"backroom/internal/postgres/localdb"
	"backroom/internal/retail"
	"backroom/internal/server"
	"backroom/internal/stage"
	"backroom/internal/workload"
)

func demoCommand() *cobra.Command {
	settings := server.DefaultSettings()
	var exit bool
	cmd := &cobra.Command{
		Use: "demo", Short: "Run a made-up retailer's day on a throwaway database, then keep serving", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := server.Listen(settings)
			if err != nil && !cmd.Flags().Changed("listen") { // a real server may have the usual port
				settings.Listen = "127.0.0.1:0"
				listener, err = server.Listen(settings)
			}
			if err != nil {
				return err
			}
			defer func() { _ = listener.Close() }()
			cmd.Println("Starting a throwaway PostgreSQL and a Backroom server.")
			db, err := localdb.Throwaway(cmd.Context())
			if err != nil {
				return err
			}
			defer func() { _ = db.Close() }() // its data is of no value
			b, err := server.Open(cmd.Context(), db.URL(), settings, true, quietLog())
			if err != nil {
				return err
			}
			defer b.Close()
			a := &api{Client: apiclient.Client{
				Base: "http://" + listener.Addr().String() + settings.HTTP.Prefix() + "/", Transport: http.DefaultTransport,
				ID: auth.AdminID, Secret: cmp.Or(os.Getenv(adminSecretVariable), rand.Text()),
			}}
			if err := b.Clients.EnsureAdmin(cmd.Context(), a.Secret, nil); err != nil {
				return err
			}

			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			var serving errgroup.Group
			serving.Go(func() error { return b.Serve(ctx, listener) })
			if err = playDay(cmd, a); err != nil || exit {
				stop()
			} else {
				printInvitation(cmd, a)
			}
			return errors.Join(err, serving.Wait())
		},
	}
	cmd.Flags().BoolVar(&exit, "exit", false, "stop after the reports")
	cmd.Flags().StringVar(&settings.Listen, "listen", settings.Listen, "address to serve on")
	return cmd
}

func playDay(cmd *cobra.Command, a *api) error {
	const stores, items, lines = 20, 2000, 200_000
	retailer := workload.NewRetailer(1, stores, items)
	day := workload.TypicalDay(lines)
	day.Date, day.Numbered = time.Now().UTC(), true

	var last record
	for _, step := range []struct {
		table, program string
		bodies         iter.Seq[[]byte]
	}{
		{retail.Stores.Table, retail.Stores.Program, workload.JSONArrays(retailer.Stores(), 5000)},
		{retail.Items.Table, retail.Items.Program, workload.JSONArrays(retailer.Items(), 5000)},
		{retail.ItemLocs.Table, retail.ItemLocs.Program, workload.JSONArrays(retailer.ItemLocs(), 5000)},
		{retail.Sales.Table, retail.Sales.Program, workload.JSONArrays(retailer.Sales(day), 1000)},
	} {
		began, staged := time.Now(), int64(0)
		for body := range step.bodies {
			var receipt stage.Receipt
			if err := a.Call(cmd.Context(), http.MethodPost, step.table+"/", body, &receipt); err != nil {
				return err
			}
			staged += receipt.RowsStaged
		}
		posted := time.Now()
		started, err := a.trigger(cmd.Context(), batch.Trigger{Program: step.program, Threads: new(4)})
		if err != nil {
			return err
		}
		if last, err = a.await(cmd.Context(), started); err != nil {
			return err
		}
		if last.Text("status") != string(batch.Completed) {
			return fmt.Errorf("%s: %s", headline(last), last.Text("error"))
		}
		cmd.Printf("Posted %6d rows to %-12s in %4d ms; %-15s took %4d ms.\n",
			staged, step.table, posted.Sub(began).Milliseconds(), step.program, time.Since(posted).Milliseconds())
	}

	cmd.Println("\n== Rejections (rejections/summary)")
	if err := a.printRejections(cmd, rejectionReport{limit: 100}); err != nil {
		return err
	}
	cmd.Println("\n== Threads (restart_control)")
	return a.printBatch(cmd, last)
}

func printInvitation(cmd *cobra.Command, a *api) {
	secret := a.Secret
	if os.Getenv(adminSecretVariable) != "" {
		secret = `"$` + adminSecretVariable + `"` // the user's own secret is not ours to print
	}
	cmd.Printf(`
Still serving; Ctrl-C stops it and removes its data. In another terminal, try:

  export B=%[1]s AUTH=%[2]s:%[3]s
  curl -u "$AUTH" "$B/rejections/?limit=3"
  curl -u "$AUTH" "$B/staging_health/"

The API is described at %[4]s/docs
`, strings.TrimSuffix(a.Base, "/"), a.ID, secret, strings.TrimSuffix(a.Base, httpapi.DefaultSettings.Prefix()+"/"))
}
