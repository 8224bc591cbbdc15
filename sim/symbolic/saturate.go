package symbolic

import "github.com/fencesim/fencesim/sim"

// A mode is a way to apply steps. Each has its own cache entries.
type mode uint32

const (
	// once applies a step.
	once mode = iota
	// closing also closes the result under the free steps. The set given must be closed.
	closing
	// layering is once, for the breadth-first search. A cached result raises no marks, and that search
	// must see each mark when it first comes to it, whatever was done before.
	layering
	modes
)

// closeTag marks the cached results of close. Ops and groups have higher tags.
const closeTag = 1

// A stepper applies a relation to sets, by saturation (Ciardo, Lüttgen and Siminiceanu, 2001): each
// node is closed under the steps that start at its level before any node above makes use of it.
type stepper struct {
	forest
	*relation
	results cache
	drafts  []draft // by level
	// marks gathers those of the steps that are applied.
	marks  sim.Marks
	counts map[set]count

	// roots lists the sets in use outside the stepper.
	roots func() []set
	// collectAt and farEnough start as the tuning has them.
	collectAt, farEnough int
}

// cross applies an op to one edge at the op's own level.
func (s *stepper) cross(o *op, e edge, m mode) (to uint32, child set) {
	a := s.arc(o, e.value)
	if a.kind == unlearned {
		if s.needsPass(o, e.value) && !s.passes(o, e.child, m) {
			return 0, empty
		}
		a = s.learnArc(o, e.value)
	}
	switch a.kind {
	case blocked:
		return 0, empty
	case halts:
		if s.passes(o, e.child, m) {
			s.marks |= a.marks
		}
		return 0, empty
	}
	child = e.child
	if a.next != nil {
		child = s.fire(a.next, child, o.level+1, m)
	}
	if child != empty {
		s.marks |= a.marks
	}
	return a.to, child
}

func (s *stepper) learnArc(o *op, value uint32) arc {
	s.spend(learnWork)
	if o.handle.Input != nil {
		s.heed() // a handler may be slow
	}
	a := s.learn(o, value)
	s.spend(max(0, int(value)-len(o.arcs)))
	s.setArc(o, value, a)
	return a
}

// passes says whether the levels below an op let its step through. It closes nothing, as what they
// alone make of the set may be no state at all.
func (s *stepper) passes(o *op, below set, m mode) bool {
	if m == closing {
		m = once
	}
	return o.next == nil || s.fire(o.next, below, o.level+1, m) != empty
}

// fire returns what an op makes of a set at this level.
func (s *stepper) fire(o *op, from set, level int, m mode) set {
	result, known := s.results.get(o.tag+uint32(m), from)
	if known {
		return result
	}
	if o.level-level >= s.farEnough {
		if result, known := s.shortcut(o, from, level); known {
			return result
		}
	}
	d := &s.drafts[level]
	edges := s.edges(from)
	s.spend(nodeWork + len(edges))
	same := 0 // how many edges come out as they went in
	for _, e := range edges {
		to := e
		if level == o.level {
			to.value, to.child = s.cross(o, e, m)
		} else {
			to.child = s.fire(o, e.child, level+1, m)
		}
		if to.child != empty {
			s.add(d, to.value, to.child)
		}
		if to == e {
			same++
		}
	}
	if same == len(edges) {
		d.discard()
		result = from
	} else {
		result = s.finish(level, m)
	}
	s.results.put(o.tag+uint32(m), from, result, &s.forest)
	return result
}

// image returns the states that one step of a group leads to.
func (s *stepper) image(g *group, from set, level int, m mode) set {
	if level >= g.depth() || from == empty {
		return empty
	}
	result, known := s.results.get(g.tag+uint32(m), from)
	if known {
		return result
	}
	d := &s.drafts[level]
	edges := s.edges(from)
	// The levels below go first, as they may learn events that start here.
	for _, e := range edges {
		if child := s.image(g, e.child, level+1, m); child != empty {
			s.add(d, e.value, child)
		}
	}
	for i := 0; i < len(g.at(level)); i++ {
		for _, e := range edges {
			if to, child := s.cross(g.at(level)[i].op, e, m); child != empty {
				s.add(d, to, child)
			}
		}
	}
	s.spend(nodeWork + len(edges)*(1+len(g.at(level))))
	result = s.finish(level, m)
	s.results.put(g.tag+uint32(m), from, result, &s.forest)
	return result
}

// close returns a set with everything that free steps lead to from it.
func (s *stepper) close(from set, level int) set {
	if s.closed(from) {
		return from
	}
	result, known := s.results.get(closeTag, from)
	if known {
		return result
	}
	edges := s.edges(from)
	s.spend(nodeWork + len(edges))
	for _, e := range edges {
		s.add(&s.drafts[level], e.value, s.close(e.child, level+1))
	}
	result = s.finish(level, closing)
	s.results.put(closeTag, from, result, &s.forest)
	return result
}
