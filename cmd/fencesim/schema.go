package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of a scenario, for editors",
		Long: `Print the JSON Schema of a scenario file. An editor with a YAML language server completes and
checks a scenario whose first line is

  # yaml-language-server: $schema=scenario.schema.json`,
		Example: "  fencesim schema > designs/scenario.schema.json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return reports.JSON(os.Stdout, scenarios.Schema()) },
	}
}
