package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
)

func (p Program) explore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explore [SCENARIO|TRACE]",
		Short: "Step through a scenario in the browser",
		Long: `Serve a page on which to take any possible next step, go back, branch, and see the same order under
another design. Each step says whether a violation can still follow it. A saved trace opens at its end.
The page is served to this machine only, until Ctrl-C.`,
		ValidArgsFunction: p.completeScenario,
	}
	port := cmd.Flags().Uint16("port", 0, "listen on this `port` of 127.0.0.1 (default: any free one)")
	subject := p.subjectFlags(cmd)
	cmd.Flag("timeout").Usage = "give up each search after this long, such as 10s (default: at the next click)"

	cmd.RunE = func(cmd *cobra.Command, sources []string) (err error) {
		s := subject.begin(cmd, harness.Exploring)
		defer s.end()
		var trace harness.Trace
		switch len(sources) {
		case 0:
			trace, err = s.emptyTrace(harness.Exploring, subject.assignments)
		case 1:
			trace, err = s.protocol.Open(sources[0], subject.assignments)
		default:
			err = fmt.Errorf("explore takes one scenario or trace, not %d", len(sources))
		}
		if err != nil {
			return err
		}
		explorer, err := harness.NewExplorer(cmd.Context(), trace, harness.Checker{MaxMemory: s.maxMemory}, subject.limits.Timeout)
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
