package main

import (
	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/scenarios"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run SCENARIO...",
		Short: "Play one order of events that you name",
		Long: `Play one order of events, and judge that one history. Name only the events that matter; the rest
is filled in with the fewest faults and then the fewest steps. The log sees no other label or seal.

  yes, no, unknown, misstamped   that answer arrives at the log as a label ("label" is a yes)
  append                         a label named earlier is appended here, and not at once
  open, seal                     the planner's message arrives at the log
  classify                       the planner's request arrives at the lane
  stray, rogue                   a yes that nobody asked for, or the lane's own seal, arrives at the log
  flush, background              the log writes to disk, or a supplied gate runs its background job
  restart NODE                   planner, lane, server or log

An event is about generation 1 unless it says otherwise: "yes g2", "seal a2.g1".
Without --order, the orders that the scenario lists are played, but for those that it calls impossible.`,
		Example: `  fencesim run sound --order "seal, yes, restart planner, yes"
  fencesim run check-then-append --order "yes, seal, append"
  fencesim run duplicate-yes-after-seal --set design.fence=none`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeScenario,
	}
	orders := cmd.Flags().StringArray("order", nil, "`events` with commas between, or the name of an order in the scenario; may be repeated")
	assignments, gate, output := setFlag(cmd), gateFlag(cmd), outputFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		all, err := scenarios.Load(sources, *assignments)
		if err != nil {
			return err
		}
		stop, err := gate.apply(cmd.Context(), all)
		defer stop()
		if err != nil {
			return err
		}
		report, err := harness.Run(cmd.Context(), all, *orders)
		if err != nil {
			return err
		}
		return output.emit(report)
	}
	return cmd
}
