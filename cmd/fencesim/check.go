package main

import (
	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/scenarios"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [SCENARIO...]",
		Short: "Cover every history within the bounds",
		Long: `Cover every history within a scenario's bounds, and print the shortest order of events that breaks
each property. A SCENARIO is a file, a folder of .yaml and .yml files, or a name from "fencesim list".
With none, the bundled scenarios are checked; a gate given with --gate then meets two of its own.`,
		Example: `  fencesim check check-then-append
  fencesim check sound --set design.writes=buffered
  fencesim check --gate "python3 gate.py"
  fencesim check designs/ --format json --out results`,
		ValidArgsFunction: completeScenario,
	}
	var checker harness.Checker
	choiceFlag(cmd, &checker.Engine, "engine", "how to search", harness.Engines...)
	cmd.Flags().BoolVar(&checker.Count, "count", false, "count the histories even past a million states")
	cmd.Flags().BoolVar(&checker.NoExplain, "no-explain", false, "leave out the race, the fewest faults and the fixes of each counterexample")
	assignments, limits, output := setFlag(cmd), limitFlags(cmd), outputFlags(cmd)
	shard, gate := shardFlag(cmd), gateFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		all, err := scenarios.Load(sources, *assignments)
		if output.brief = len(sources) == 0 && !gate.given(); output.brief {
			all, err = scenarios.AllBundled(*assignments)
		} else if len(sources) == 0 {
			all, err = scenarios.ForGates(*assignments)
		}
		if err != nil {
			return err
		}
		ctx, cancel, maxMemory := limits.apply(cmd.Context())
		defer cancel()
		stopGate, err := gate.apply(ctx, all)
		if err != nil {
			return err
		}
		defer stopGate()
		update, stop := showProgress()
		checker.MaxMemory, checker.Progress = maxMemory, update
		report, err := shard.get().CheckAll(ctx, checker, all)
		if stop(); err != nil {
			return err
		}
		return shard.emit(output, report)
	}
	return cmd
}

func completeScenario(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return scenarios.BundledNames(), cobra.ShellCompDirectiveDefault
}
