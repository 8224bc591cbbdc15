// Package simtest holds engines to the plain meaning of a model, on random models that use every
// feature of package sim.
package simtest

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/sim"
)

// A Recipe makes the same random model each time.
type Recipe struct {
	Seed          uint64
	Parts, States int
	Faults        map[string]int
	// Loops lets own steps go on for ever. The others turn on the feature of that name.
	Loops, Persistent, Ordered, Ready, Starts, Invariants, Unanimous bool
}

// DrawRecipe draws a model that is small enough to search naively.
func DrawRecipe(t *rapid.T) Recipe {
	oneIn := func(n int, name string) bool { return rapid.IntRange(1, n).Draw(t, name) == n }
	r := Recipe{
		Seed: rapid.Uint64().Draw(t, "seed"), Parts: rapid.IntRange(1, 4).Draw(t, "parts"), States: rapid.IntRange(2, 3).Draw(t, "states"),
		Persistent: oneIn(5, "persistent"), Loops: oneIn(4, "loops"), Ready: oneIn(3, "ready"), Starts: oneIn(4, "starts"),
		Invariants: oneIn(3, "invariants"), Unanimous: oneIn(3, "unanimous"), Faults: map[string]int{"glitches": 0},
	}
	r.Ordered = !r.Persistent && oneIn(3, "ordered")
	kinds := []string{sim.Duplicates, sim.Drops, "glitches", sim.Restarts("n0"), sim.Crashes("n0")}
	if r.Parts > 2 {
		kinds = append(kinds[:4], sim.Restarts("n1"), sim.Crashes("n0", "n1"), sim.Partitions("n0"), sim.Partitions("n1"))
	}
	for _, fault := range rapid.SliceOfN(rapid.SampledFrom(kinds), 0, 3).Draw(t, "faults") {
		r.Faults[fault]++
	}
	return r
}

type input struct{ kind, from, to int }

// Kinds from here on are own steps.
const (
	tick = iota + 2
	glitch
	together
	vote
	faultyVote
)

func address(part int) sim.Address {
	return sim.Address{Node: fmt.Sprint("n", part/2), Part: fmt.Sprint(part)}
}

// Table compiles the model. Each call of a handler is entered in calls.
func (r Recipe) Table(calls map[string]int) *sim.Table {
	model := &sim.Model[input]{
		Properties: []sim.Property{
			{Name: "safe"}, {Name: "agreed"}, {Name: "done", Kind: sim.AtRest}, {Name: "seen", Kind: sim.Sometimes},
			{Name: "invariant"}, {Name: "converged", Kind: sim.AtRest},
		},
		Ratio:  sim.Ratio{Among: "seen", Unless: "agreed"},
		Faults: r.Faults, Optional: []string{"glitches"}, Persistent: r.Persistent,
		Route:      func(m input) (sim.Address, sim.Address) { return address(m.from), address(m.to) },
		Droppable:  func(m input) bool { return m.kind == 0 },
		AssumePure: true, // so that each call is counted once
	}
	if r.Ordered {
		model.Ordered = func(m input) bool { return m.kind == 0 || m.to != 1 }
	}
	// dice makes each handler a fixed but arbitrary function of its arguments.
	dice := func(arguments ...any) *rand.Rand {
		call := fmt.Sprintln(arguments...)
		hash := fnv.New64a()
		calls[call]++
		hash.Write([]byte(call))
		return rand.New(rand.NewPCG(r.Seed, hash.Sum64()))
	}
	var all []sim.Address
	for part := range r.Parts {
		sim.AddNode(model, r.node(part, dice))
		all = append(all, address(part))
	}
	for i, watches := range [][]sim.Address{all, all[:1], all[len(all)/2:]} {
		sim.AddObserver(model, sim.Observer[int, int]{
			Watches: watches,
			Hears:   func(fact int) bool { return fact != i },
			Observe: func(state, fact int, findings *sim.Findings) int {
				d := dice("observe", i, state, fact)
				if d.IntN(3) == 0 {
					findings.Reach("seen")
				}
				if state == 1 && d.IntN(3) == 0 {
					findings.Break("agreed", "", "")
				}
				return d.IntN(2)
			},
		})
	}
	if r.Invariants {
		judge := func(property string, oneIn int) func([]int, *sim.Findings) {
			return func(states []int, findings *sim.Findings) {
				if dice(property, states).IntN(oneIn) == 0 {
					findings.Break(property, "", "")
				}
			}
		}
		sim.AddInvariant(model, sim.Invariant[int]{Of: all, Always: judge("invariant", 8)})
		sim.AddInvariant(model, sim.Invariant[int]{Of: all[len(all)/3:], AtRest: judge("converged", 3)})
	}
	return model.Table()
}

func (r Recipe) node(part int, dice func(...any) *rand.Rand) sim.Node[int, input] {
	// A node sends only as its state rises, and falls only at a restart, so the states are finite.
	react := func(state, next int, d *rand.Rand, out *sim.Effects[input]) int {
		for n := d.IntN(3); n > 0 && next != state; n-- {
			out.Send(input{d.IntN(tick), part, d.IntN(r.Parts)})
		}
		for d.IntN(3) == 0 {
			out.Note(d.IntN(3))
		}
		if state > 0 && d.IntN(12) == 0 {
			out.Break("safe", "", "")
		}
		if d.IntN(40) == 0 {
			out.Halt()
		}
		return next
	}
	own := []sim.OwnStep[input]{
		{Input: input{tick, part, part}},
		{Input: input{glitch, part, part}, Fault: "glitches"},
		{Input: input{together, part / 2, 0}, Together: true},
	}
	votes := []sim.OwnStep[input]{
		{Input: input{vote, part / 2, 0}, Unanimous: true},
		{Input: input{faultyVote, part / 2, 0}, Unanimous: true, Fault: "glitches"},
	}
	node := sim.Node[int, input]{
		At:    address(part),
		Sends: []input{{0, part, (part + 1) % r.Parts}}[:1-part%2],
		Handle: func(state int, in input, out *sim.Effects[input]) int {
			d := dice("handle", part, state, in)
			rise := 1
			if in.kind < tick || r.Loops {
				rise = d.IntN(2)
			}
			return react(state, min(state+rise, r.States-1), d, out)
		},
		Crash: func(state int, out *sim.Effects[input]) int {
			d := dice("crash", part, state)
			return react(state, max(0, state-d.IntN(2)), d, out)
		},
		Restart: func(state int, out *sim.Effects[input]) int {
			d := dice("restart", part, state)
			return react(state, d.IntN(state+1), d, out)
		},
		Steps: func(state int) (steps []sim.OwnStep[input]) {
			d := dice("steps", part, state)
			if state == r.States-1 && !r.Loops {
				return nil
			}
			for _, step := range own {
				if d.IntN(3) == 0 {
					steps = append(steps, step)
				}
			}
			for _, step := range votes {
				if r.Unanimous && d.IntN(3) > 0 {
					steps = append(steps, step)
				}
			}
			return steps
		},
		AtRest: func(state int, findings *sim.Findings) {
			if dice("rest", part, state).IntN(6) == 0 {
				findings.Break("done", "", "")
			}
		},
	}
	if r.Ready && part != 1 {
		node.Ready = func(state int, in input) bool { return dice("ready", part, state, in).IntN(3) > 0 }
	}
	if r.Starts && part%2 == 0 {
		node.Starts = []int{1, 0}
	}
	return node
}
