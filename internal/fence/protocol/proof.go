package protocol

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/proof"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// argument is the proof for a scenario with a limit that is any, and a shortcut for one that is only large.
func (s scenario) argument() harness.Argument {
	if s.Unbounded() != nil {
		return harness.Argument{Prove: s.prove}
	}
	return harness.Argument{
		Shortcut: func(ctx context.Context, table *sim.Table, options sim.Options, search harness.Search) (sim.Result, bool, error) {
			return s.prover(options).Shortcut(ctx, table, proof.Search(search))
		},
	}
}

func (s scenario) prover(options sim.Options) proof.Prover {
	return proof.Prover{
		Config: s.Config, Finite: s.Finite, Supply: s.Gate, Options: options,
		Narrowest: s.Narrowing.Least, WidestStates: s.Narrowing.States,
	}
}

func (s scenario) prove(ctx context.Context, options sim.Options, check func(harness.Scenario) ([]string, error)) (harness.Proof, error) {
	p, err := s.prover(options).Prove(ctx, func(instance fence.Config) ([]string, error) { return check(s.instance(instance)) })
	return harness.Proof{
		Setup: setup(p.Covered, s.Supplied()), Kept: p.Kept, Holds: p.Holds, Why: p.Why, Gaps: p.Gaps, Provided: p.Provided,
		Instance: s.instance(p.Instance),
		Whole:    p.Covered.Unbounded() == nil,
		Inside:   p.Instance.Bounds.Overlap == p.Covered.Bounds.Overlap,
		Roomy:    s.roomy(p.Covered),
	}, err
}

// instance returns a finite case of the scenario, in which a change of design counts as a fix only if
// it is one for any number.
func (s scenario) instance(config fence.Config) harness.Scenario {
	finite := s.Scenario
	finite.Config = config
	finite.Orders = nil
	instance := Of(finite)
	instance.With = func(assignments ...string) (harness.Scenario, error) {
		changed, err := s.With(assignments...)
		if err != nil {
			return harness.Scenario{}, err
		}
		return scenario{changed}.instance(changed.Numbered(config)), nil
	}
	instance.Argument.Unproved = func(ctx context.Context, options sim.Options, broken []string) (open []string, err error) {
		p, err := s.prover(options).Outline(ctx, broken...)
		if p.Covered.Unbounded() == nil && p.Holds == nil {
			return broken, err // No bound could be lifted, so the instance is all that there is to go by.
		}
		for _, property := range fence.AllProperties(finite.System(fence.ToPlay).Gate.Properties()) {
			if property.Kind != sim.Sometimes && !slices.Contains(p.Holds, property.Name) {
				open = append(open, property.Name)
			}
		}
		return open, err
	}
	return instance
}

// roomy returns the scenario with numbers that none of its named orders can use up.
func (s scenario) roomy(covered fence.Config) harness.Scenario {
	room := s.Finite
	for _, named := range s.Orders {
		room = named.Order.Room(room)
	}
	s.Config = covered.Numbered(room)
	return Of(s.Scenario)
}

// requireNumbers refuses a scenario with a limit that is any, for all but a check.
func (s scenario) requireNumbers() error {
	keys := s.Unbounded()
	switch len(keys) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%s: %s is any, which only check can cover; give it a number with --set", s.Source, keys[0])
	}
	return fmt.Errorf("%s: only check can cover any number; give these a number with --set: %s", s.Source, strings.Join(keys, ", "))
}

// Unbounded returns the protocol with every limit of its scenarios set to any, before the user's own assignments.
func Unbounded(p harness.Protocol) harness.Protocol {
	var lifted []string
	for _, l := range new(fence.Config).Limits() {
		lifted = append(lifted, l.Key+"=any")
	}
	load := p.Load
	p.Load = func(use harness.Use, sources, assignments []string) ([]harness.Scenario, error) {
		return load(use, sources, slices.Concat(lifted, assignments))
	}
	return p
}
