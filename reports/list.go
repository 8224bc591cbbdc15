package reports

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/fencesim/fencesim/scenarios"
)

// List writes a line for each scenario, with the verdict that it expects.
func List(w io.Writer, all []scenarios.Scenario) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, scenario := range all {
		verdict := Holds
		if len(scenario.Expect.Violated) > 0 {
			verdict = Violated
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", Printable(scenario.Name), verdict, Printable(scenario.About))
	}
	return table.Flush()
}
