package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/harness/cli"
	"github.com/fencesim/fencesim/internal/fence/protocol"
)

// fenceFlags adds the gate's flags to a command, and --unbounded to check.
func fenceFlags(cmd *cobra.Command) cli.Bind {
	bind := bindGate(cmd)
	if cmd.Name() != "check" {
		return bind
	}
	unbounded := cmd.Flags().Bool("unbounded", false, "prove it for any number of attempts, generations, retries and faults")
	return func(ctx context.Context) (harness.Protocol, func()) {
		fence, stop := bind(ctx)
		if *unbounded {
			fence = protocol.Unbounded(fence)
		}
		return fence, stop
	}
}
