package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/internal/outdir"
	"github.com/fencesim/fencesim/internal/retry/report"
	"github.com/fencesim/fencesim/model/retry"
	"github.com/fencesim/fencesim/reports"
)

func retryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry",
		Short: "Ship or kill retry code against a captured failure, on a frozen clock",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(retryReplayCommand(), retryExploreCommand(), retryImportCommand())
	return cmd
}

func retryReplayCommand() *cobra.Command {
	var flags retryFlags
	cmd := &cobra.Command{
		Use:   "replay TRACE (--policy NAME|FILE | --python FILE[:FUNCTION] | -- COMMAND...)",
		Short: "Judge a candidate against one captured failure",
		Long:  "Judge a candidate against one captured failure.\n\n" + retryCandidateHelp,
		Example: `  fencesim retry replay trace.json --policy careful
  fencesim retry replay trace.json --python patch.py:candidate_retry
  fencesim retry replay trace.json -- curl --retry 3 --max-time 2 -H 'Idempotency-Key: {key}' '{url}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			trace, candidate, err := flags.load(cmd, args)
			if err != nil {
				return err
			}
			defer flags.command.Close()
			verdict, err := retry.Replay(cmd.Context(), trace, candidate, flags.timeBox)
			if err != nil {
				return err
			}
			return flags.print(report.Replay{File: args[0], Trace: trace, Verdict: verdict}, verdict.Outcome)
		},
	}
	flags.add(cmd)
	return cmd
}

func retryExploreCommand() *cobra.Command {
	var flags retryFlags
	var search retry.Search
	var timeout time.Duration
	var out string
	cmd := &cobra.Command{
		Use:   "explore TRACE (--policy NAME|FILE | --python FILE[:FUNCTION] | -- COMMAND...)",
		Short: "Find the shortest sequence of failures that kills a candidate or charges twice",
		Long: "Try every sequence of partner failures up to the trace's max_attempts, and give the shortest\n" +
			"that kills the candidate or charges twice.\n\n" + retryCandidateHelp,
		Example: `  fencesim retry explore trace.json --policy my-policy.yaml
  fencesim retry explore trace.json --python patch.py --out found`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if search.Workers < 1 || search.Workers > 256 || timeout <= 0 {
				return errors.New("--workers must be from 1 to 256, and --timeout above zero")
			}
			trace, candidate, err := flags.load(cmd, args)
			if err != nil {
				return err
			}
			defer flags.command.Close()
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			search.TimeBox = flags.timeBox
			stopProgress := showRetryProgress(&search)
			found, err := retry.Explore(ctx, trace, candidate, search)
			stopProgress()
			if err != nil {
				return err
			}
			result := report.Exploration{File: args[0], Trace: trace, Exploration: found}
			if out != "" && found.Counterexample != nil {
				const name = "counterexample.json"
				result.Saved = filepath.Join(out, name)
				err = outdir.Write(out, name, func(w io.Writer) error { return reports.JSON(w, found.Counterexample) })
			}
			if err != nil {
				return err
			}
			return flags.print(result, found.Outcome)
		},
	}
	flags.add(cmd)
	cmd.Flags().IntVar(&search.Workers, "workers", 1, "runs at the same time, for a candidate that can run beside itself")
	cmd.Flags().DurationVar(&timeout, "timeout", 10*time.Minute, "real time for the whole search, after which it is inconclusive")
	console.OutFlag(cmd, &out, "write a killing sequence to `DIR`/counterexample.json")
	return cmd
}

// showRetryProgress keeps a terminal told of a long search until the returned function is called.
func showRetryProgress(search *retry.Search) (stop func()) {
	update, stop := console.ShowProgress()
	if update != nil {
		var runs atomic.Int64
		search.Progress = func(depth int) { update(fmt.Sprintf("run %d, a sequence of length %d", runs.Add(1), depth)) }
	}
	return stop
}
