// Package protocol is the fence as a value for package harness. The harness does the work of every
// command. This package adds what only the fence has: supplied gates, named orders, design fixes,
// the acceptance ratio, and its own timing.
package protocol

import (
	"errors"
	"fmt"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/scenarios"
)

// A Gate is a user's gate, to stand in for the built-in one.
type Gate struct {
	// Defaults are the scenarios that it meets when none is named.
	Defaults func(assignments []string) ([]scenarios.Scenario, error)
	// Supply puts it in each scenario.
	Supply func([]scenarios.Scenario) error
}

// Fence returns the protocol around a gate. Nil is the built-in one.
func Fence(gate *Gate) harness.Protocol {
	return harness.Protocol{
		Name:  "fencesim",
		About: "Prove that a sealed generation never gains an authorization, or see the shortest order of\nevents that breaks it.",
		Load:  gate.load,
		LoadTrace: func(file string, assignments []string) (harness.Trace, error) {
			return gate.trace(scenarios.LoadTrace, file, assignments)
		},
		Open: func(source string, assignments []string) (harness.Trace, error) {
			return gate.trace(scenarios.Open, source, assignments)
		},
		Parses:          scenarios.Files.Parses,
		Restore:         restore,
		Bundled:         scenarios.BundledNames(),
		FirstProperties: firstProperties,
	}
}

func (g *Gate) load(use harness.Use, sources, assignments []string) (_ []harness.Scenario, err error) {
	var all []scenarios.Scenario
	if len(sources) > 0 {
		all, err = scenarios.Load(sources, assignments)
	} else {
		all, err = g.defaults(use, assignments)
	}
	if err == nil && g != nil {
		err = g.Supply(all)
	}
	for _, s := range all {
		if err == nil {
			err = scenario{s}.admitContract()
		}
		if err == nil && use != harness.Checking {
			err = scenario{s}.requireNumbers()
		}
	}
	if err != nil {
		return nil, err
	}
	return All(all), nil
}

// defaults are the scenarios of a command that names none.
func (g *Gate) defaults(use harness.Use, assignments []string) ([]scenarios.Scenario, error) {
	switch {
	case use == harness.Running:
		return nil, errors.New(`run takes at least one scenario; "fencesim list" names the bundled ones`)
	case use == harness.Exploring:
		return nil, errors.New(`explore takes one scenario or trace, not 0; "fencesim list" names the bundled scenarios`)
	case g != nil && (use == harness.Checking || use == harness.Simulating):
		return g.Defaults(assignments)
	case g == nil && use == harness.Checking:
		return scenarios.AllBundled(assignments)
	case g == nil && use == harness.Comparing:
		return scenarios.TradeOffs(assignments)
	}
	scenario, err := scenarios.Default().With(assignments...)
	return []scenarios.Scenario{scenario}, err
}

func (g *Gate) trace(read func(string) (*scenarios.Trace, error), source string, assignments []string) (harness.Trace, error) {
	saved, err := read(source)
	if err != nil {
		return harness.Trace{}, err
	}
	if saved.SuppliedGate && g == nil {
		return harness.Trace{}, fmt.Errorf("%s: this is a trace of a supplied gate; give the gate's command with --gate", source)
	}
	changed, err := saved.Scenario.With(assignments...)
	if err == nil {
		err = scenario{changed}.requireNumbers()
	}
	all := []scenarios.Scenario{changed}
	if err == nil && g != nil {
		err = g.Supply(all)
	}
	if err == nil {
		err = scenario{all[0]}.admitContract()
	}
	if err != nil {
		return harness.Trace{}, err
	}
	if all[0].Supplied() { // The explorer needs the jumps of the clock, which only a search would find.
		all[0].Gate.AddJumps(fence.WaitsIn(saved.Steps)...)
	}
	return harness.Trace{Scenario: Of(all[0]), Steps: saved.Steps, TimesMS: saved.TimesMS}, nil
}
