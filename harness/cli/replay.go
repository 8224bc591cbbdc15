package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/reports"
)

func (p Program) replay() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay TRACE",
		Short: "Run a saved trace again, step by step",
		Long: `Run a trace that --out saved, step by step, and judge that one history.
With --steps in place of a file, the steps run in the default scenario, as changed by --set.`,
		Args: cobra.MaximumNArgs(1),
	}
	typed := cmd.Flags().String("steps", "", "the `names` of the steps, with semicolons between")
	subject := p.subjectFlags(cmd)
	output := console.OutputFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, files []string) (err error) {
		steps := harness.TypedSteps(*typed)
		if (len(files) == 1) == (len(steps) > 0) {
			return errors.New("replay takes either a trace file or --steps with at least one step")
		}
		s := subject.begin(cmd, harness.Replaying)
		defer s.end()
		var trace harness.Trace
		if len(files) == 1 {
			trace, err = s.protocol.LoadTrace(files[0], subject.assignments)
		} else {
			trace, err = s.emptyTrace(harness.Replaying, subject.assignments)
			trace.Steps = steps
			trace.Scenario.Name = "replay"
			trace.Scenario.Source = "--steps"
		}
		if err != nil {
			return err
		}
		result, err := harness.Replay(s.ctx, trace)
		if err != nil {
			return err
		}
		return output.Emit(reports.Of(result))
	}
	return cmd
}

// emptyTrace has no steps, in the scenario that the protocol takes when none is named.
func (s session) emptyTrace(use harness.Use, assignments []string) (harness.Trace, error) {
	all, err := s.protocol.Load(use, nil, assignments)
	if err != nil {
		return harness.Trace{}, err
	}
	return harness.Trace{Scenario: all[0]}, nil
}
