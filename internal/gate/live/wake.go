package live

import (
	"slices"
	"time"

	"github.com/fencesim/fencesim/model/fence"
)

// A call may wait for time, as for the lock of an instance that has crashed. It then either stays blocked,
// or fails and is sent again. Neither is a fault if a jump of the clock lets it go on.

// stuck says that there are unfinished calls, and that none of them can go on.
func (g *Gate) stuck(n *node) bool {
	return len(n.calls) > 0 && !slices.ContainsFunc(n.calls, func(c *call) bool { return g.canResume(n, c) })
}

// wake returns the shortest jump that may let a call of a stuck node go on, or 0 if there is none.
func (g *Gate) wake(n *node) time.Duration {
	if n.wake != nil {
		return *n.wake
	}
	spans := slices.Clone(n.timers)
	for _, c := range n.calls {
		if e := n.known(move{call: c, resume: true}); e != nil && e.response.Clock {
			t := g.trial(n, e)
			spans = append(spans, t.changes(0, fence.LongWait, t.decidesAlike, 1)...)
		}
	}
	// Calls that poll on one connection do not get to try, so they show nothing. One of them alone does.
	if spans == nil && g.onStore() && len(n.calls) > 1 {
		if restart := g.edge(n, g.start(n, fence.Input{Kind: fence.Restart})); restart != nil && restart.to != nil {
			_, end := g.runAlone(restart.to, n.calls[0].Input)
			if g.stuck(end) && g.wake(end) > 0 {
				spans = append(spans, g.wake(end))
			}
		}
	}
	n.wake = new(time.Duration)
	if len(spans) > 0 {
		*n.wake = slices.Min(spans)
		g.wakes = distinct(append(g.wakes, *n.wake))
	}
	return *n.wake
}

// firstLeg stops a long wake short by the longest delay. A call that polls its store then reads the clock
// once more, and so does not come to the lock with a reading that is older than that delay allows.
func (g *Gate) firstLeg(wake time.Duration) time.Duration {
	if delay := g.config.Bounds.MaxDelay.Duration(); g.onStore() && 0 < delay && delay < wake {
		return wake - delay
	}
	return wake
}

// runAlone takes a call from a node with no other as far as it gets.
func (g *Gate) runAlone(n *node, in fence.Input) (steps []*edge, end *node) {
	for m := g.start(n, in); len(steps) < maxResumes; {
		e := g.edge(n, m)
		if e == nil || e.to == nil {
			break
		}
		steps = append(steps, e)
		if e.left == nil || e.to == n {
			return steps, e.to
		}
		n = e.to
		m = e.left.resumes()[0]
	}
	return steps, n
}

// respite returns the shortest jump after which a call that has failed by itself goes otherwise, or 0 if there is none.
func (g *Gate) respite(failure *edge) time.Duration {
	if failure.respite != nil {
		return *failure.respite
	}
	failure.respite = new(time.Duration)
	n := failure.to
	if !g.can.Has(CanClock) || n.era.jumps() >= maxJumps {
		return 0
	}
	if steps, _ := g.runAlone(n, failure.Input); steps != nil && steps[len(steps)-1].response.Failed {
		t := g.trialOf(n.path, n, steps)
		if spans := t.changes(0, fence.LongWait, t.decidesAlike, 1); spans != nil {
			*failure.respite = spans[0]
		}
	}
	return *failure.respite
}

// judgeStuck ends a history in which no call can go on, unless time may still help.
func (g *Gate) judgeStuck(n *node, reply *fence.Reply) {
	wakes := g.can.Has(CanClock) && g.wake(n) > 0
	watchesClock := !g.can.Has(HidesReadings) && slices.ContainsFunc(n.edges, func(e *edge) bool { return e.resume && e.response.Clock })
	switch {
	case wakes && n.era.jumps() < maxJumps && !g.declines(n, g.wake(n)):
	case wakes || watchesClock:
		g.evidence.Miss("a call waits for time, and no jump of the clock that was tried lets it end, as when it polls for a lock that nobody will free")
		reply.Skipped = true
	default:
		reply.Error = "a deadlock: every running call is blocked, and none can go on"
	}
}
