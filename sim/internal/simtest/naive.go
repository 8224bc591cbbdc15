package simtest

import (
	"errors"
	"flag"
	"fmt"
	"math/big"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

// Tests are seeded, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

// An answer is what all engines must agree on.
type answer struct {
	States int64
	Marks  sim.Marks
	// Shortest has the steps and faults of each counterexample, and Cheapest the fewest faults of any.
	Shortest map[int][2]int
	Cheapest map[int]int
	Unjudged sim.Marks
}

// Check holds an engine to a naive search of one random model, from the start or a few steps on.
func Check(t *rapid.T, engine sim.Engine) {
	recipe := DrawRecipe(t)
	prefix := rapid.SliceOfN(rapid.IntRange(0, 99), 0, 2).Draw(t, "prefix")
	begin := func(calls map[string]int) (answer, *sim.Table, *sim.State) {
		a := answer{Shortest: map[int][2]int{}, Cheapest: map[int]int{}}
		table := recipe.Table(calls)
		state := table.Start()
		for _, choice := range prefix {
			if steps := state.Steps(); len(steps) > 0 {
				state.Do(steps[choice%len(steps)], nil)
			}
		}
		if state.Halted {
			t.Skip("there is nothing to search")
		}
		return a, table, state
	}
	reachable, called := map[string]int{}, map[string]int{}
	want, table, start := begin(reachable)
	graph := explore(t, table, start, &want)

	got, table, start := begin(called)
	result, err := engine(t.Context(), table, sim.Options{From: start})
	if isGap(err) != (want.Unjudged != 0 && want.Marks&table.Breakable() == 0) || err != nil && !isGap(err) {
		t.Fatalf("with %+v, the error is %v", want, err)
	}
	got.States = result.States.Int64()
	got.Marks = result.Marks
	got.Unjudged = result.Unjudged
	for property, path := range result.Paths {
		got.Shortest[property] = [2]int{len(path), follow(t, table, start.Clone(), path, property)}
		got.Cheapest[property] = sum(result.Cheapest[property])
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-naive +engine:\n%s", diff)
	}
	for call, times := range called {
		// One handler serves both a restart and a recovery.
		if times != reachable[call] && times != 1 || reachable[call] == 0 {
			t.Fatalf("%q ran %d times; reached by a history: %v", call, times, reachable[call] > 0)
		}
	}
	if result.Counts != nil {
		if want, got := graph.count(), fmt.Sprint(*result.Counts); want != got {
			t.Fatalf("counts %s, want %s", got, want)
		}
	}
	for property := range table.Properties {
		until, err := engine(t.Context(), table, sim.Options{From: start, Until: 1 << property})
		if err != nil && !isGap(err) || until.Marks.Has(property) != want.Marks.Has(property) {
			t.Fatalf("until property %d: marks %b, want as in %b; error %v", property, until.Marks, want.Marks, err)
		}
		if shortest, ok := want.Shortest[property]; ok && len(until.Paths[property]) != shortest[0] {
			t.Fatalf("until property %d: %d steps, want %d", property, len(until.Paths[property]), shortest[0])
		}
	}
	wanted := sim.Marks(rapid.IntRange(1, 1<<len(table.Properties)-1).Draw(t, "wanted"))
	CheckHurried(t, engine, table, start, wanted, want.Marks)
}

// CheckHurried holds the searches that may do less, as they need only the wanted marks, to all the marks that there are.
func CheckHurried(t *rapid.T, engine sim.Engine, table *sim.Table, start *sim.State, wanted, all sim.Marks) {
	needed, err := engine(t.Context(), table, sim.Options{From: start, Needs: wanted, NoPaths: true})
	if err != nil && !isGap(err) || needed.Marks&wanted != all&wanted || needed.Marks&^all != 0 {
		t.Fatalf("with a need for %b: marks %b, want as in %b; error %v", wanted, needed.Marks, all, err)
	}
	first, err := engine(t.Context(), table, sim.Options{From: start, Until: wanted, AnyPath: true})
	if err != nil && !isGap(err) || (len(first.Paths) == 0) != (all&wanted == 0) || first.Marks&^all != 0 {
		t.Fatalf("for any path to %b: %d paths and marks %b, want as in %b; error %v", wanted, len(first.Paths), first.Marks, all, err)
	}
	for property, path := range first.Paths {
		follow(t, table, start.Clone(), path, property)
	}
}

func isGap(err error) bool {
	_, gap := errors.AsType[verdict.Gap](err)
	return gap
}

// follow checks that a path is possible and breaks the property, and returns the faults spent by its end.
func follow(t *rapid.T, table *sim.Table, state *sim.State, path []sim.Step, property int) int {
	marks := state.Judge(nil)
	events, err := state.Play(table.Names(path))
	if len(events) > 0 {
		marks = events[len(events)-1].Marks
	}
	if err != nil || !marks.Has(property) {
		t.Fatalf("%q does not break property %d: %v", table.Names(path), property, err)
	}
	return sum(table.Spent(state.Left))
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

type vertex struct {
	quiet bool
	arcs  []arc
}

type arc struct {
	to       *vertex
	findings []sim.Finding
}

// explore is a breadth-first search on sim.State alone.
func explore(t *rapid.T, table *sim.Table, start *sim.State, a *answer) *vertex {
	vertices := map[string]*vertex{start.Key(): {}}
	halt := &vertex{quiet: true}
	a.note(start.Judge(nil), table, 0, sum(table.Spent(start.Left)))
	a.Unjudged = table.OfKind(sim.AtRest)
	for depth, layer := 1, []*sim.State{start}; len(layer) > 0; depth++ {
		var next []*sim.State
		for _, from := range layer {
			v := vertices[from.Key()]
			v.quiet = from.Quiet()
			if v.quiet {
				a.Unjudged = 0
			}
			if len(from.Undecided) == 0 {
				a.States++
			}
			for _, step := range from.Steps() {
				to := from.Clone()
				event := to.Tell(step)
				a.note(event.Marks, table, depth, sum(table.Spent(to.Left)))
				for i, part := range table.Parts {
					part.Steps(to.Parts[i]) // an engine may ask this even where the history ends
				}
				target := halt
				if !to.Halted {
					key := to.Key()
					if vertices[key] == nil {
						vertices[key] = &vertex{}
						next = append(next, to)
					}
					target = vertices[key]
				}
				v.arcs = append(v.arcs, arc{target, event.Findings})
			}
		}
		layer = next
		if len(vertices) > 1500 {
			t.Skip("too large to search naively")
		}
	}
	return vertices[start.Key()]
}

func (a *answer) note(marks sim.Marks, table *sim.Table, depth, faults int) {
	a.Marks |= marks &^ sim.Halt
	for property := range (marks & table.Breakable()).All() {
		best, found := a.Shortest[property]
		if !found || best[0] == depth && faults < best[1] {
			a.Shortest[property] = [2]int{depth, faults}
		}
		if !found || faults < a.Cheapest[property] {
			a.Cheapest[property] = faults
		}
	}
}

// count sorts the histories by which observers saw and which broke, as the ratio is defined.
func (v *vertex) count() string {
	type class struct{ seen, broke uint }
	memo := map[*vertex]map[class]*big.Int{}
	cyclic := false
	var histories func(*vertex) map[class]*big.Int
	histories = func(v *vertex) map[class]*big.Int {
		if known, visited := memo[v]; visited {
			cyclic = cyclic || known == nil
			return known
		}
		memo[v] = nil
		own := map[class]*big.Int{}
		if v.quiet {
			own[class{}] = big.NewInt(1)
		}
		for _, arc := range v.arcs {
			for c, n := range histories(arc.to) {
				for _, finding := range arc.findings {
					c.seen |= map[string]uint{"seen": 1}[finding.Property] << finding.By
					c.broke |= map[string]uint{"agreed": 1}[finding.Property] << finding.By
				}
				if own[c] == nil {
					own[c] = new(big.Int)
				}
				own[c].Add(own[c], n)
			}
		}
		memo[v] = own
		return own
	}
	classes := histories(v)
	if cyclic {
		return fmt.Sprint(sim.Counts{Unbounded: true})
	}
	counts := sim.Counts{Histories: new(big.Int), Numerator: new(big.Int), Denominator: new(big.Int)}
	for c := range classes {
		counts.Histories.Add(counts.Histories, classes[c])
		for seen := c.seen; seen != 0; seen &= seen - 1 {
			counts.Denominator.Add(counts.Denominator, classes[c])
			if seen&-seen&c.broke == 0 {
				counts.Numerator.Add(counts.Numerator, classes[c])
			}
		}
	}
	return fmt.Sprint(counts)
}
