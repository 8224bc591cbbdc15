package cli

import (
	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/console"
)

func (p Program) run() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [SCENARIO...]",
		Short: "Play one order of events that you name",
		Long: `Play one order of events, and judge that one history. Name only the steps that matter, as a listing
has them; the rest is filled in with the fewest faults and then the fewest steps.`,
		ValidArgsFunction: p.completeScenario,
	}
	orders := cmd.Flags().StringArray("order", nil, "`events` with commas between, or the name of an order in the scenario; may be repeated")
	subject := p.subjectFlags(cmd)
	output := console.OutputFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		s := subject.begin(cmd, harness.Running)
		defer s.end()
		all, err := s.protocol.Load(harness.Running, sources, subject.assignments)
		if err != nil {
			return err
		}
		report, err := harness.Run(s.ctx, all, *orders)
		if err != nil {
			return err
		}
		return output.Emit(s.withUnchecked(report, sources))
	}
	return cmd
}
