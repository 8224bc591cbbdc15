package timed

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/simtest"
)

const maxTestSteps = 60

func TestEveryHistoryIsOneThatTheModelAllows(t *testing.T) {
	kinds := map[sim.StepKind]bool{}
	rapid.Check(t, func(t *rapid.T) {
		recipe := simtest.DrawRecipe(t)
		plan := Plan{
			Copies: 1, MaxSteps: maxTestSteps, Duplicates: 0.3, Drops: 0.2, Redelivery: "5ms", Downtime: "30ms",
			Rule: func(in *sim.Input) Rule { return Rule{Delay: "1ms to 40ms", Kind: in.Kind.String(), Chance: 0.5} },
		}
		table := recipe.Table(map[string]int{})
		simulator, err := New(table, plan)
		if err != nil {
			t.Fatal(err)
		}
		var steps []sim.Step
		var draw Draw
		for number := range uint64(12) {
			steps = nil
			draw = Draw{Number: number, Hunt: number%2 == 1}
			history, err := simulator.Draw(t.Context(), draw, func(step Step) {
				steps = append(steps, step.Step)
				kinds[step.Kind] = true
			})
			if err != nil {
				t.Fatal(err)
			}
			requireAllowed(t, table, steps, history)
			for property := range (history.Marks & table.Breakable()).All() {
				path, _ := simulator.Path(t.Context(), draw, history.Breaks[property])
				if _, err := Shrink(table, path, property); err != nil {
					t.Fatal(err)
				}
				break
			}
		}

		// What a simulator has learned from earlier draws must not show in a later one.
		fresh := recipe.Table(map[string]int{})
		var again []sim.Step
		simulator, _ = New(fresh, plan)
		_, err = simulator.Draw(t.Context(), draw, func(step Step) { again = append(again, step.Step) })
		if err != nil || !slices.Equal(fresh.Names(again), table.Names(steps)) {
			t.Fatalf("a fresh simulator draws %q, not %q; error %v", fresh.Names(again), table.Names(steps), err)
		}
	})
	if len(kinds) != int(sim.Begin)+1 {
		t.Errorf("some kind of step was never drawn: %v", kinds)
	}
}

// requireAllowed replays a history on sim.State.
func requireAllowed(t *rapid.T, table *sim.Table, steps []sim.Step, history *History) {
	state := table.Start()
	marks := state.Judge(nil)
	rested := state.Quiet()
	for i, step := range steps {
		if !slices.Contains(state.Steps(), step) {
			t.Fatalf("step %d of %q is not possible", i+1, table.Names(steps))
		}
		marks |= state.Do(step, nil)
		rested = rested || state.Quiet()
	}
	if marks != history.Marks || rested != history.Rested || !slices.Equal(table.Spent(state.Left), history.Spent) {
		t.Fatalf("%q has the marks %b and rested %v, but was drawn as %+v", table.Names(steps), marks, rested, *history)
	}
	if !state.Quiet() && !state.Halted && !table.Persistent && len(steps) < maxTestSteps {
		t.Fatalf("%q ends while %q can happen", table.Names(steps), table.Names(state.Steps()))
	}
}
