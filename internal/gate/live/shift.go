package live

import (
	"slices"
	"time"
)

// A jump matters by what it makes old. Where a store holds no time and no call runs, it would only start a
// copy of the search at a later date, so it is left out. That is wrong for a gate that minds the date itself,
// or the age of a seed row, so each threshold is tested for that.

// holdsNoTime says that the way to a node leaves the very same dump when it begins much later. That finds a time in any form.
func (g *Gate) holdsNoTime(n *node) bool {
	if !g.covers || !g.onStore() || g.mindsDate || len(n.calls)+len(n.timers) > 0 {
		return false
	}
	same, known := g.timeFree[n.dump]
	if !known {
		t := g.trialOf(nil, g.root, n.path.edges())
		same = t.decidesAlike(0, oddWait) && t.at(oddWait).dump == n.dump
		g.timeFree[n.dump] = same
	}
	return same
}

// isEarly lets the planner start at any date, and at any point in the period of a janitor. Otherwise its first open
// would be in flight from the gate's first moment, and no jump beyond the longest delay could come before it.
func (g *Gate) isEarly(s state) bool {
	return s.unused && (!g.covers || g.mindsDate || len(s.timers) > 0)
}

// changesByDate says that one of the trial's thresholds also shows if that time passes before the first call.
func (t *trial) changesByDate(thresholds []time.Duration) bool {
	whole := t.trialOf(nil, t.root, slices.Concat(t.before.edges(), t.steps))
	return slices.ContainsFunc(thresholds, func(span time.Duration) bool {
		return !slices.Contains(t.from.timers, span) && !whole.goesAlike(0, span)
	})
}
