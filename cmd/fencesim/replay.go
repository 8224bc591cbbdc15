package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay TRACE",
		Short: "Run a saved trace again, step by step",
		Long: `Run a trace that --out saved, step by step, and judge that one history.
With --steps in place of a file, the steps run in the default scenario, as changed by --set.`,
		Example: `  fencesim replay results/no-fence.linearizable.trace.json
  fencesim replay results/no-fence.linearizable.trace.json --set design.fence=at-gate
  fencesim replay --set design.early-seal=ignore --steps "seal-timer(g1); deliver seal(g1)"`,
		Args: cobra.MaximumNArgs(1),
	}
	steps := cmd.Flags().String("steps", "", "the `names` of the steps, with semicolons between")
	assignments, gate, output := setFlag(cmd), gateFlag(cmd), outputFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, files []string) (err error) {
		trace := scenarios.TypedTrace(*steps)
		if (len(files) == 1) == (len(trace.Steps) > 0) {
			return errors.New("replay takes either a trace file or --steps with at least one step")
		}
		if len(files) == 1 {
			if trace, err = scenarios.LoadTrace(files[0]); err != nil {
				return err
			}
		}
		if trace.Scenario, err = trace.Scenario.With(*assignments...); err != nil {
			return err
		}
		stop, err := gate.applyTo(cmd.Context(), &trace.Scenario)
		if err != nil {
			return err
		}
		defer stop()
		result, err := harness.Replay(trace)
		if err != nil {
			return err
		}
		return output.emit(reports.Report{Format: reports.Format, Results: []reports.Result{result}})
	}
	return cmd
}
