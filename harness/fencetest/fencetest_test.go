package fencetest

import (
	"context"
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencesim/fencesim/examples/gates/memory"
	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
)

// The example pauses just where the built-in gate does, so the two must have the very same histories.
func TestAGoGateHasTheHistoriesOfTheBuiltInOne(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"smallest", "duplicate", "drop", "stray", "advice", "all-restarts", "two-attempts", "three-answers"} {
		scenario := inMemory(t, memory.New, []Option{Scenario("../../model/fence/testdata/conformance/sound-" + name + ".yaml")}).scenarios()[0]
		supplied, err := harness.Checker{Count: true}.Check(t.Context(), protocol.Of(scenario))
		if err != nil {
			t.Fatal(err)
		}
		scenario.Gate = nil
		builtIn, err := harness.Checker{Count: true}.Check(t.Context(), protocol.Of(scenario))
		if err != nil || supplied.Verdict != reports.Holds || supplied.Histories != builtIn.Histories || *supplied.Acceptance != *builtIn.Acceptance {
			t.Errorf("%s: %s with %s histories and ratio %v, but the built-in gate has %s and %v (%v)",
				name, supplied.Verdict, supplied.Histories, supplied.Acceptance, builtIn.Histories, builtIn.Acceptance, err)
		}
	}
}

// Under a bound on the overlap too, and over several attempts, which the built-in gate then keeps in one part.
func TestAGoGateHasTheHistoriesOfTheBuiltInOneAtAnyOverlap(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for _, overlap := range []string{"bounds.overlap=1", "bounds.overlap=2", "bounds.overlap=0"} {
		options := []Option{Scenario("../../model/fence/testdata/conformance/sound-two-attempts.yaml"), Set(overlap)}
		scenario := inMemory(t, memory.New, options).scenarios()[0]
		supplied, err := harness.Checker{Count: true}.Check(t.Context(), protocol.Of(scenario))
		scenario.Gate = nil
		builtIn, builtInErr := harness.Checker{Count: true}.Check(t.Context(), protocol.Of(scenario))
		if err != nil || builtInErr != nil || supplied.Histories != builtIn.Histories || seen[supplied.Histories] {
			t.Errorf("%s: %s histories, and the built-in gate has %s (%v, %v)", overlap, supplied.Histories, builtIn.Histories, err, builtInErr)
		}
		seen[supplied.Histories] = true
	}
}

// locking is sound only because of its lock. With a second lock, labels and seals take the two in opposite orders.
type locking struct {
	ledger
	first, second *gate.Mutex
}

func (g locking) hold(ctx context.Context, first, second *gate.Mutex, work func()) {
	for _, mutex := range []*gate.Mutex{first, second} {
		if mutex != nil {
			mutex.Lock(ctx)
			defer mutex.Unlock(ctx)
		}
	}
	work()
}

func (g locking) Label(ctx context.Context, id gate.ID, hash, label string) (result gate.Result, _ error) {
	g.hold(ctx, g.first, g.second, func() {
		if result = gate.Reject; g.admits(id, hash, label) {
			gate.Pause(ctx)
			result = g.authorize(id)
		}
	})
	return result, nil
}

func (g locking) Seal(ctx context.Context, id gate.ID) (auths int, err error) {
	g.hold(ctx, g.second, g.first, func() { auths, err = g.ledger.Seal(ctx, id) })
	return auths, err
}

// optimistic gives a label up if its record changed during the pause.
type optimistic struct{ ledger }

func (g optimistic) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	before, admitted := g.jobs[id], g.admits(id, hash, label)
	if gate.Pause(ctx); g.jobs[id] != before {
		return "", gate.ErrFailed
	} else if !admitted {
		return gate.Reject, nil
	}
	return g.authorize(id), nil
}

// slowPlanner pauses in the planner's calls, which must be sent again when a restart cuts them off.
type slowPlanner struct{ ledger }

func (g slowPlanner) Open(ctx context.Context, id gate.ID, hash string) error {
	gate.Pause(ctx)
	return g.ledger.Open(ctx, id, hash)
}

func (g slowPlanner) Seal(ctx context.Context, id gate.ID) (int, error) {
	defer gate.Pause(ctx)
	return g.ledger.Seal(ctx, id)
}

type stamped struct {
	At time.Time `fencesim:"-"`
}

func TestSoundGatesPass(t *testing.T) {
	for name, newGate := range map[string]func() gate.Gate{
		"a lock held across a pause": func() gate.Gate { return locking{newLedger(), new(gate.Mutex), nil} },
		"a call that is given up":    func() gate.Gate { return optimistic{newLedger()} },
		"opens and seals that pause": func() gate.Gate { return slowPlanner{newLedger()} },
		"a field that is left out": withLabel(func(_ context.Context, g *onLabel[stamped], _ gate.ID) error {
			g.state.At = time.Now()
			return nil
		}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			Check(t, newGate, append(slices.Clip(small), Set("bounds.overlap=3"), WholeCalls())...)
		})
	}
}

// withoutRestart hides the optional methods of a gate.
type withoutRestart struct{ gate.Gate }

// forgetful has a dump that leaves out how many labels came too late, and lets the second one through.
type forgetful struct {
	ledger
	late int
}

func (g *forgetful) Dump() any { return g.ledger }

func (g *forgetful) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	if g.jobs[id].Status == gate.Sealed {
		if g.late++; g.late == 2 {
			return g.authorize(id), nil
		}
	}
	return g.ledger.Label(ctx, id, hash, label)
}

func TestNothingDoubtfulPasses(t *testing.T) {
	type none = *onLabel[struct{}]
	var labels atomic.Int64
	for name, c := range map[string]struct {
		newGate func() gate.Gate
		message string
	}{
		"an error": {withLabel(func(context.Context, none, gate.ID) error { return errors.New("disk full") }),
			`(?s)\[gate-answers\].*Observed: it returned an error: disk full`},
		"a panic": {withLabel(func(_ context.Context, _ none, id gate.ID) error { return []error{}[id.Generation] }),
			`(?s)\[gate-answers\].*it panicked at fencetest_test.go:\d+: runtime error: index out of range`},
		"a failure with no cause": {withLabel(func(context.Context, none, gate.ID) error { return gate.ErrFailed }),
			`(?s)\[gate-answers\].*it failed, though no other call had overlapped it`},
		"a deadlock": {func() gate.Gate { return locking{newLedger(), new(gate.Mutex), new(gate.Mutex)} },
			`(?s)\[gate-answers\].*is blocked at fencetest_test.go:\d+.*a deadlock`},
		"a lock that is never released": {withLabel(func(ctx context.Context, g *onLabel[gate.Mutex], _ gate.ID) error {
			g.state.Lock(ctx)
			return nil
		}), `(?s)\[gate-answers\].*a deadlock`},
		"a sync.Mutex across a pause": {withLabel(func(ctx context.Context, g *onLabel[sync.Mutex], _ gate.ID) error {
			g.state.Lock()
			defer g.state.Unlock()
			gate.Pause(ctx)
			return nil
		}), `must be a gate.Mutex\nThe calls: reset; open\(a1, 1\); label\(a1, 1, \w+\)\n`},
		"a call that never ends": {withLabel(func(ctx context.Context, _ none, _ gate.ID) error {
			for {
				gate.Pause(ctx)
			}
		}), `label\(a1, 1, \w+\) has paused 101 times in a row`},
		"no restart": {func() gate.Gate { return withoutRestart{newLedger()} },
			`(?s)inconclusive.*declines a restart.*faults.restarts.log=0`},
		"a fresh id": {withLabel(func(_ context.Context, g *onLabel[struct{ id uint64 }], _ gate.ID) error {
			g.state.id = rand.Uint64()
			return nil
		}), `state\.state\.id`},
		"state that outlives a reset": {withLabel(func(_ context.Context, g none, id gate.ID) error {
			if labels.Add(1)%53 == 0 && g.jobs[id].Status == gate.Open {
				g.authorize(id)
			}
			return nil
		}), `(?s)First: reset; .*Later: reset; `},
		"a dump that hides state": {func() gate.Gate { return &forgetful{ledger: newLedger()} },
			`dump hides state.*\nFirst: reset; .*seal.*label.*\n  → .*\nLater: reset; .*seal.*label.*\n  → `},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needs.Failure(t, c.message, func(t testing.TB) { Check(t, c.newGate, append(slices.Clip(small), Set("bounds.overlap=2"))...) })
		})
	}
}

func TestACounterIsNamed(t *testing.T) {
	t.Parallel()
	counting := withLabel(func(_ context.Context, g *onLabel[struct{ labels int }], _ gate.ID) error {
		g.state.labels++
		return nil
	})
	needs.Failure(t, `never repeats: state\.state\.labels has had \d+ values`, func(t testing.TB) { Check(t, counting, Set("bounds.generations=1", "faults.duplicates=12")) })
}

func TestAHangEndsTheSearch(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	hanging := withLabel(func(_ context.Context, g *onLabel[struct{}], id gate.ID) error {
		if g.jobs[id].Status == gate.Sealed {
			<-release
		}
		return nil
	})
	needs.Failure(t, `(?s)\[gate-answers\].*seal\(g1\).*it hung for 500ms.*could not be followed to their end.*inconclusive`,
		func(t testing.TB) { Check(t, hanging, Timeout(500*time.Millisecond)) })
}

func TestAGateWithoutRestartPassesWhereNoneIsAsked(t *testing.T) {
	t.Parallel()
	Check(t, func() gate.Gate { return withoutRestart{newLedger()} }, slices.Concat(small, []Option{Set("faults.restarts.log=0"), WholeCalls()})...)
}

// seedRapid makes the draws of a test that is not parallel the same in each run.
func seedRapid(t *testing.T, checks string) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true", "rapid.shrinktime": "100ms", "rapid.checks": checks} {
		was := flag.Lookup(name).Value.String()
		t.Cleanup(func() { _ = flag.Set(name, was) })
		_ = flag.Set(name, value)
	}
}

func TestRandomFindsAndShrinksEachReportedFault(t *testing.T) {
	seedRapid(t, "1000")
	for _, name := range slices.Sorted(maps.Keys(reported)) {
		t.Run(name, func(t *testing.T) {
			needs.Failure(t, `(?s)Broken: .*Repeat: fencetest.Replay\(t, newGate, "([^;]*;){1,25}[^;]*\n.*-rapid.seed=`, func(t testing.TB) { Random(t, reported[name].newGate) })
		})
	}
}

// blind dumps nothing at all.
type blind struct{ gate.Gate }

func (blind) Dump() any { return nil }

func (b blind) Restart(ctx context.Context) error { return b.Gate.(gate.Restarter).Restart(ctx) }

func (b blind) Background(ctx context.Context) error {
	if worker, ok := b.Gate.(gate.Worker); ok {
		return worker.Background(ctx)
	}
	return nil
}

func TestAnEmptyDumpHidesNoReportedFault(t *testing.T) {
	for name, fault := range reported {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needs.Failure(t, `dump hides state|\[`+fault.property+`\]`, func(t testing.TB) {
				Check(t, func() gate.Gate { return blind{fault.newGate()} })
			})
		})
	}
}
