package symbolic

import (
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// trace finds a shortest path to each of these properties that has none yet. They are known to break,
// so it adds layers until they do. It gives up if the layout is outgrown.
func (s *search) trace(wanted sim.Marks) (done bool) {
	for {
		for property := range s.result.Paths {
			wanted &^= 1 << property
		}
		if wanted == 0 {
			return true
		}
		if s.options.Progress != nil {
			s.options.Progress(fmt.Sprintf("looking for a shortest counterexample, %d steps deep", len(s.layers)))
		}
		if !s.deepen() {
			return false
		}
	}
}

// deepen adds a layer, and a path for each property that first breaks on the way to it.
func (s *search) deepen() (done bool) {
	depth := len(s.layers) - 1
	last, traced := s.layers[depth], s.options.Traced(s.table)
	type culprit struct {
		transition
		left []int // before the transition
	}
	culprits := map[int]culprit{}
	follow := func(t transition, left []int) set {
		s.marks = 0
		to := s.follow(t, last.source(left, t), layering)
		for property := range (s.marks & traced).All() {
			if _, found := culprits[property]; !found {
				culprits[property] = culprit{t, changed(left, t.fault, +1)}
			}
		}
		return to
	}

	next := last.successors(true)
	s.layers = append(s.layers, next)
	// A state that is at fault itself goes first, since its path is a step shorter.
	for _, r := range last {
		for _, judge := range append(slices.Clip(s.always), s.atRest()) {
			follow(judge, r.left)
		}
	}
	for i := range next {
		s.tidy()
		for j := 0; j < len(s.transitions); j++ {
			next[i].states = s.union(next[i].states, follow(s.transitions[j], next[i].left))
		}
	}
	if s.outgrown {
		return false
	}
	s.layers[depth+1] = slices.DeleteFunc(next, func(r region) bool { return r.states == empty })
	for property := range traced.All() {
		c, broken := culprits[property]
		if _, known := s.result.Paths[property]; broken && !known {
			s.result.Paths[property] = s.path(depth, c.left, c.transition, 1<<property)
			s.result.Marks |= 1 << property
		}
	}
	if len(s.layers[depth+1]) == 0 && len(culprits) == 0 {
		panic("symbolic: a property is broken, but no path breaks it")
	}
	return true
}

// path walks back to the start from a state of this layer and budget in which the transition raises the mark.
func (s *search) path(depth int, left []int, last transition, mark sim.Marks) (steps []sim.Step) {
	f := finder{stepper: &s.stepper, state: make([]uint32, len(s.levels))}
	if !f.before(last.groups, s.layers[depth].source(left, transition{fault: sim.NoFault}), mark) {
		panic("symbolic: no state raises a mark that was raised")
	}
	if f.step.Input != nil { // a state can break a property without a step
		steps = append(steps, f.step)
	}
	for _, earlier := range slices.Backward(s.layers[:depth]) {
		at := slices.IndexFunc(s.transitions, func(t transition) bool { return f.before(t.groups, earlier.source(left, t), 0) })
		steps = append(steps, f.step)
		left = changed(left, s.transitions[at].fault, +1)
	}
	slices.Reverse(steps)
	return append(s.start.Picks(s.partStates(f.state)), steps...)
}

// A finder looks in a set for a state with a step that raises a mark or, with no mark given, that
// leads to its state. On success its state and step become those that it found.
type finder struct {
	*stepper
	state  []uint32
	step   sim.Step
	marked bool // the search is for a mark
	failed map[attempt]bool
}

type attempt struct {
	tag  uint32
	from set
	mark sim.Marks
}

// before searches through groups that are applied one after another.
func (f *finder) before(groups []*group, from set, mark sim.Marks) bool {
	if from == empty {
		return false
	}
	if len(groups) > 1 {
		if f.before(groups[1:], f.image(groups[0], from, 0, layering), mark) {
			mark = 0
		} else if mark == 0 {
			return false
		}
	}
	f.marked, f.failed = mark != 0, map[attempt]bool{}
	return f.inGroup(groups[0], from, 0, mark)
}

func (f *finder) inGroup(g *group, from set, level int, mark sim.Marks) bool {
	if level >= g.depth || f.failed[attempt{g.tag, from, mark}] {
		return false
	}
	for _, e := range g.events[level] {
		if f.byOp(e.op, from, level, mark) {
			if e.step.Input != nil { // a probe is no step
				f.step = e.step
			}
			return true
		}
	}
	for _, e := range f.edges(from) {
		if (f.marked || e.value == f.state[level]) && f.inGroup(g, e.child, level+1, mark) {
			f.state[level] = e.value
			return true
		}
	}
	f.failed[attempt{g.tag, from, mark}] = true
	return false
}

func (f *finder) byOp(o *op, from set, level int, mark sim.Marks) bool {
	if from == leaf || o == nil && mark != 0 {
		return mark == 0
	}
	this := attempt{from: from, mark: mark}
	if o != nil {
		this.tag = o.tag
	}
	if f.failed[this] {
		return false
	}
	for _, e := range f.edges(from) {
		a := arc{kind: passes, to: e.value, next: o}
		if o != nil && o.level == level {
			a = extend(o.arcs, int(e.value))[e.value]
		}
		fits := a.kind == passes && (f.marked || a.to == f.state[level]) || a.kind == halts && f.marked
		if fits && f.byOp(a.next, e.child, level+1, mark&^a.marks) {
			f.state[level] = e.value
			return true
		}
	}
	f.failed[this] = true
	return false
}
