package audit

import (
	"cmp"
	"slices"
)

// A digest stands for any number of calls on one generation, added in any order.
//
// A record only moves forward, and a call that has taken effect can be repeated without effect. So
// the calls of one class can all be linearized if three of them can: the first to start, which is
// the first that can change the record; the soonest to end, by which the record must allow the class;
// and the last to start, until which it must go on allowing it.
type digest []entry

type entry struct {
	class
	first, soonest, last call
	// several says that more than one call was added.
	several bool
}

// mostClasses stops a digest from growing with every count above 1. One such count is a violation
// already, unless the contract waives that.
const mostClasses = 48

func (d *digest) add(c *call) {
	if c.harmless() {
		return
	}
	at := 0
	rank := c.rank()
	for at < len(*d) && (*d)[at].rank() < rank {
		at++
	}
	if at == len(*d) || (*d)[at].class != c.class {
		if c.auths <= 1 || len(*d) < mostClasses {
			*d = slices.Insert(*d, at, entry{c.class, *c, *c, *c, false})
		}
		return
	}
	e := &(*d)[at]
	if !e.several && c.outcome == accepted && c.start == e.last.start && c.end == e.last.end {
		e.last = *c // so that a finding can show two
	}
	e.several = true
	if cmp.Or(cmp.Compare(c.start, e.first.start), cmp.Compare(c.end, e.first.end)) < 0 {
		e.first = *c
	}
	if cmp.Or(cmp.Compare(c.end, e.soonest.end), cmp.Compare(c.start, e.soonest.start)) < 0 {
		e.soonest = *c
	}
	if cmp.Or(cmp.Compare(c.start, e.last.start), cmp.Compare(c.end, e.last.end)) > 0 {
		e.last = *c
	}
}

// seal is the first seal to be answered, or nil.
func (d digest) seal() (seal *call) {
	for i := range d {
		if e := &d[i]; e.answersSeal() && (seal == nil || e.soonest.end < seal.end) {
			seal = &e.soonest
		}
	}
	return seal
}

// existsBefore says that some call showed the record to exist before this time.
func (d digest) existsBefore(time int64) bool {
	for i := range d {
		if e := &d[i]; e.soonest.end < time && e.outcome != rejected && e.outcome != readAbsent && e.outcome != declined {
			return true
		}
	}
	return false
}

// An operation is what porcupine is given in place of up to two calls of one class.
type operation struct {
	class
	start, end int64
	calls      [2]*call
}

func between(starts, ends *call) operation {
	return operation{starts.class, starts.start, ends.end, [2]*call{starts, ends}}
}

// operations appends a history that is linearizable exactly if the calls are. No two operations
// of a class overlap needlessly, because porcupine's time is exponential in those that do.
//
// Where an accept closes the generation it cannot be repeated, so a second one always counts.
func (d digest) operations(all []operation, closes bool) []operation {
	for i := range d {
		if e := &d[i]; e.impossible() {
			return append(all, between(&e.soonest, &e.soonest))
		}
	}
	for i := range d {
		e := &d[i]
		starts := &e.soonest
		if e.changes() {
			starts = &e.first
		} else if e.fleeting() && e.last.start <= e.soonest.end {
			starts = &e.last
		}
		all = append(all, between(starts, &e.soonest))
		if e.fleeting() && e.last.start > starts.start || closes && e.outcome == accepted && e.several {
			all = append(all, between(&e.last, &e.last))
		}
	}
	return all
}
