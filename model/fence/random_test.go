package fence_test

import (
	"flag"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
	"github.com/fencesim/fencesim/sim/linear"
	"github.com/fencesim/fencesim/sim/symbolic"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// drawScenario draws any design, with bounds and faults that are this many units above the smallest.
func drawScenario(t *rapid.T, units int) scenarios.Scenario {
	s := scenarios.Default()
	for _, choice := range rapid.SliceOfN(rapid.SampledFrom(s.Design.Choices()), 0, 6).Draw(t, "choices") {
		s.Design = s.Design.With(choice.Key, rapid.SampledFrom(choice.Values[1:]).Draw(t, choice.Key))
	}
	other := rapid.SampledFrom(s.Bounds.Answers).Draw(t, "answer")
	s.Bounds, s.Faults = fence.Bounds{Attempts: 1, Generations: 1, Answers: []fence.Answer{fence.Yes, other}}, fence.Faults{}
	r := &s.Faults.Restarts
	knobs := []*int{
		&s.Faults.Duplicates, &s.Faults.Strays, &r.Log, &s.Bounds.Generations, &s.Bounds.Retries, &s.Faults.Drops, &r.Planner, &r.Lane, &r.Server, &s.Bounds.Attempts,
	}
	for _, knob := range rapid.SliceOfN(rapid.IntRange(0, len(knobs)-1), units/2, units).Draw(t, "knobs") {
		*knobs[knob]++
	}
	return s
}

func TestEnginesAgree(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		system := drawScenario(t, 3).System(fence.ToPlay)
		want, err := explicit.Engine{GiveUpAfter: 100_000}.Search(t.Context(), system.Model().Table(), sim.Options{})
		if err != nil {
			t.Skip(err)
		}
		got, err := symbolic.Search(t.Context(), system.Model().Table(), sim.Options{})
		if diff := cmp.Diff(summarize(want), summarize(got)); err != nil || diff != "" {
			t.Fatalf("error %v; -explicit +symbolic:\n%s", err, diff)
		}
	})
}

func summarize(result sim.Result) []string {
	lines := []string{fmt.Sprintf("%v states, marks %b", result.States, result.Marks)}
	for _, property := range slices.Sorted(maps.Keys(result.Paths)) {
		faults := 0
		for _, n := range result.Cheapest[property] {
			faults += n
		}
		lines = append(lines, fmt.Sprintf("property %d: %d steps, %d faults at the least", property, len(result.Paths[property]), faults))
	}
	return lines
}

// The symbolic engine counts nothing, so past a million states the ratio rests on one witness.
func TestRatioWitnessAgreesWithCounts(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		system := drawScenario(t, 2).System(fence.ToPlay)
		system.RememberLate = true
		table := system.Model().Table()
		found, err := explicit.Engine{CountUpTo: explicit.Always, GiveUpAfter: 50_000}.Search(t.Context(), table, sim.Options{})
		if err != nil {
			t.Skip(err)
		}
		counts := found.Counts
		if below := found.Marks&table.Marks(fence.RatioBelowOne) != 0; below != (counts.Numerator.Cmp(counts.Denominator) < 0) {
			t.Errorf("the witness says below 1 is %v, but the ratio is %v/%v", below, counts.Numerator, counts.Denominator)
		}
		if late := found.Marks&table.Marks(fence.LateLabel) != 0; late != (counts.Denominator.Sign() > 0) {
			t.Errorf("the witness of a late label is %v, but the denominator is %v", late, counts.Denominator)
		}
	})
}

func TestMonitorAgreesWithPorcupineOnEveryHistory(t *testing.T) {
	t.Parallel()
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		table := drawScenario(t, 2).System(fence.ToPlay).Model().Table()
		found, err := explicit.Engine{CountUpTo: explicit.Always, GiveUpAfter: 2000}.Search(t.Context(), table, sim.Options{})
		if err != nil || found.Counts.Histories.Cmp(big.NewInt(5000)) > 0 {
			t.Skip("too many histories to list")
		}
		var histories int64
		var walk func(*sim.State, []any, sim.Marks)
		walk = func(state *sim.State, facts []any, marks sim.Marks) {
			if state.Quiet() {
				var calls linear.History
				calls.Record(facts)
				monitor := marks&table.Marks(fence.Linearizable) == 0
				if monitor != calls.Linearizable(fence.Contract{}.Specification()) {
					t.Fatalf("the monitor says %v, and porcupine the opposite, of %v", monitor, facts)
				}
				histories++
				verdicts[monitor]++
			}
			for _, step := range state.Steps() {
				next, facts := state.Clone(), facts
				raised := next.Do(step, func(outcome *sim.Outcome) { facts = append(facts, outcome.Facts...) })
				walk(next, facts, marks|raised)
			}
		}
		if walk(table.Start(), nil, 0); histories != found.Counts.Histories.Int64() {
			t.Fatalf("%d histories were listed, and %v counted", histories, found.Counts.Histories)
		}
	})
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("the histories did not have both verdicts: %v", verdicts)
	}
}

func TestDeepCounterexampleUnderLargeBounds(t *testing.T) {
	t.Parallel()
	scenario, _ := scenarios.Default().With("design.token=not-on-labels", "faults.duplicates=0", "faults.strays=0", "faults.restarts.planner=0", "bounds.attempts=2")
	result, err := harness.Checker{NoExplain: true}.Check(t.Context(), protocol.Of(scenario))
	if err != nil || result.Engine != "symbolic" || len(result.Listings) != 1 || len(result.Listings[0].Steps) != 19 {
		t.Fatalf("want one listing of 19 steps from the symbolic engine; got %+v, %v", result, err)
	}
}

func TestRatioWithoutCounts(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]reports.Ratio{
		"fence=at-append": reports.RatioOne, "fence=at-gate": reports.RatioBelowOne, "accept=every": reports.RatioOne, "repeat-open=reset": reports.RatioBelowOne,
	} {
		scenario, _ := scenarios.Default().With("design." + choice)
		result, err := harness.Checker{NoExplain: true}.Check(t.Context(), protocol.Of(scenario))
		if err != nil || *result.Acceptance != (reports.Acceptance{Ratio: want}) {
			t.Errorf("%s: %+v, %v; want %s and no terms", choice, result.Acceptance, err, want)
		}
	}
}
