package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/reports"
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
	s := simulationFlags(cmd)
	histories := cmd.Flags().Bool("histories", false, "print every history as a log for audit, in place of the result")
	cmd.MarkFlagsMutuallyExclusive("histories", "format")

	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		all, err := scenarios.Load(sources, *s.assignments)
		if len(sources) == 0 && s.gate.given() && !*histories {
			all, err = scenarios.ForGates(*s.assignments)
		} else if len(sources) == 0 {
			all, err = defaultScenario(*s.assignments)
		}
		if err != nil {
			return err
		}
		log := bufio.NewWriterSize(os.Stdout, 1<<16)
		if *histories {
			if len(all) > 1 {
				return errors.New("--histories takes one scenario")
			}
			s.Histories, s.output.silent = log, true
			fmt.Fprintln(os.Stderr, "seed", s.Seed)
		}
		return s.run(cmd.Context(), all, func(ctx context.Context) (reports.Report, error) {
			report, err := s.SimulateAll(ctx, all)
			return report, cmp.Or(err, log.Flush())
		})
	}
	return cmd
}

func defaultScenario(assignments []string) ([]scenarios.Scenario, error) {
	scenario, err := scenarios.Default().With(assignments...)
	return []scenarios.Scenario{scenario}, err
}

// simulation is the flags that simulate and compare share.
type simulation struct {
	harness.Simulator
	assignments *[]string
	limits      *limits
	output      *output
	shard       *sharding
	gate        *gateOption
}

func simulationFlags(cmd *cobra.Command) *simulation {
	s := &simulation{harness.Simulator{Seed: 1}, setFlag(cmd), limitFlags(cmd), outputFlags(cmd), shardFlag(cmd), gateFlag(cmd)}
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
	flags.Func("workers", "draw on this `number` of threads, which never changes the result (default: every core, or 1 with --gate)", func(text string) error {
		workers, err := parseCount(text, harness.MaxWorkers)
		s.Workers = int(workers)
		return err
	})
	choiceFlag(cmd, &s.Draw, "draw", "true to the timing, hunting for rare orders, or half of each", harness.Draws...)
	return s
}

// run puts the gate in the scenarios, does the work within the limits, and emits its report.
func (s *simulation) run(ctx context.Context, all []scenarios.Scenario, work func(context.Context) (reports.Report, error)) error {
	// The gate outlasts a timeout, to shrink what was found by then.
	stopGate, err := s.gate.apply(context.WithoutCancel(ctx), all)
	if err != nil {
		return err
	}
	defer stopGate()
	ctx, cancel, maxMemory := s.limits.apply(ctx)
	defer cancel()
	update, stop := showProgress()
	s.Shard, s.MaxMemory, s.Progress = s.shard.get(), maxMemory, update
	report, err := work(ctx)
	if stop(); err != nil {
		return err
	}
	return s.shard.emit(s.output, report)
}

func parseCount(text string, most int64) (int64, error) {
	n, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	if err != nil || n != math.Trunc(n) || n < 1 || n > float64(most) {
		return 0, fmt.Errorf("expected a whole number from 1 to %d", most)
	}
	return int64(n), nil
}
