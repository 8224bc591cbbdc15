package fencetest

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// secretive keeps a list of the labels that it has had out of its dump, and lets a yes through after
// the seal if that list is to its liking. Each entry says what the label met.
type secretive struct {
	ledger
	had     []string
	paused  int
	relents func(had []string) bool
}

func (g *secretive) Dump() any { return g.ledger }

func (g *secretive) Restart(context.Context) error {
	g.paused = 0
	return nil
}

func (g *secretive) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	g.had = append(g.had, fmt.Sprintf("%s %s beside %d", g.jobs[id].Status, label, g.paused))
	if g.admits(id, hash, label) {
		g.paused++
		gate.Pause(ctx)
		g.paused--
	}
	if g.jobs[id].Status == gate.Sealed && label == "yes" && g.relents(g.had) {
		return g.authorize(id), nil
	}
	return g.ledger.Label(ctx, id, hash, label)
}

func count(list []string, entry string) int {
	return len(slices.DeleteFunc(slices.Clone(list), func(other string) bool { return other != entry }))
}

// Each gate is refused with every guard in place, and passes with just one of them taken away.
func TestEachGuardCatchesAGateThatNoOtherDoes(t *testing.T) {
	for guard, c := range map[string]struct {
		relents func(had []string) bool
		remove  func(*live.Effort)
		options []string
	}{
		"second ways": {
			func(had []string) bool { return count(had, "sealed unknown beside 2") > 0 },
			func(e *live.Effort) { e.Ways, e.Tries = 0, 0 },
			[]string{"bounds.answers=[yes,unknown]"},
		},
		"repeats": {
			func(had []string) bool { return count(had, "sealed yes beside 0") > 6 },
			func(e *live.Effort) { e.Repeats = 0 },
			[]string{"bounds.answers=[yes]", "bounds.retries=5", "bounds.overlap=1"},
		},
		"random histories": {
			func(had []string) bool { return count(had, "open no beside 0") > 0 },
			func(e *live.Effort) { e.Histories = 0 },
			[]string{"bounds.answers=[yes,no]", "bounds.retries=2", "design.seal=after-label", "faults.restarts.log=0"},
		},
	} {
		t.Run(guard, func(t *testing.T) {
			t.Parallel()
			check := func(t testing.TB, change func(*live.Effort)) {
				options := append(slices.Clip(small), Set(c.options...))
				s := inMemory(t, func() *secretive { return &secretive{ledger: newLedger(), relents: c.relents} }, options)
				change(&s.supply.Effort)
				s.check()
			}
			needs.Failure(t, "dump hides state", func(t testing.TB) { check(t, func(*live.Effort) {}) })
			check(t, c.remove)
		})
	}
}

// With no spot check after the search, only the comparison of each replay is left to catch this gate.
func TestAReplayCatchesWhatOutlivesAReset(t *testing.T) {
	t.Parallel()
	resets := 0
	needs.Failure(t, "a reset leaves something behind", func(t testing.TB) {
		s := inMemory(t, func() ledger {
			g := newLedger()
			resets++
			if resets > 2 {
				g.update(gate.ID{Attempt: "a1", Generation: 1}, func(j *job) { j.Status = gate.Sealed })
			}
			return g
		}, append(slices.Clip(small), WholeCalls()))
		s.supply.Effort = live.Effort{}
		s.check()
	})
}

// This gate is faulty in the search and in the spot checks after it, and sound from then on.
func TestACounterexampleThatAFreshGateDoesNotRepeatIsRefused(t *testing.T) {
	t.Parallel()
	starts := 0
	newGate := withLabel(func(_ context.Context, g *onLabel[bool], id gate.ID) error {
		if starts <= 2 && g.jobs[id].Status == gate.Sealed {
			g.authorize(id)
		}
		return nil
	})
	needs.Failure(t, "but not on a fresh gate", func(t testing.TB) {
		s := inMemory(t, newGate, append(slices.Clip(small), WholeCalls()))
		start := s.supply.Start
		s.supply.Start = func(config fence.Config) live.Driver {
			starts++
			return start(config)
		}
		s.check()
	})
}
