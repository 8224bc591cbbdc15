package live

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A gate's clock stands still, except in a step that makes it jump. A jump leads to a deadline: that of
// a timer, which the gate tells, or a threshold in its code, which thresholds.go finds. A gate with
// neither is offered no jump, so time costs it nothing.

// maxJumps ends a history in which the calls wait for time again and again.
const maxJumps = 8

// An era is the time since a jump. Before the first one, it is nil.
type era struct {
	before *era
	span   time.Duration
	// dump is that from before the jump, if the gate may hold times that no dump shows. It tells which
	// of them are old.
	dump string
}

func (e *era) jumps() int {
	if e == nil {
		return 0
	}
	return 1 + e.before.jumps()
}

// passed is the sum of the jumps.
func (e *era) passed() time.Duration {
	if e == nil {
		return 0
	}
	return e.span + e.before.passed()
}

// eraAfter returns the era that an edge leads into.
func (g *Gate) eraAfter(e *edge) *era {
	if e.Kind != fence.Wait {
		return e.from.era
	}
	next := era{before: e.from.era, span: e.Span}
	if g.merges && g.readsClock && !g.onStore() && g.skeletonOf(e.from.dump).stamps == nil {
		next.dump = e.from.dump
	}
	if g.eras[next] == nil {
		g.eras[next] = &next
	}
	return g.eras[next]
}

// JoinTimers gives the times that are left on some timers as a Response has them.
func JoinTimers(left []time.Duration) string {
	var words []string
	for _, span := range left {
		words = append(words, strconv.FormatInt(max(1, (span+time.Millisecond-1).Milliseconds()), 10))
	}
	return strings.Join(words, " ")
}

// splitTimers returns the deadlines of a Response, the nearest first.
func splitTimers(text string) (left []time.Duration) {
	for word := range strings.FieldsSeq(text) {
		millis, _ := strconv.ParseInt(word, 10, 64) // JoinTimers has written it.
		left = append(left, time.Duration(millis)*time.Millisecond)
	}
	return slices.DeleteFunc(distinct(left), func(span time.Duration) bool { return span > fence.Horizon })
}

// FirstTimer returns the nearest deadline of a Response, or 0 if it has none.
func FirstTimer(text string) time.Duration { return cmp.Or(splitTimers(text)...) }

func waitFor(span time.Duration) fence.Input { return fence.Input{Kind: fence.Wait, Span: span} }

// waits lists the jumps that the clock can make in a state.
func (g *Gate) waits(s state) (steps []sim.OwnStep[fence.Input]) {
	if !g.can.Has(CanClock) || s.settled != nil {
		return nil
	}
	var spans []time.Duration
	if s.owed > 0 {
		spans = []time.Duration{s.owed}
	} else if g.mayJump(s) {
		spans = g.deadlines(s.node)
	}
	if g.stuck(s.node) && s.era.jumps() < maxJumps && g.wake(s.node) > 0 {
		spans = append(spans, g.firstLeg(g.wake(s.node)))
	}
	for _, span := range distinct(spans) {
		declined := g.declines(s.node, span)
		if g.script == nil {
			g.noteOffer(span, declined)
		}
		if !declined {
			steps = append(steps, sim.OwnStep[fence.Input]{Input: waitFor(span)})
		}
	}
	return steps
}

// declines says that the gate cannot make a jump for now, as when a timer would have to wait for a call's lock.
// In a single history each try costs a replay, so there it is only made where a call could be in the way.
func (g *Gate) declines(n *node, span time.Duration) bool {
	if !g.merges && len(n.calls) == 0 {
		return false
	}
	e := g.edge(n, g.start(n, waitFor(span)))
	return e != nil && e.response.Unsupported
}

// deadlines lists the spans after which the gate may behave otherwise, if the history has a jump left.
func (g *Gate) deadlines(n *node) []time.Duration {
	made := n.era.jumps()
	if g.script != nil {
		return slices.Clone((*g.script)[min(made, len(*g.script)):min(made+1, len(*g.script))])
	}
	if made >= g.mostJumps || g.staysDuring(n) {
		return nil
	}
	spans := slices.Concat(n.timers, g.thresholds)
	if n.era != nil {
		spans = append(spans, g.seconds[n.era.span]...)
	}
	delay := g.config.Bounds.MaxDelay.Duration()
	if left := g.mostJumps - made; delay > 0 && left > 1 && !g.samples {
		spans = append(spans, approaches(spans, delay, left)...)
	}
	// Random histories are not searched for thresholds, so there a gate that has read its clock gets the longest jump.
	if g.samples && n.timed {
		spans = append(spans, fence.LongWait)
	}
	// On a store each jump is dear. The longest is left to the trials, and one that a running call rules out is not learned.
	if g.onStore() && g.merges {
		barred := delay > 0 && (len(n.calls) > 0 && !g.stuck(n) || g.hasJustApproached(n))
		spans = slices.DeleteFunc(spans, func(span time.Duration) bool {
			return barred && span > delay || span == fence.LongWait && len(g.thresholds) > 1
		})
	}
	if len(spans) > 0 && g.holdsNoTime(n) {
		return nil
	}
	if n.era != nil { // A long jump before another, or after one, would show little for all its states.
		spans = slices.DeleteFunc(spans, func(span time.Duration) bool { return span == fence.LongWait || n.era.span == fence.LongWait })
	}
	return spans
}

// hasJustApproached says that a jump which passed no deadline leads to a node with no calls. A long one from
// there would show no more than one from before.
func (g *Gate) hasJustApproached(n *node) bool {
	if len(n.calls) > 0 || n.path == nil || n.path.Kind != fence.Wait {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(n.path.from.timers, g.thresholds), func(deadline time.Duration) bool { return deadline <= n.era.passed() })
}

// staysDuring says that the scenario lets no time pass for the calls of a node.
func (g *Gate) staysDuring(n *node) bool {
	return g.config.Bounds.JumpsBetweenCalls && len(n.calls) > 0
}

// approaches lists the first jumps towards deadlines that lie beyond the longest delay. A call or a message
// cannot wait for the whole of one, but it can start just so late that the deadline falls within its delay.
// With more jumps left, a chain of such delays may reach it too.
func approaches(deadlines []time.Duration, delay time.Duration, left int) (spans []time.Duration) {
	for _, span := range deadlines {
		if delay < span && span != fence.LongWait {
			spans = append(spans, span-delay)
		}
		if 2*delay < span && span <= delay*time.Duration(left) {
			spans = append(spans, delay)
		}
	}
	return spans
}

// timeReply adds to the reply of an edge what the checker needs to know of the clock.
func (g *Gate) timeReply(e *edge, reply *fence.Reply) {
	reply.Clockless = !g.can.Has(CanClock) || g.can.Has(KeepsRealClock) || g.supply.RealClock
	reply.Lapsed = e.to.era != nil
	reply.Timed = len(e.to.timers)+len(g.thresholds) > 0 || reply.Lapsed
	reply.Rewinds = e.Kind == fence.Wait || e.response.Clock || reply.Timed && e.to.view != e.from.view
}
