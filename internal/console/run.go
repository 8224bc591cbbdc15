// Package console is what every command has in common: signals and exit codes, the flags for
// limits and output, and the progress line.
package console

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/reports"
)

// An ExitCode is returned by a command that has already printed its result.
// Any other error is bad input, or an interrupt.
type ExitCode int

// The exit codes besides 0.
const (
	ExitViolated     ExitCode = 1
	ExitBadInput     ExitCode = 2
	ExitInconclusive ExitCode = 3
)

func (c ExitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// Run runs the command that the process was started with, and returns its exit code.
func Run(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[ExitCode](err); ok {
		return int(code)
	}
	prefix := root.Name() + ": "
	for line := range strings.Lines(err.Error()) {
		line = strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")
		fmt.Fprintln(os.Stderr, prefix+reports.Printable(line))
		prefix = "  "
	}
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return int(ExitInconclusive)
	}
	return int(ExitBadInput)
}
