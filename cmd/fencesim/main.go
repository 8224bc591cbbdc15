// Command fencesim checks that a sealed generation never gains an authorization.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/reports"
)

// version is set by the release build. Otherwise the module's own is used.
var version string

// An exitCode is returned by a command that has already printed its result.
// Any other error is bad input, or an interrupt.
type exitCode int

const (
	exitViolated     exitCode = 1
	exitBadInput     exitCode = 2
	exitInconclusive exitCode = 3
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	err := rootCommand().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	prefix := "fencesim: "
	for line := range strings.Lines(err.Error()) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")
		fmt.Fprintln(os.Stderr, prefix+reports.Printable(line))
		prefix = "  "
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return int(exitInconclusive)
	}
	return int(exitBadInput)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "fencesim",
		Short: "Prove that a sealed generation never gains an authorization, or see the order that breaks it",
		Long: `Prove that a sealed generation never gains an authorization, or see the shortest order of
events that breaks it.

Exit codes: 0 holds or as expected, 1 violated, 2 bad input, 3 inconclusive.`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		root.Version = info.Main.Version
	}
	root.AddCommand(
		checkCommand(),
		replayCommand(),
		simulateCommand(),
		compareCommand(),
		mergeCommand(),
		runCommand(),
		exploreCommand(),
		auditCommand(),
		listCommand(),
		initCommand(),
		schemaCommand(),
		retryCommand(),
		probeCommand(),
	)
	return root
}
