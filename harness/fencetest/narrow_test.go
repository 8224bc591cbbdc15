package fencetest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// crowded lets a yes through, seal or no seal, while two other labels are paused.
type crowded struct {
	ledger
	inside *int
}

func (g crowded) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if *g.inside == 2 {
		g.update(id, func(j *job) { j.Auths = 2 })
	}
	*g.inside++
	gate.Pause(ctx)
	*g.inside--
	return g.ledger.Label(ctx, id, hash, label)
}

func (g crowded) Restart(context.Context) error {
	*g.inside = 0
	return nil
}

func checkNarrowing[G gate.Gate](t *testing.T, newGate func() G, narrowing scenarios.Narrowing) reports.Result {
	scenario := inMemory(t, newGate, append(slices.Clip(small), Set("bounds.answers=[yes]"))).scenarios()[0]
	scenario.Narrowing = narrowing
	result, err := harness.Checker{NoExplain: true}.Check(t.Context(), protocol.Of(scenario))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAPassStatesTheOverlapThatItWasNarrowedTo(t *testing.T) {
	t.Parallel()
	const atomic = "open and seal are atomic (they never paused)"
	for narrowing, want := range map[scenarios.Narrowing][]string{
		{States: 10_000, Least: 1}:                   {atomic},
		{States: 10, NarrowStates: 10_000, Least: 1}: {atomic, "at most 2 calls overlap"},
		{States: 10, NarrowStates: 10, Least: 1}:     {"calls never overlap"},
	} {
		result := checkNarrowing(t, func() pausing { return pausing{newLedger(), 2, false} }, narrowing)
		if result.Verdict != reports.Holds || !slices.Equal(result.Provided, want) {
			t.Errorf("%+v: %s, provided %q", narrowing, result.Verdict, result.Provided)
		}
	}
}

func TestAPassStatesThatItsJumpsWereNarrowed(t *testing.T) {
	t.Parallel()
	check := func(states int, delay string) reports.Result {
		forgets := openForgets(func(age time.Duration) bool { return age >= time.Minute })
		scenario := inMemory(t, forgets.newGate, oneOfEach("bounds.max-delay="+delay)).scenarios()[0]
		scenario.Narrowing = scenarios.Narrowing{AfterJumps: states}
		result, err := harness.Checker{NoExplain: true}.Check(t.Context(), protocol.Of(scenario))
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	for states, want := range map[int]bool{1: true, 100_000: false} {
		result := check(states, "10s")
		if narrowed := strings.Contains(fmt.Sprint(result.Provided), "only between calls"); result.Verdict != reports.Holds || narrowed != want {
			t.Errorf("with %d states: %s, provided %q", states, result.Verdict, result.Provided)
		}
	}
	if result := check(1, "2m"); result.Verdict != reports.Violated {
		t.Errorf("a tombstone that expires between two calls %s", result.Verdict)
	}
}

func TestAViolationThatAWideSearchSawIsNotLostByNarrowing(t *testing.T) {
	t.Parallel()
	newGate := func() crowded { return crowded{newLedger(), new(int)} }
	var cutShort bool
	for states := 10; states < 100; states += 10 {
		result := checkNarrowing(t, newGate, scenarios.Narrowing{States: states, NarrowStates: 10_000, Least: 1})
		if result.Verdict == reports.Violated && result.Listings == nil || cutShort && result.Verdict != reports.Violated {
			t.Errorf("with %d states: %+v", states, result)
		}
		cutShort = cutShort || result.Verdict == reports.Violated && result.Reason != ""
	}
	if !cutShort {
		t.Error("no wide search was given up after it had seen the violation")
	}
}

func TestAnOverlapThatTheUserSetsIsNeverNarrowed(t *testing.T) {
	for assignment, narrows := range map[string]bool{"bounds.overlap=0": false, "bounds.overlap=3": false, "faults.drops=1": true} {
		all, err := scenarios.ForGates([]string{assignment})
		if err != nil || (all[0].Narrowing != scenarios.Narrowing{}) != narrows {
			t.Errorf("%s: %+v, %v", assignment, all[0].Narrowing, err)
		}
	}
}
