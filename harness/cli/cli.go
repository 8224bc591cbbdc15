// Package cli gives a protocol a command line: check, replay, run, simulate, explore, compare and
// merge, with the flags, formats and exit codes that fencesim has.
//
//	func main() { cli.Main(protocol) }
//
// For a protocol from harness.Define, the commands differ from fencesim's in these ways:
//
//   - A scenario file has the settings as its keys. A check seeks no fixes.
//   - The explorer has a menu for each bool, each string with a oneof tag, and each number with at most 20 values.
//   - An event of run --order is the name of a step, as in "commit, give-up(rm2)", and a delivery may go by its
//     message alone. The search for the other steps ends at a million states.
//   - In simulate, a message takes "median 5ms p99 50ms", an own step "mean 50ms", and a node fails after
//     "mean 500ms". A history ends at 1,000 steps. Definition.Timing changes all of that. There is no --histories.
package cli

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/reports"
)

// Main runs the command that the process was started with, and exits.
func Main(protocol harness.Protocol) { os.Exit(console.Run(Program{Protocol: protocol}.Root())) }

// A Program is a protocol's commands, for a main that has more flags or commands to add.
type Program struct {
	Protocol harness.Protocol
	// Flags, if set, adds the protocol's own flags to each command that takes scenarios.
	Flags func(*cobra.Command) Bind
}

// Bind returns the protocol as its own flags have changed it. What its loaders start ends with the
// context, or at stop.
type Bind func(context.Context) (protocol harness.Protocol, stop func())

// Root returns the top command, with the others below it.
func (p Program) Root() *cobra.Command {
	root := &cobra.Command{
		Use:           p.Protocol.Name,
		Short:         p.Protocol.About,
		Long:          p.Protocol.About + "\n\nExit codes: 0 holds or as expected, 1 violated, 2 bad input, 3 inconclusive." + p.settingsHelp(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = info.Main.Version
	}
	root.AddCommand(p.check(), p.replay(), p.run(), p.simulate(), p.explore(), p.compare(), p.merge())
	return root
}

// settingsHelp lists the keys of --set.
func (p Program) settingsHelp() string {
	if len(p.Protocol.Settings) == 0 {
		return ""
	}
	var help strings.Builder
	table := tabwriter.NewWriter(&help, 0, 0, 2, ' ', 0)
	for _, setting := range p.Protocol.Settings {
		fmt.Fprintf(table, "\n  %s\t%s", setting.Label, setting.Text)
	}
	table.Flush()
	return "\n\nSettings for --set, with their defaults:" + help.String()
}

// subject is the flags that say what a command works on, and within which limits.
type subject struct {
	assignments []string
	limits      *console.Limits
	bind        Bind
}

func (p Program) subjectFlags(cmd *cobra.Command) *subject {
	s := &subject{limits: console.LimitFlags(cmd)}
	cmd.Flags().StringArrayVar(&s.assignments, "set", nil, "override one key of the scenario, as `KEY=VALUE`")
	s.bind = func(context.Context) (harness.Protocol, func()) { return p.Protocol, func() {} }
	if p.Flags != nil {
		s.bind = p.Flags(cmd)
	}
	return s
}

// A session is a command at work: its limits have begun to run, and its protocol is bound.
type session struct {
	ctx       context.Context
	protocol  harness.Protocol
	maxMemory int64
	end       func()
}

func (s *subject) begin(cmd *cobra.Command, use harness.Use) session {
	limited, cancel, maxMemory := s.limits.Apply(cmd.Context())
	lifetime := limited
	switch use {
	case harness.Simulating: // a user's code outlasts a timeout, to shrink what was found by then
		lifetime = context.WithoutCancel(limited)
	case harness.Exploring: // the timeout is for each search
		lifetime = cmd.Context()
	}
	protocol, stop := s.bind(lifetime)
	return session{limited, protocol, maxMemory, func() {
		stop()
		cancel()
	}}
}

// withUnchecked names the scenario files that the folders among the sources do not stand for.
func (s session) withUnchecked(report reports.Report, sources []string) reports.Report {
	report.Unchecked = input.Unread(sources, s.protocol.Parses)
	return report
}

func (p Program) completeScenario(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return p.Protocol.Bundled, cobra.ShellCompDirectiveDefault
}
