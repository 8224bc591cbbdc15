package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare [SCENARIO...]",
		Short: "Put designs side by side: the exhaustive verdict and the simulated figures",
		Long: `Check and simulate each scenario, on the same seeds, and print one table. --vary crosses any keys.
With no SCENARIO it varies the default one or, with nothing to vary, compares the four usual answers
to a late label.`,
		Example: `  fencesim compare
  fencesim compare no-fence --vary timing.seal=1s,2s,10s
  fencesim compare --vary design.fence --vary design.accept=once,every`,
		ValidArgsFunction: completeScenario,
	}
	variations := cmd.Flags().StringArray("vary", nil, "make a row for each value, as `KEY=A,B`; a design choice alone takes all its values")
	s := simulationFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		all, err := scenarios.Load(sources, *s.assignments)
		if len(sources) == 0 && (len(*variations) > 0 || s.gate.given()) {
			all, err = defaultScenario(*s.assignments)
		} else if len(sources) == 0 {
			all, err = scenarios.TradeOffs(*s.assignments)
		}
		if err != nil {
			return err
		}
		return s.run(cmd.Context(), all, func(ctx context.Context) (reports.Report, error) { return s.Compare(ctx, all, *variations) })
	}
	return cmd
}
