package symbolic

import (
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// trace finds a shortest path to each of these properties that has none yet. They are known to break,
// with these budgets left, so it adds layers until they do.
func (s *search) trace(wanted sim.Marks, left []int) {
	keep := make([]int, len(left))
	if s.options.AnyPath && s.options.Until != 0 {
		keep = left // a shorter path may spend more, but most of the work is in looking for it
	}
	for {
		for property := range s.result.Paths {
			wanted &^= 1 << property
		}
		if wanted == 0 {
			return
		}
		if s.options.Progress != nil {
			s.options.Progress(fmt.Sprintf("looking for a shortest counterexample, %d steps deep", len(s.layers)))
		}
		s.requireFit()
		s.deepen(wanted, keep)
	}
}

// A culprit is where a counterexample ends: a transition from the states of one region.
type culprit struct {
	*transition
	region
}

// deepen adds a layer, and a path for each property that first breaks on the way to it. It leaves so much
// of each budget unspent. It gives the layer up as soon as all that are wanted have broken.
func (s *search) deepen(wanted sim.Marks, keep []int) {
	depth := len(s.layers) - 1
	last := s.layers[depth]
	untraced := s.options.Traced(s.table)
	for property := range s.result.Paths {
		untraced &^= 1 << property
	}
	type blame struct {
		culprit
		marks sim.Marks
	}
	var blames []blame
	follow := func(t *transition, left []int) set {
		s.marks = 0
		from := region{changed(left, t.fault, +1), last.source(left, t.fault)}
		to := s.follow(t, from.states, layering)
		if marks := s.marks & untraced; marks != 0 {
			blames = append(blames, blame{culprit{t, from}, marks})
			untraced &^= marks
		}
		return to
	}

	next := slices.DeleteFunc(last.successors(true), func(r region) bool { return !r.has(keep) })
	s.layers = append(s.layers, next)
	// A state that is at fault itself goes first, since its path is a step shorter.
	for _, r := range last {
		for _, judge := range append(slices.Clip(s.always), s.atRest) {
			follow(judge, r.left)
		}
	}
	for i := 0; i < len(next) && wanted&untraced != 0; i++ {
		s.tidy()
		for j := 0; j < len(s.transitions); j++ {
			next[i].states = s.union(next[i].states, follow(s.transitions[j], next[i].left))
		}
	}
	s.layers[depth+1] = slices.DeleteFunc(next, func(r region) bool { return r.states == empty })
	for _, b := range blames {
		s.addPaths(depth, b.culprit, b.marks)
	}
	if wanted&untraced == 0 {
		s.layers = s.layers[:depth+1]
		return
	}
	if len(s.layers[depth+1]) == 0 && len(blames) == 0 {
		panic("symbolic: a property is broken, but no path breaks it")
	}
}

// addPaths finds paths for marks that one culprit raises. Marks that a single step can raise together
// share their path, so that the reader has fewer to follow.
func (s *search) addPaths(depth int, c culprit, marks sim.Marks) {
	for marks != 0 {
		var end *finder
		var shared sim.Marks
		for property := range marks.All() {
			f := &finder{stepper: &s.stepper, state: make([]uint32, len(s.levels))}
			if f.before(c.groups, c.states, shared|1<<property) {
				end = f
				shared |= 1 << property
			}
		}
		if end == nil {
			panic("symbolic: no state raises a mark that was raised")
		}
		path := s.walkBack(end, depth, c.left)
		for property := range shared.All() {
			s.result.Paths[property] = slices.Clone(path)
		}
		s.result.Marks |= shared
		marks &^= shared
	}
}

// walkBack returns the path from the start to the state and the step that a finder has found in this layer.
func (s *search) walkBack(f *finder, depth int, left []int) (steps []sim.Step) {
	if f.step.Input != nil { // a state can break a property without a step
		steps = append(steps, f.step)
	}
	for _, earlier := range slices.Backward(s.layers[:depth]) {
		at := slices.IndexFunc(s.transitions, func(t *transition) bool { return f.before(t.groups, earlier.source(left, t.fault), 0) })
		steps = append(steps, f.step)
		left = changed(left, s.transitions[at].fault, +1)
	}
	slices.Reverse(steps)
	return append(s.start.Picks(s.partStates(f.state)), steps...)
}
