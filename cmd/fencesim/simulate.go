package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/scenarios"
)

func simulateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate [SCENARIO...]",
		Short: "Draw random histories on a virtual clock: how often, and at what cost",
		Long: `Draw random histories on a virtual clock and judge each one. Half are true to the scenario's timing,
and give the estimates. The other half hunt for rare orders. A clean run proves nothing: "check" does.
With no SCENARIO, the default one is simulated.`,
		Example: `  fencesim simulate no-fence
  fencesim simulate check-then-append --set timing.seal=500ms --runs 1e7
  fencesim simulate sound --set bounds.attempts=10000 --set faults.duplicates=5000
  fencesim simulate no-fence --runs 1000 --histories | fencesim audit -`,
		ValidArgsFunction: completeScenario,
	}
	simulator := simulatorFlags(cmd)
	histories := cmd.Flags().Bool("histories", false, "print every history as a log for audit, in place of the result")
	assignments, limits, output := setFlag(cmd), limitFlags(cmd), outputFlags(cmd)
	shard, gate := shardFlag(cmd), gateFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("histories", "format")

	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		all, err := scenarios.Load(sources, *assignments)
		if len(sources) == 0 && gate.given() {
			all, err = scenarios.ForGates(*assignments)
		} else if len(sources) == 0 {
			all, err = defaultScenario(*assignments)
		}
		if err != nil {
			return err
		}
		log := bufio.NewWriterSize(os.Stdout, 1<<16)
		if output.silent = *histories; *histories && len(all) > 1 {
			return errors.New("--histories takes one scenario")
		} else if *histories {
			simulator.Histories = log
		}
		ctx, cancel, maxMemory := limits.apply(cmd.Context())
		defer cancel()
		// The gate outlasts a timeout, to shrink what was found by then.
		stopGate, err := gate.apply(context.WithoutCancel(ctx), all)
		if err != nil {
			return err
		}
		defer stopGate()
		update, stop := showProgress()
		simulator.Shard, simulator.MaxMemory, simulator.Progress = shard.get(), maxMemory, update
		report, err := simulator.SimulateAll(ctx, all)
		if stop(); err != nil {
			return err
		}
		if err := log.Flush(); err != nil {
			return err
		}
		if *histories {
			fmt.Fprintln(os.Stderr, "seed", simulator.Seed)
		}
		return shard.emit(output, report)
	}
	return cmd
}

func defaultScenario(assignments []string) ([]scenarios.Scenario, error) {
	scenario, err := scenarios.Default().With(assignments...)
	return []scenarios.Scenario{scenario}, err
}

func simulatorFlags(cmd *cobra.Command) *harness.Simulator {
	s := &harness.Simulator{Seed: 1}
	flags := cmd.Flags()
	flags.Func("runs", "draw this `number` of histories, such as 5000 or 1e9 (default 100000, and fewer for large bounds or --gate)", func(text string) (err error) {
		s.Runs, err = parseCount(text, harness.MaxRuns)
		return err
	})
	flags.Func("seed", "the whole `number` that decides every history (default 1)", func(text string) (err error) {
		if s.Seed, err = strconv.ParseUint(strings.TrimSpace(text), 10, 64); err != nil {
			return fmt.Errorf("expected a whole number from 0 to %d", uint64(math.MaxUint64))
		}
		return nil
	})
	flags.Func("workers", "draw on this `number` of threads, which never changes the result (default: every core)", func(text string) error {
		workers, err := parseCount(text, harness.MaxWorkers)
		s.Workers = int(workers)
		return err
	})
	choiceFlag(cmd, &s.Draw, "draw", "true to the timing, hunting for rare orders, or half of each", harness.Draws...)
	return s
}

func parseCount(text string, most int64) (int64, error) {
	n, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	if err != nil || n != math.Trunc(n) || n < 1 || n > float64(most) {
		return 0, fmt.Errorf("expected a whole number from 1 to %d", most)
	}
	return int64(n), nil
}
