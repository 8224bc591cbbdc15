package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/reports"
)

func (p Program) compare() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare [SCENARIO...]",
		Short: "Put designs side by side: the exhaustive verdict and the simulated figures",
		Long: `Check and simulate each scenario, on the same seeds, and print one table. --vary crosses any keys.
With no SCENARIO it varies the default settings.`,
		ValidArgsFunction: p.completeScenario,
	}
	variations := cmd.Flags().StringArray("vary", nil, "make a row for each value, as `KEY=A,B`; a design choice alone takes all its values")
	s := p.simulationFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		use := harness.Comparing
		if len(*variations) > 0 {
			use = harness.Varying
		}
		return s.run(cmd, use, sources, func(ctx context.Context, all []harness.Scenario) (reports.Report, error) {
			return s.Compare(ctx, all, *variations)
		})
	}
	return cmd
}
