package symbolic

// tidy frees unused nodes once there are many. Whatever a running call works on lies below a root or a draft.
func (s *stepper) tidy() {
	if s.size < s.collectAt {
		return
	}
	for _, root := range s.roots() {
		s.keep(root)
	}
	for i := range s.drafts {
		for _, value := range s.drafts[i].values {
			s.keep(s.drafts[i].slots[value].child)
		}
	}
	for _, e := range s.stack {
		s.keep(e.child)
	}
	s.results.keep(func(e entry) bool { return s.kept(e.right) && s.kept(e.result) })
	s.unions.keep(func(e entry) bool { return s.kept(set(e.left)) && s.kept(e.right) && s.kept(e.result) })
	s.sweep()
	clear(s.counts)
	s.collectAt = max(s.collectAt, 4*s.size)
}

func (f *forest) kept(s set) bool { return f.header(s).child&keptFlag != 0 }

// keep marks a set and all below it as in use.
func (f *forest) keep(s set) {
	if f.kept(s) {
		return
	}
	f.header(s).child |= keptFlag
	for _, e := range f.edges(s) {
		f.keep(e.child)
	}
}

// sweep frees the nodes that are not marked, and takes the marks off the others.
func (f *forest) sweep() {
	if f.unused == nil {
		f.unused = map[int][]set{}
	}
	f.index(len(f.unique), func(s set) bool {
		header := f.header(s)
		if header.child&keptFlag == 0 {
			f.unused[int(header.value)] = append(f.unused[int(header.value)], s)
			f.size--
			return false
		}
		header.child &^= keptFlag
		return true
	})
}
