package symbolic

import (
	"slices"

	"github.com/fencesim/fencesim/sim/internal/memory"
)

// A draft is the node under construction at one level.
type draft struct {
	slots  []slot // by value
	values []uint32
	// pending are the values whose children have grown since the steps were last applied to them.
	pending []uint32
}

type slot struct {
	child  set
	queued bool
	// menu has the free steps that may apply to the value, among the first seen of its level.
	menu []*op
	seen int
}

// add says whether the value's child grew.
func (s *stepper) add(d *draft, value uint32, child set) bool {
	if int(value) >= len(d.slots) {
		d.slots = memory.Extend(d.slots, int(value))
	}
	slot := &d.slots[value]
	old := slot.child
	if old == empty {
		d.values = append(d.values, value)
		slot.child = child
		return true
	}
	slot.child = s.union(old, child)
	return slot.child != old
}

func (d *draft) discard() {
	for _, value := range d.values {
		d.slots[value].child = empty
	}
	d.values = d.values[:0]
}

// finish turns a level's draft into a set.
func (s *stepper) finish(level int, m mode) set {
	d := &s.drafts[level]
	if len(d.values) == 0 {
		return empty
	}
	if m == closing && len(s.free.at(level)) > 0 {
		s.saturate(level)
	}
	slices.Sort(d.values)
	base := len(s.stack)
	for _, value := range d.values {
		s.stack = append(s.stack, edge{value, d.slots[value].child})
		d.slots[value].child = empty
	}
	d.values = d.values[:0]
	result := s.pop(base)
	if m == closing {
		s.header(result).child |= closedFlag
	}
	return result
}

// saturate applies the free steps that start at a level to its draft until nothing more comes of them.
func (s *stepper) saturate(level int) {
	d := &s.drafts[level]
	d.pending = append(d.pending[:0], d.values...)
	for _, value := range d.values {
		d.slots[value].queued = true
	}
	for next := 0; next < len(d.pending); next++ {
		s.tidy()
		value := d.pending[next]
		d.slots[value].queued = false
		for i := 0; i < len(d.slots[value].menu) || s.extendMenu(level, value); i++ {
			o := d.slots[value].menu[i]
			to, child := s.cross(o, edge{value, d.slots[value].child}, closing)
			if child != empty && s.add(d, to, child) && !d.slots[to].queued {
				d.pending = append(d.pending, to)
				d.slots[to].queued = true
			}
			if child == empty && s.arc(o, value).kind == blocked {
				d.slots[value].menu = slices.Delete(d.slots[value].menu, i, i+1)
				i--
			}
		}
		s.spend(1 + 2*len(d.slots[value].menu))
	}
}

// extendMenu adds the next event that may apply to a value, and says whether there was one. An
// event that is learned during a saturation applies to no value that was done before.
func (s *stepper) extendMenu(level int, value uint32) bool {
	slot := &s.drafts[level].slots[value]
	for events := s.free.at(level); slot.seen < len(events); {
		o := events[slot.seen].op
		slot.seen++
		if s.mayApply(o, value) {
			slot.menu = append(slot.menu, o)
			return true
		}
	}
	return false
}
