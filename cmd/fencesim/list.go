package main

import (
	"fmt"
	"io"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func listCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the bundled scenarios", Args: cobra.NoArgs}
	var format string
	console.ChoiceFlag(cmd, &format, "format", "how to print the list", "text", "json")
	cmd.RunE = func(*cobra.Command, []string) error {
		all, err := scenarios.AllBundled(nil)
		if err != nil {
			return err
		}
		if format == "json" {
			return reports.JSON(os.Stdout, map[string]any{"format": reports.Format, "scenarios": all})
		}
		return list(os.Stdout, all)
	}
	return cmd
}

// list writes a line for each scenario, with the verdict that it expects.
func list(w io.Writer, all []scenarios.Scenario) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, scenario := range all {
		expected := verdict.Evidence{Broken: len(scenario.Expect.Violated) > 0}.Verdict()
		fmt.Fprintf(table, "%s\t%s\t%s\n", scenario.Name, expected, scenario.About)
	}
	return table.Flush()
}
