package main

import (
	"math/big"
	"testing"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
	"github.com/fencesim/fencesim/sim/symbolic"
)

var engines = map[string]sim.Engine{"symbolic": symbolic.Search, "explicit": explicit.Engine{CountUpTo: 1000}.Search}

func TestPublishedCounts(t *testing.T) {
	for n, states := range map[int]int64{3: 288, 5: 8832, 6: 50816, 10: 61515776} {
		for name, search := range engines {
			if name == "explicit" && n == 10 {
				continue
			}
			result, err := search(t.Context(), twoPhase(settings{N: n}).Table(), sim.Options{})
			if err != nil || result.States.Int64() != states || result.Marks != 0 {
				t.Errorf("%s, n=%d: %v states, marks %b, error %v; want %d states", name, n, result.States, result.Marks, err, states)
			}
			if name == "explicit" && n == 3 && !result.Counts.Unbounded {
				t.Errorf("a message that stays deliverable makes a cycle, but %v histories were counted", result.Counts.Histories)
			}
		}
	}
}

func TestFiftyManagers(t *testing.T) {
	const n = 50
	want := new(big.Int)
	for _, base := range []int64{6, 4, 2} {
		want.Add(want, new(big.Int).Exp(big.NewInt(base), big.NewInt(n), nil))
	}
	result, err := symbolic.Search(t.Context(), twoPhase(settings{N: n}).Table(), sim.Options{})
	if err != nil || result.States.Cmp(want) != 0 || result.Marks != 0 {
		t.Errorf("%v states, marks %b, error %v; want %v states", result.States, result.Marks, err, want)
	}
}

func TestHastyCommitIsCaught(t *testing.T) {
	for name, search := range engines {
		result, err := search(t.Context(), twoPhase(settings{N: 3, Hasty: true}).Table(), sim.Options{})
		if err != nil || len(result.Paths[0]) != 5 {
			t.Errorf("%s: a counterexample of %d steps, error %v; want 5 steps", name, len(result.Paths[0]), err)
		}
	}
}
