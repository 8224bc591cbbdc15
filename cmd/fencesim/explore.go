package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/scenarios"
)

func exploreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explore SCENARIO|TRACE",
		Short: "Step through a scenario in the browser",
		Long: `Serve a page on which to take any possible next step, go back, branch, and see the same order under
another design. Each step says whether a violation can still follow it. A saved trace opens at its end.
The page is served to this machine only, until Ctrl-C.`,
		Example: `  fencesim explore check-then-append
  fencesim explore sound --set design.writes=buffered
  fencesim explore sound --gate 'python3 gate.py'
  fencesim explore results/no-fence.linearizable.trace.json --port 8080`,
		Args: func(_ *cobra.Command, sources []string) error {
			if len(sources) != 1 {
				return fmt.Errorf(`explore takes one scenario or trace, not %d; "fencesim list" names the bundled scenarios`, len(sources))
			}
			return nil
		},
		ValidArgsFunction: completeScenario,
	}
	port := cmd.Flags().Uint16("port", 0, "listen on this `port` of 127.0.0.1 (default: any free one)")
	assignments, gate, limits := setFlag(cmd), gateFlag(cmd), limitFlags(cmd)
	cmd.Flag("timeout").Usage = "give up each search after this long, such as 10s (default: at the next click)"

	cmd.RunE = func(cmd *cobra.Command, sources []string) error {
		trace, err := scenarios.Open(sources[0])
		if err != nil {
			return err
		}
		if trace.Scenario, err = trace.Scenario.With(*assignments...); err != nil {
			return err
		}
		stop, err := gate.applyTo(cmd.Context(), &trace.Scenario)
		if err != nil {
			return err
		}
		defer stop()
		_, cancel, maxMemory := limits.apply(cmd.Context())
		defer cancel()
		explorer, err := harness.NewExplorer(trace, harness.Checker{MaxMemory: maxMemory}, limits.timeout)
		if err != nil {
			return err
		}
		return explorer.Serve(cmd.Context(), *port, func(address string) {
			fmt.Println(address)
			fmt.Fprintln(os.Stderr, "Open that address in a browser. Ctrl-C stops the explorer.")
		})
	}
	return cmd
}
