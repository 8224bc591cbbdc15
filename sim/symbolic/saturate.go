package symbolic

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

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
	marks   sim.Marks
	learned int

	// roots lists the sets in use outside the stepper.
	roots     func() []set
	collectAt int
}

// A draft is the node under construction at one level.
type draft struct {
	children []set // by value
	values   []uint32
	pending  []uint32
	queued   []bool
	menus    []menu
}

// A menu is the free steps that may apply to one value, among the first seen of its level.
type menu struct {
	ops  []*op
	seen int
}

// add says whether the value's child grew.
func (s *stepper) add(d *draft, value uint32, child set) bool {
	if int(value) >= len(d.children) {
		d.children, d.queued = extend(d.children, int(value)), extend(d.queued, int(value))
		d.menus = extend(d.menus, int(value))
	}
	old := d.children[value]
	if old == empty {
		d.values = append(d.values, value)
	} else if child = s.union(old, child); child == old {
		return false
	}
	d.children[value] = child
	return true
}

func (s *stepper) finish(level int, m mode) set {
	d, base := &s.drafts[level], len(s.stack)
	if m == closing && len(s.free().events[level]) > 0 {
		s.saturate(level)
	}
	slices.Sort(d.values)
	for _, value := range d.values {
		s.stack = append(s.stack, edge{value, d.children[value]})
		d.children[value] = empty
	}
	d.values = d.values[:0]
	result := s.pop(base)
	if m == closing {
		s.nodes[result].closed = true
	}
	return result
}

// saturate applies the free steps that start at a level to its draft until nothing more comes of them.
func (s *stepper) saturate(level int) {
	d, free := &s.drafts[level], s.free()
	d.pending = append(d.pending[:0], d.values...)
	for _, value := range d.values {
		d.queued[value] = true
	}
	for next := 0; next < len(d.pending); next++ {
		s.tidy()
		value := d.pending[next]
		d.queued[value] = false
		// An event that is learned meanwhile applies to no value that was done before.
		m := d.menus[value]
		for i := 0; i < len(m.ops) || m.seen < len(free.events[level]); i++ {
			if i == len(m.ops) {
				m.ops, m.seen = append(m.ops, free.events[level][m.seen].op), m.seen+1
			}
			o := m.ops[i]
			to, child := s.cross(o, edge{value, d.children[value]}, closing)
			if child != empty && s.add(d, to, child) && !d.queued[to] {
				d.pending, d.queued[to] = append(d.pending, to), true
			}
			if child == empty && int(value) < len(o.arcs) && o.arcs[value].kind == blocked {
				m.ops, i = slices.Delete(m.ops, i, i+1), i-1
			}
		}
		d.menus[value] = m
	}
}

// cross applies an op to one edge at the op's own level.
func (s *stepper) cross(o *op, e edge, m mode) (to uint32, child set) {
	if int(e.value) >= len(o.arcs) || o.arcs[e.value].kind == unlearned {
		if s.asksHandler(o, e.value) && !s.passes(o, e.child, m) {
			return 0, empty
		}
		if s.learned++; s.learned%64 == 0 {
			s.reserve(0) // the tables grow too, and a handler may be slow
		}
		a := s.learn(o, e.value)
		o.arcs = extend(o.arcs, int(e.value))
		o.arcs[e.value] = a
	}
	a := o.arcs[e.value]
	if a.kind == blocked {
		return 0, empty
	}
	if a.kind == halts {
		if s.passes(o, e.child, m) {
			s.marks |= a.marks
		}
		return 0, empty
	}
	if child = s.fire(a.next, e.child, o.level+1, m); child != empty {
		s.marks |= a.marks
	}
	return a.to, child
}

// passes says whether the levels below an op let its step through. It closes nothing, as what they
// alone make of the set may be no state at all.
func (s *stepper) passes(o *op, below set, m mode) bool {
	if m == closing {
		m = once
	}
	return s.fire(o.next, below, o.level+1, m) != empty
}

// fire returns what an op makes of a set at this level.
func (s *stepper) fire(o *op, from set, level int, m mode) set {
	if o == nil {
		return from
	}
	result, known := s.results.get(o.tag+uint32(m), from)
	if known {
		return result
	}
	d := &s.drafts[level]
	for _, e := range s.edges(from) {
		if level == o.level {
			e.value, e.child = s.cross(o, e, m)
		} else {
			e.child = s.fire(o, e.child, level+1, m)
		}
		if e.child != empty {
			s.add(d, e.value, e.child)
		}
	}
	if len(d.values) > 0 {
		result = s.finish(level, m)
	} else {
		result = empty
	}
	s.results.put(o.tag+uint32(m), from, result, &s.forest)
	return result
}

// image returns the states that one step of a group leads to.
func (s *stepper) image(g *group, from set, level int, m mode) set {
	if level >= g.depth || from == empty {
		return empty
	}
	result, known := s.results.get(g.tag+uint32(m), from)
	if known {
		return result
	}
	d, edges := &s.drafts[level], s.edges(from)
	// The levels below go first, as they may learn events that start here.
	for _, e := range edges {
		if child := s.image(g, e.child, level+1, m); child != empty {
			s.add(d, e.value, child)
		}
	}
	for i := 0; i < len(g.events[level]); i++ {
		for _, e := range edges {
			if to, child := s.cross(g.events[level][i].op, e, m); child != empty {
				s.add(d, to, child)
			}
		}
	}
	result = s.finish(level, m)
	s.results.put(g.tag+uint32(m), from, result, &s.forest)
	return result
}

// follow returns the states that a transition leads to.
func (s *stepper) follow(t transition, from set, m mode) set {
	for _, g := range t.groups {
		from = s.image(g, from, 0, m)
	}
	return from
}

// close returns a set with everything that free steps lead to from it.
func (s *stepper) close(from set, level int) set {
	if s.nodes[from].closed {
		return from
	}
	result, known := s.results.get(closeTag, from)
	if known {
		return result
	}
	for _, e := range s.edges(from) {
		s.add(&s.drafts[level], e.value, s.close(e.child, level+1))
	}
	result = s.finish(level, closing)
	s.results.put(closeTag, from, result, &s.forest)
	return result
}

// tidy frees unused nodes once there are many. Whatever a running call works on lies below a root or a draft.
func (s *stepper) tidy() {
	if s.size() < s.collectAt {
		return
	}
	roots := s.roots()
	for _, d := range s.drafts {
		roots = append(roots, d.children...)
	}
	kept := s.collect(roots)
	s.results.keep(func(e entry) bool { return kept[e.right] && kept[e.result] })
	s.collectAt = max(s.collectAt, 4*s.size())
}
