package proof

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// unbounded is the default scenario with no limit, and with pairs of a choice and its value.
func unbounded(choices ...string) fence.Config {
	config := fence.Default()
	for pair := range slices.Chunk(choices, 2) {
		config.Design = config.Design.With(pair[0], pair[1])
	}
	for _, l := range config.Limits() {
		*l.Value = fence.Any
	}
	return config
}

func keptBy(proof Proof) (text string) {
	for _, kept := range proof.Kept {
		text += kept.Bound + " (" + kept.Because + ")"
	}
	return text
}

// A design choice that the proof refuses, or that it cannot decide, shows here.
func TestEveryChoiceGetsTheVerdictsOfTheDefaultCheck(t *testing.T) {
	t.Parallel()
	remaining := map[string]string{
		"stale-yes=open-next": "generations", "token=not-on-labels": "generations", "token=not-on-seals": "generations",
	}
	for i, choice := range fence.Default().Design.Choices() {
		for _, value := range choice.Values[min(i, 1):] {
			name := choice.Key + "=" + value
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				config := unbounded(choice.Key, value)
				if remaining[name] != "" {
					needs.CI(t)
				}
				proof, err := proverOf(config).Prove(t.Context(), check)
				if err != nil {
					t.Fatal(err)
				}
				if kept := keptBy(proof); (kept == "") != (remaining[name] == "") || !strings.Contains(kept, remaining[name]) {
					t.Errorf("the bounds that remain are %q, want %q", kept, remaining[name])
				}
				requireDecided(t, proof)
			})
		}
	}
}

// A proof compares three generations of two attempts. That no handler looks at higher numbers is tested here.
func TestLaterGenerationsAndAttemptsAreAlikeToo(t *testing.T) {
	needs.CI(t)
	t.Parallel()
	for _, choice := range fence.Default().Design.Choices() {
		for _, value := range choice.Values[1:] {
			config := unbounded(choice.Key, value)
			config.Bounds = fence.Bounds{Attempts: 3, Generations: 5, Retries: 1, Answers: []fence.Answer{fence.Yes}}
			config.Faults = fence.Faults{Strays: 1, Restarts: fence.Restarts{Log: 1}}
			a := proverOf(config).argue(t.Context())
			byGeneration := a.system(config).Gate.Scope() == fence.OneGeneration
			if !byGeneration {
				config.Bounds.Generations = 1
			}
			err := func() (err error) {
				defer sim.Recover(&err)
				a.cutter(round{}).cutAttempts(config, byGeneration)
				return nil
			}()
			if err != nil {
				t.Errorf("%s=%s: %v", choice.Key, value, err)
			}
		}
	}
}

// These hold only because of a limit, so they need the finer rounds, or must not be widened past it.
func TestLimitsThatRemainStillCount(t *testing.T) {
	t.Parallel()
	yes := []fence.Answer{fence.Yes}
	for name, c := range map[string]struct {
		key, value string
		bounds     fence.Bounds
		faults     fence.Faults
		property   string
		holds      bool
	}{
		"one label is accepted once":        {"accept", "every", fence.Bounds{}, fence.Faults{Drops: fence.Any}, fence.AtMostOneAuth, true},
		"a retry brings a second":           {"accept", "every", fence.Bounds{Retries: fence.Any}, fence.Faults{}, fence.AtMostOneAuth, false},
		"retries repeat no open":            {"repeat-open", "reset", fence.Bounds{Retries: fence.Any}, fence.Faults{}, fence.AtMostOneCompensation, true},
		"one duplicate compensates no more": {"repeat-open", "reset", fence.Bounds{Retries: fence.Any}, fence.Faults{Duplicates: 1}, fence.AtMostOneCompensation, true},
		"a label that is never lost comes":  {"seal", "after-label", fence.Bounds{Retries: fence.Any}, fence.Faults{Duplicates: fence.Any}, fence.EveryGenerationSeals, true},
		"any number of retries runs out":    {"seal", "after-label", fence.Bounds{Retries: fence.Any}, fence.Faults{Drops: 1}, fence.EveryGenerationSeals, false},
		"calls that never overlap":          {"fence", "at-gate", fence.Bounds{Overlap: 1}, fence.Faults{Duplicates: fence.Any}, fence.Linearizable, true},
	} {
		config := fence.Config{Design: fence.Default().Design.With(c.key, c.value), Bounds: c.bounds, Faults: c.faults}
		config.Bounds.Attempts = fence.Any
		config.Bounds.Generations = fence.Any
		config.Bounds.Answers = yes
		proof, err := proverOf(config).Outline(t.Context())
		if err != nil || slices.Contains(proof.Holds, c.property) != c.holds {
			t.Errorf("%s: the proof has %v, %v", name, proof.Holds, err)
		}
		requireDecided(t, proof)
	}
}

func TestAClockKeepsEveryBound(t *testing.T) {
	t.Parallel()
	config := unbounded()
	config.Bounds.MaxDelay = "10s"
	config.Design.TombstoneTTL = "30s"
	proof, err := proverOf(config).Prove(t.Context(), check)
	if err != nil || proof.Holds != nil || proof.Covered.Unbounded() != nil || !strings.Contains(keptBy(proof), "a clock") {
		t.Errorf("got %+v, %v", proof, err)
	}
}

func TestEveryBudgetCanBeAny(t *testing.T) {
	t.Parallel()
	for _, budget := range input.Settings(unbounded().Faults) {
		if budget.Text() != strconv.Itoa(fence.Any) {
			t.Errorf("faults.%s lacks the tag any", budget.Key)
		}
	}
}

func TestAProofThatIsCutShortProvesNothing(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	proof, err := proverOf(unbounded()).Prove(ctx, check)
	if !errors.Is(err, context.Canceled) || proof.Holds != nil || proof.Instance.Unbounded() != nil {
		t.Errorf("got %+v, %v", proof, err)
	}
}

func BenchmarkProve(b *testing.B) {
	for b.Loop() {
		proof, err := proverOf(unbounded()).Prove(b.Context(), check)
		if err != nil || len(proof.Holds) != len(fence.Properties) {
			b.Fatal(proof, err)
		}
	}
}
