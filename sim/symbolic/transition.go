package symbolic

import "slices"

// A transition is groups applied one after another: just one, or one for each part of a node.
type transition struct {
	groups []*group
	fault  int
	// stages is the plan for applying them, made when their top levels were these.
	stages *stage
	tops   []int
}

// A stage is a run of a transition's groups, split at the one that reaches highest. The runs before
// and after it leave the upper levels alone, so they are applied further down. A restart of n parts
// then passes through the diagram once, and not n times from the top.
type stage struct {
	group         *group
	before, after *stage
	top           int
	tag           uint32
}

// follow returns the states that a transition leads to.
func (s *stepper) follow(t *transition, from set, m mode) set {
	if len(t.groups) == 1 {
		return s.image(t.groups[0], from, 0, m)
	}
	// A group may learn a step that reaches higher than the plan allowed for, and then leaves it out.
	var to set
	for first := true; s.plan(t) || first; first = false {
		to = s.perform(t.stages, from, 0, m)
	}
	return to
}

// plan brings a transition's stages up to date, and says whether they have changed.
func (r *relation) plan(t *transition) bool {
	if slices.EqualFunc(t.groups, t.tops, func(g *group, top int) bool { return g.top == top }) {
		return false
	}
	t.tops = t.tops[:0]
	for _, g := range t.groups {
		t.tops = append(t.tops, g.top)
	}
	t.stages = r.newStage(t.groups)
	return true
}

func (r *relation) newStage(groups []*group) *stage {
	if len(groups) == 0 {
		return nil
	}
	highest := slices.MinFunc(groups, func(a, b *group) int { return a.top - b.top })
	at := slices.Index(groups, highest)
	return &stage{group: highest, before: r.newStage(groups[:at]), after: r.newStage(groups[at+1:]), top: highest.top, tag: r.newTag()}
}

// perform applies a stage to a set at this level.
func (s *stepper) perform(st *stage, from set, level int, m mode) set {
	if st == nil || from == empty {
		return from
	}
	result, known := s.results.get(st.tag+uint32(m), from)
	if known {
		return result
	}
	if level == st.top {
		result = s.perform(st.before, from, level, m)
		result = s.image(st.group, result, level, m)
		result = s.perform(st.after, result, level, m)
	} else {
		edges := s.edges(from)
		s.spend(nodeWork + len(edges))
		for _, e := range edges {
			if child := s.perform(st, e.child, level+1, m); child != empty {
				s.add(&s.drafts[level], e.value, child)
			}
		}
		result = s.finish(level, m)
	}
	s.results.put(st.tag+uint32(m), from, result, &s.forest)
	return result
}
