package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// An Explorer answers a browser that steps through one scenario. The browser holds the path, so
// any number of tabs and links can share one explorer.
type Explorer struct {
	start   Trace
	checker Checker
	// timeout, if not zero, ends each search.
	timeout time.Duration
	// turn is held by the one request that may search and use the surveys.
	turn    chan struct{}
	surveys map[design]*survey
	// lasting has the gaps that a fresh search did not close.
	lasting map[verdict.Gap]bool
	stepper stepper
}

// A design tells apart the scenarios that the explorer's menus can make.
type design string

func designOf(scenario Scenario) design { return design(scenario.Saved) }

// A stepper is a table that no search uses, so a click never waits for one. It is kept between
// clicks, because a user's code is slow to start.
type stepper struct {
	sync.Mutex
	design design
	system *System
}

// errDoubt is for work that was done, but on code that could not vouch for all of it.
const errDoubt verdict.Gap = "the steps are in doubt"

// use does some work on the scenario's system. A gap may be due to an earlier click, as when a gate
// has hung or was killed since, so the work then gets one more try on a fresh system.
func (s *stepper) use(scenario Scenario, work func(System) error) error {
	s.Lock()
	defer s.Unlock()
	err := s.try(scenario, work)
	if _, gap := errors.AsType[verdict.Gap](err); gap {
		return s.try(scenario, work)
	}
	return err
}

func (s *stepper) try(scenario Scenario, work func(System) error) (err error) {
	defer func() {
		if err != nil {
			s.drop() // the code behind it may have stopped making sense
		}
	}()
	defer sim.Recover(&err)
	if s.system == nil || s.design != designOf(scenario) {
		s.drop()
		s.design = designOf(scenario)
		s.system = new(scenario.Build(Replaying))
	}
	return work(*s.system)
}

func (s *stepper) drop() {
	if s.system != nil {
		s.system.Close()
		s.system = nil
	}
}

// NewExplorer returns an explorer that opens at the end of a trace, which may have no steps.
// The trace must fit its scenario, unless that was changed.
func NewExplorer(ctx context.Context, start Trace, checker Checker, timeout time.Duration) (*Explorer, error) {
	if err := start.Scenario.fits(Exploring); err != nil {
		return nil, err
	}
	_, err := play(ctx, start)
	if _, misfit := errors.AsType[*sim.ImpossibleStep](err); err != nil && (!misfit || !start.Scenario.Changed) {
		return nil, start.Scenario.fault(err)
	}
	e := &Explorer{start: start, checker: checker, timeout: timeout, turn: make(chan struct{}, 1), surveys: map[design]*survey{}, lasting: map[verdict.Gap]bool{}}
	// A user's code that cannot start is better told of in the terminal.
	_, err = e.possibleMoves(Trace{Scenario: start.Scenario})
	return e, err
}

func (e *Explorer) exploration() reports.Exploration {
	s := e.start.Scenario
	opening := reports.Exploration{Name: s.Name, About: s.About, Supplied: s.Supplied, Terms: s.Setup.Terms, Choices: s.Choices(), Steps: e.start.Steps}
	if len(s.Choices()) > 0 && len(opening.Terms) > 0 {
		opening.Terms = opening.Terms[1:] // the menus show the design
	}
	return opening
}

// A path is where the browser stands: the choices that it has changed, and its steps.
type path struct {
	Design map[string]string `json:"design"`
	Steps  []string          `json:"steps"`
}

func (e *Explorer) trace(p path) (Trace, error) {
	start := e.start.Scenario
	var keys, assignments []string
	for _, choice := range start.Choices() {
		keys = append(keys, choice.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(p.Design)) {
		// An address can change only what the menus can, so it never outgrows the limits.
		if _, err := input.Choose("key", key, keys); err != nil {
			return Trace{}, fmt.Errorf("in the address: %w", err)
		}
		assignments = append(assignments, start.Prefix+key+"="+p.Design[key])
	}
	scenario, err := start.With(assignments...)
	if err != nil {
		return Trace{}, fmt.Errorf("in the address: %w", input.Cause(err))
	}
	return Trace{Scenario: scenario, Steps: p.Steps}, nil
}

// walk sends as much of an order as the design allows.
func (e *Explorer) walk(ctx context.Context, trace Trace, send func(any)) error {
	var walked reports.Walk
	err := e.stepper.use(trace.Scenario, func(system System) error {
		p := newPlayer(ctx, system.Table)
		p.variants = trace.Scenario.Variants
		fitted := p.playWhatFits(trace.Steps...)
		replayed, err := playOn(ctx, system.Table, Trace{Scenario: trace.Scenario, Steps: fitted.played})
		if err != nil {
			return err
		}
		replayed.gaps = system.Gaps()
		result := replayed.result(trace.Scenario)
		walked = reports.NewWalk(result, trace.Scenario.Choices(), fitted.skipped)
		if result.Reason != "" {
			return errDoubt
		}
		return nil
	})
	if err != nil && !errors.Is(err, errDoubt) {
		return err
	}
	send(walked)
	return nil
}
