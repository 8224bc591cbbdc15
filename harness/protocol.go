// Package harness checks, replays, runs, simulates and explores any protocol that is written with
// package sim. It picks the engine, applies the limits, and turns what the engines find into results.
//
// Define makes a Protocol of a model and its settings. Package cli gives that a command line, and
// package protocoltest checks it from a Go test. A protocol with files and extras of its own, as the
// fence has, fills a Protocol and its Scenarios in by hand.
package harness

import (
	"strings"

	"github.com/fencesim/fencesim/internal/shell"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// A Protocol is a family of scenarios, and the way from what a user types to one of them. Each
// loader applies assignments such as "n=6" to what it has read.
type Protocol struct {
	// Name is that of the program, and About says in a sentence what it checks.
	Name, About string

	// Load reads scenario files, folders of them, and names from Bundled. With no source it gives
	// what the protocol thinks best for the use. For Replaying, that is one scenario.
	Load func(use Use, sources, assignments []string) ([]Scenario, error)
	// LoadTrace reads a saved trace.
	LoadTrace func(file string, assignments []string) (Trace, error)
	// Open reads a saved trace, or else one scenario as a trace with no steps.
	Open func(source string, assignments []string) (Trace, error)
	// Parses says whether a file would load as a scenario.
	Parses func(file string) bool
	// Restore returns the scenario that a stored result speaks of, and fills in what JSON or an
	// earlier release left out of the result. The scenario judges and measures, but is never built.
	Restore func(*reports.Result) (Scenario, error)

	// Settings words each key of --set for the help: its default as the label, and what it is.
	Settings []reports.Term
	// Bundled names the scenarios that ship in the program, if there are any.
	Bundled []string
	// FirstProperties are those of a simulation whose shards were written before shards listed them.
	// Only a protocol that is that old needs it.
	FirstProperties func(reports.Setup) []sim.Property
}

// A Use is what a scenario is wanted for. A protocol may choose its defaults, its limits and the way
// that it starts a user's code by it.
type Use uint8

// The uses.
const (
	Checking Use = iota
	Replaying
	Running
	Simulating
	// Comparing puts scenarios side by side as they are, and Varying makes several rows of each.
	Comparing
	Varying
	// Recording is a simulation that prints its histories, which takes one scenario.
	Recording
	Exploring
)

// A Trace is an order of steps with all that it takes to run them again.
type Trace struct {
	Scenario Scenario
	// Steps are names, as sim.Table.Name gives them.
	Steps []string
	// TimesMS has the virtual time of each step, if they were simulated.
	TimesMS []float64
}

// TypedSteps splits the names of steps as a repeat command joins them.
func TypedSteps(text string) (steps []string) {
	for step := range strings.SplitSeq(text, ";") {
		if trimmed := strings.TrimSpace(step); trimmed != "" {
			steps = append(steps, trimmed)
		}
	}
	return steps
}

// command is a command line that replays the trace with no file at hand.
func (t Trace) command() string {
	return t.Scenario.Repeat + " --steps " + shell.Quote(strings.Join(t.Steps, "; "))
}

// file is the trace as --out saves it.
func (t Trace) file() *reports.Trace {
	return &reports.Trace{
		Format: reports.Format, Scenario: t.Scenario.Saved, SuppliedGate: t.Scenario.Setup.SuppliedGate,
		Steps: append([]string{}, t.Steps...), TimesMS: t.TimesMS,
	}
}
