package live

import (
	"slices"

	"github.com/fencesim/fencesim/model/fence"
)

// On a store each state is dear, and a jump of the clock would copy every race once more for each age that
// the stamps can have. So a search there leaves out three kinds of order that only repeat what others show:
//
//   - A call that has just read its clock has done nothing yet. It pauses so that the clock can jump.
//     For another call to go on there is the same as for this one to have come later.
//   - An instance with no memory runs a call as any other would, unless two calls share something that no
//     dump shows, such as a connection. That is looked for while the clock stands still. So around a jump,
//     a call joins another on its instance only if no instance is free.
//   - Calls that go alike at any time, as the trials have shown, race after a jump as they did before it.
//     So they only overlap again once time has changed the data.
//
// The last two rest on what was seen of the gate, so a scenario that states bounds.jumps does without them.
// A single history may take any order.

// A turn is what those rules need to know of the steps so far.
type turn struct {
	// glancing is the call that has read its clock in the last step, and done no more.
	glancing *call
	// crowded says that two of the running calls share an instance, though another was free.
	crowded bool
	// stirred says that a jump has changed the data, or a call that heeds time has done so after one.
	stirred bool
}

func (g *Gate) sparesRepeats() bool {
	return g.covers && g.onStore() && g.config.Bounds.Jumps == 0 && g.config.Bounds.Overlap != 1
}

func (g *Gate) turnAfter(was turn, e *edge) (next turn) {
	if g.covers && e.response.Glanced {
		next.glancing = e.left
	}
	if !g.sparesRepeats() {
		return next
	}
	next.crowded = len(e.to.calls) > 1 && (was.crowded || e.crowds())
	byTime := e.Kind == fence.Wait || e.from.era != nil && g.heedsTime(e.call)
	next.stirred = was.stirred || byTime && e.to.data() != e.from.data()
	return next
}

func (m move) crowds() bool { return m.choice > 0 && m.choice <= m.busy }

func (g *Gate) heedsTime(c *call) bool { return slices.Contains(g.heeders, c.Kind) }

// resumesIn lists the moves of a node's unfinished calls that are worth taking in a turn.
func (g *Gate) resumesIn(n *node, t turn) []move {
	return slices.DeleteFunc(n.resumes(), func(m move) bool {
		return t.glancing != nil && m.call != t.glancing || g.sparesRepeats() && n.era != nil && m.crowds()
	})
}

// ignoresTime says that the running calls would do as they do at any other time.
func (g *Gate) ignoresTime(s state) bool {
	mayHeed := func(c *call) bool { return c.blocked || g.heedsTime(c) } // One that is blocked may wait for time.
	return g.sparesRepeats() && !s.stirred && len(s.timers) == 0 && !slices.ContainsFunc(s.calls, mayHeed)
}

// mayJump is false where a jump would only lead to a race that is searched elsewhere.
func (g *Gate) mayJump(s state) bool { return !s.crowded && (len(s.calls) < 2 || !g.ignoresTime(s)) }

// barred lists the kinds of call that cannot start for now.
func (g *Gate) barred(s state) []fence.Kind {
	switch {
	case s.glancing != nil && len(g.deadlines(s.node)) == 0: // With a deadline, two calls may read the clock before it.
		return fence.CallKinds
	case len(s.calls) > 0 && s.era != nil && g.ignoresTime(s):
		return slices.DeleteFunc(slices.Clone(fence.CallKinds), func(kind fence.Kind) bool { return slices.Contains(g.heeders, kind) })
	}
	return nil
}
