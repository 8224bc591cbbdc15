package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
)

// An Explorer answers a browser that steps through one scenario. The browser holds the path, so
// any number of tabs and links can share one explorer.
type Explorer struct {
	start   *scenarios.Trace
	checker Checker
	// timeout, if not zero, ends each search.
	timeout time.Duration
	// turn is held by the one request that may search and use the surveys.
	turn    chan struct{}
	surveys map[fence.Design]*survey
	stepper stepper
}

// A stepper is a table that no search uses, so a click never waits for one. It is kept between
// clicks, because a supplied gate is slow to start.
type stepper struct {
	sync.Mutex
	system fence.System
	table  *sim.Table
}

func (s *stepper) use(scenario scenarios.Scenario, work func(*sim.Table) error) (err error) {
	s.Lock()
	defer s.Unlock()
	if s.table == nil || s.system.Design != scenario.Design {
		s.system.Close()
		s.system = scenario.System(fence.ToPlay)
		s.table = s.system.Model().Table()
	}
	defer func() {
		if err != nil {
			s.table = nil // its gate may have stopped making sense
		}
	}()
	defer sim.Recover(&err)
	return work(s.table)
}

// NewExplorer returns an explorer that opens at the end of a trace, which may have no steps.
// The trace must fit its scenario, unless that was changed.
func NewExplorer(start *scenarios.Trace, checker Checker, timeout time.Duration) (*Explorer, error) {
	if err := start.Scenario.Within(maxChecked, "the explorer; lower one with --set"); err != nil {
		return nil, err
	}
	_, err := play(start)
	if _, misfit := errors.AsType[*sim.ImpossibleStep](err); err != nil && (!misfit || !start.Scenario.Changed) {
		return nil, err
	}
	e := &Explorer{start: start, checker: checker, timeout: timeout, turn: make(chan struct{}, 1), surveys: map[fence.Design]*survey{}}
	// A supplied gate that cannot start is better told of in the terminal.
	_, err = e.possibleMoves(scenarios.NewTrace(start.Scenario, nil))
	return e, err
}

// A path is where the browser stands: the design choices that it has changed, and its steps.
type path struct {
	Design map[string]string `json:"design"`
	Steps  []string          `json:"steps"`
}

func (e *Explorer) trace(p path) (*scenarios.Trace, error) {
	scenario := e.start.Scenario
	for _, key := range slices.Sorted(maps.Keys(p.Design)) {
		if err := input.Set(key+"="+p.Design[key], &scenario.Design); err != nil {
			return nil, fmt.Errorf("in the address: %w", err)
		}
	}
	if scenario.Gate != nil && scenario.Design != scenario.Design.Wiring() {
		return nil, errors.New("in the address: only seal, advice and writers apply to a supplied gate")
	}
	return scenarios.NewTrace(scenario, p.Steps), nil
}

// walk sends as much of an order as the design allows.
func (e *Explorer) walk(_ context.Context, trace *scenarios.Trace, send func(any)) error {
	var skipped []string
	var replayed playback
	err := e.stepper.use(trace.Scenario, func(table *sim.Table) (err error) {
		if trace.Steps, skipped, err = fit(table.Start(), trace.Steps); err == nil {
			replayed, err = playOn(table, trace)
		}
		return err
	})
	if err == nil {
		send(reports.NewWalk(trace, replayed.listing, skipped))
	}
	return err
}

// fit sorts steps into those that are possible at their turn and those that are not.
func fit(state *sim.State, steps []string) (played, skipped []string, err error) {
	for _, name := range steps {
		_, err := state.Play([]string{name})
		if impossible, ok := errors.AsType[*sim.ImpossibleStep](err); ok {
			i := slices.IndexFunc(impossible.Possible, func(other string) bool { return butForCount(other) == butForCount(name) })
			if i < 0 {
				skipped = append(skipped, reports.Printable(name))
				continue
			}
			name = impossible.Possible[i]
			_, err = state.Play([]string{name})
		}
		if err != nil {
			return nil, nil, err
		}
		played = append(played, name)
	}
	return played, skipped, nil
}

// butForCount drops the count from the name of a step on sealed(g, n). Under another design the
// same reply may carry another count.
func butForCount(step string) string {
	if strings.Contains(step, " "+string(fence.Sealed)+"(") {
		step, _, _ = strings.Cut(step, ",")
	}
	return step
}
