package symbolic

// shortcut returns what an op makes of a set, if the values at the op's own level are enough to tell:
// it may block them all, or leave them all as they are. A planner that is past a generation ignores
// that generation's messages, and to see so anew for each generation would mean a walk through all the later ones.
func (s *stepper) shortcut(o *op, from set, level int) (result set, known bool) {
	blocks, ignores := true, true
	for _, e := range s.edges(s.project(from, level, o.level)) {
		a := s.arc(o, e.value)
		if a.kind == unlearned && !s.needsPass(o, e.value) {
			a = s.learnArc(o, e.value)
		}
		blocks = blocks && a.kind == blocked
		ignores = ignores && a == arc{kind: passes, to: e.value}
		if !blocks && !ignores {
			return empty, false
		}
	}
	if blocks {
		return empty, true
	}
	return from, true
}

// project returns the values that a set has at a lower level, as a set of one level.
func (s *stepper) project(from set, level, onto int) set {
	tag := s.projections[onto]
	result, known := s.results.get(tag, from)
	if known {
		return result
	}
	edges := s.edges(from)
	s.spend(nodeWork + len(edges))
	if level == onto {
		base := len(s.stack)
		for _, e := range edges {
			s.stack = append(s.stack, edge{e.value, leaf})
		}
		result = s.pop(base)
	} else {
		result = empty
		for _, e := range edges {
			result = s.union(result, s.project(e.child, level+1, onto))
		}
	}
	s.results.put(tag, from, result, &s.forest)
	return result
}
