package cli

import (
	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/console"
)

func (p Program) check() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [SCENARIO...]",
		Short: "Cover every history within the bounds",
		Long: `Cover every history within a scenario's bounds, and print the shortest order of events that breaks
each property. A SCENARIO is a file of settings, or a folder of .yaml and .yml files. With none, the
default settings are checked.`,
		ValidArgsFunction: p.completeScenario,
	}
	var checker harness.Checker
	console.ChoiceFlag(cmd, &checker.Engine, "engine", "how to search", harness.Engines...)
	cmd.Flags().BoolVar(&checker.Count, "count", false, "count the histories even past a million states")
	cmd.Flags().BoolVar(&checker.NoExplain, "no-explain", false, "leave out the race, the fewest faults and the fixes of each counterexample")
	subject := p.subjectFlags(cmd)
	output := console.OutputFlags(cmd)
	shard := shardFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		s := subject.begin(cmd, harness.Checking)
		defer s.end()
		all, err := s.protocol.Load(harness.Checking, sources, subject.assignments)
		if err != nil {
			return err
		}
		// The bundled scenarios are many, and nobody has asked about any one of them.
		output.Brief = len(sources) == 0 && len(all) > 1 && !all[0].Setup.SuppliedGate
		if len(all) > 1 && shard.get().Count == 0 {
			checker.Finished = output.Early
		}
		update, stop := console.ShowProgress()
		checker.Progress = update
		checker.MaxMemory = s.maxMemory
		report, err := shard.get().CheckAll(s.ctx, checker, all)
		stop()
		if err != nil {
			return err
		}
		return shard.emit(output, s.withUnchecked(report, sources))
	}
	return cmd
}
