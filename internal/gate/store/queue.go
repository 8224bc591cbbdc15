package store

import (
	"slices"
	"strings"
)

// Calls that spin on one connection must take turns, so none of them can be run on alone. They are taken to
// be blocked once each has tried a whole round on the data as it is.

// extendStreak follows each line that a call learns. Only those of a call that spins beside another count, as
// every streak is part of the state.
func (t *turn) extendStreak() {
	shares := func(l *link) bool { return len(l.owners()) > 1 && slices.Contains(l.owners(), t.call) }
	round, _ := t.round(t.call)
	switch {
	case t.in == nil || !slices.ContainsFunc(t.in.links, shares):
		t.streak = 0
	case round != nil:
		t.streak = min(t.streak+1, len(round))
	case t.isVain(t.masked[len(t.masked)-1]):
		t.streak++
	default:
		t.streak = 0
	}
}

// endStreaks follows a change of the data or the time.
func (w *world) endStreaks() {
	for _, c := range w.calls {
		c.streak = 0
	}
}

// hasTriedAll says that a call spins, and has gone through its whole round on the data as it is.
func (w *world) hasTriedAll(c *call) bool {
	round, _ := w.round(c)
	return round != nil && c.streak >= len(round)
}

// queuesInVain says that the call shares its connection with others, and that none of them has anything left to try.
func (t *turn) queuesInVain() bool {
	return slices.ContainsFunc(t.in.links, func(l *link) bool {
		owners := l.owners()
		mayGoOn := func(c *call) bool {
			first := slices.IndexFunc(l.queue, func(q *queued) bool { return q.owner == c })
			round, _ := t.round(c)
			return !t.hasTriedAll(c) || !strings.HasPrefix(round[0], t.timeless(asked(l.queue[first])))
		}
		return len(owners) > 1 && slices.Contains(owners, t.call) && !slices.ContainsFunc(owners, mayGoOn)
	})
}
