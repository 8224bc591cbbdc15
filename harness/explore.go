package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/model/input"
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
}

// NewExplorer returns an explorer that opens at the end of a trace, which may have no steps.
// The trace must fit its scenario, unless that was changed.
func NewExplorer(start *scenarios.Trace, checker Checker, timeout time.Duration) (*Explorer, error) {
	if !start.Scenario.Changed {
		if _, err := play(start); err != nil {
			return nil, err
		}
	}
	return &Explorer{start, checker, timeout, make(chan struct{}, 1), map[fence.Design]*survey{}}, nil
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
func walk(_ context.Context, trace *scenarios.Trace, send func(any)) error {
	var skipped []string
	replayed, err := play(trace)
	if _, misfit := errors.AsType[*sim.ImpossibleStep](err); misfit {
		if trace.Steps, skipped, err = fit(trace); err == nil {
			replayed, err = play(trace)
		}
	}
	if err == nil {
		send(reports.NewWalk(trace.Scenario, replayed.listing, skipped))
	}
	return err
}

// fit sorts a trace's steps into those that are possible at their turn and those that are not.
func fit(trace *scenarios.Trace) (played, skipped []string, err error) {
	system := trace.Scenario.System()
	defer system.Close()
	state := system.Model().Table().Start()
	for _, name := range trace.Steps {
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
