package symbolic

import "github.com/fencesim/fencesim/sim"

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
	f.marked = mark != 0
	f.failed = map[attempt]bool{}
	return f.inGroup(groups[0], from, 0, mark)
}

func (f *finder) inGroup(g *group, from set, level int, mark sim.Marks) bool {
	if level >= g.depth() || f.failed[attempt{g.tag, from, mark}] {
		return false
	}
	for _, e := range g.at(level) {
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
	f.spend(nodeWork)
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
			a = f.arc(o, e.value)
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
