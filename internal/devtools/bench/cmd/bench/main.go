// Command bench measures a Backroom binary against hand-written SQL. It prints
// progress to standard error and a Markdown table to standard output.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"backroom/internal/devtools/bench"
)

func main() {
	var config bench.Config
	flag.StringVar(&config.Binary, "backroom", "bin/backroom", "the `binary` to measure")
	flag.StringVar(&config.Earlier, "earlier", "", "another `binary`, such as the last release, to measure beside it")
	flag.StringVar(&config.Python, "python", "python3", "the `interpreter` that has python-calamine, for workbook")
	flag.Uint64Var(&config.Seed, "seed", 1, "seed of the workload")
	flag.IntVar(&config.Lines, "lines", bench.FullSize, "sales lines in a day; every case scales from it")
	flag.IntVar(&config.Rounds, "rounds", 0, "rounds to take medians of (default: each case's own)")
	const only = "comma-separated `cases` to run, patterns such as 'delay-*', or sets (default: quick)"
	flag.Func("only", only, func(names string) error {
		config.Only = append(config.Only, strings.Split(names, ",")...)
		return nil
	})
	flag.BoolFunc("all", "run every case, which takes several times as long", func(string) error {
		config.Only = append(config.Only, "all")
		return nil
	})
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: bench [flags]\n\n",
			"A wrong total fails the run. A missed target does not.\n\nFlags:\n")
		flag.PrintDefaults()
		fmt.Fprint(os.Stderr, "\nCases, with the smallest set that each is in, and its rounds:\n")
		fmt.Fprint(os.Stderr, bench.DescribeCases())
	}
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}

	// Every signal that would end the process goes through clean-up instead.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE)
	err := bench.Run(ctx, config, os.Stdout, os.Stderr)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
