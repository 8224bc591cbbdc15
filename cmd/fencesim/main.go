// Command fencesim checks that a sealed generation never gains an authorization.
package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness/cli"
	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/internal/fence/protocol"
)

// version is set by the release build. Otherwise the module's own is used.
var version string

func main() { os.Exit(console.Run(rootCommand())) }

// rootCommand has the commands that any protocol gets, and those that only fencesim has.
func rootCommand() *cobra.Command {
	root := cli.Program{Protocol: protocol.Fence(nil), Flags: fenceFlags}.Root()
	root.Version = cmp.Or(version, root.Version)
	addFenceHelp(root)
	root.AddCommand(auditCommand(), listCommand(), initCommand(), schemaCommand(), retryCommand(), probeCommand())
	return root
}
