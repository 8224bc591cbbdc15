package cli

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
	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/reports"
)

func (p Program) simulate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate [SCENARIO...]",
		Short: "Draw random histories on a virtual clock: how often, and at what cost",
		Long: `Draw random histories on a virtual clock and judge each one. Half are true to the scenario's timing,
and give the estimates. The other half hunt for rare orders. A clean run proves nothing: "check" does.
With no SCENARIO, the default one is simulated.`,
		ValidArgsFunction: p.completeScenario,
	}
	s := p.simulationFlags(cmd)
	histories := cmd.Flags().Bool("histories", false, "print every history as a log for audit, in place of the result")
	cmd.MarkFlagsMutuallyExclusive("histories", "format")

	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		if !*histories {
			return s.run(cmd, harness.Simulating, sources, s.simulateAll)
		}
		return s.run(cmd, harness.Recording, sources, s.record)
	}
	return cmd
}

func (s *simulation) simulateAll(ctx context.Context, all []harness.Scenario) (reports.Report, error) {
	return s.SimulateAll(ctx, all)
}

// record prints every history in place of the result.
func (s *simulation) record(ctx context.Context, all []harness.Scenario) (reports.Report, error) {
	if len(all) > 1 {
		return reports.Report{}, errors.New("--histories takes one scenario")
	}
	log := bufio.NewWriterSize(os.Stdout, 1<<16)
	s.Histories = log
	s.output.Silent = true
	fmt.Fprintln(os.Stderr, "seed", s.Seed)
	report, err := s.SimulateAll(ctx, all)
	return report, cmp.Or(err, log.Flush())
}

// simulation is the flags that simulate and compare share.
type simulation struct {
	harness.Simulator
	subject *subject
	output  *console.Output
	shard   *sharding
}

func (p Program) simulationFlags(cmd *cobra.Command) *simulation {
	s := &simulation{harness.Simulator{Seed: 1}, p.subjectFlags(cmd), console.OutputFlags(cmd), shardFlag(cmd)}
	flags := cmd.Flags()
	flags.Func("runs", "draw this `number` of histories, such as 5000 or 1e9 (default 100000, and fewer for large bounds or your own code)", func(text string) (err error) {
		s.Runs, err = parseCount(text, harness.MaxRuns)
		return err
	})
	flags.Func("seed", "the whole `number` that decides every history (default 1)", func(text string) (err error) {
		s.Seed, err = strconv.ParseUint(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return fmt.Errorf("expected a whole number from 0 to %d", uint64(math.MaxUint64))
		}
		return nil
	})
	flags.Func("workers", "draw on this `number` of threads, which never changes the result (default: every core, or 1 with your own code)", func(text string) error {
		workers, err := parseCount(text, harness.MaxWorkers)
		s.Workers = int(workers)
		return err
	})
	console.ChoiceFlag(cmd, &s.Draw, "draw", "true to the timing, hunting for rare orders, or half of each", harness.Draws...)
	return s
}

// run loads the scenarios, does the work within the limits, and emits its report.
func (s *simulation) run(cmd *cobra.Command, use harness.Use, sources []string, work func(context.Context, []harness.Scenario) (reports.Report, error)) error {
	session := s.subject.begin(cmd, harness.Simulating)
	defer session.end()
	all, err := session.protocol.Load(use, sources, s.subject.assignments)
	if err != nil {
		return err
	}
	update, stop := console.ShowProgress()
	s.Progress = update
	s.Shard = s.shard.get()
	s.MaxMemory = session.maxMemory
	report, err := work(session.ctx, all)
	stop()
	if err != nil {
		return err
	}
	return s.shard.emit(s.output, session.withUnchecked(report, sources))
}

func parseCount(text string, most int64) (int64, error) {
	n, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 64)
	if err != nil || n != math.Trunc(n) || n < 1 || n > float64(most) {
		return 0, fmt.Errorf("expected a whole number from 1 to %d", most)
	}
	return int64(n), nil
}
