package live

import (
	"context"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

const (
	// maxWalk keeps a disagreement readable, and batch a plan small.
	maxWalk = 48
	batch   = 512
	// One history in unhurriedEvery goes a request at a time, to show that sending ahead made no difference.
	unhurriedEvery = 4
)

// Assumes implements fence.Gate.
func (g *Gate) Assumes() []string {
	all := []string{"the gate's dump is complete, and the same calls always get the same answers (both were spot-checked)"}
	if g.supply.Assumes != "" {
		all = append(all, g.supply.Assumes)
	}
	if g.covers && g.can.Has(CanClock) && g.readsClock {
		all = append(all, g.rungsAssumed())
	}
	if g.sparesRepeats() && len(g.eras) > 0 {
		all = append(all, "time alone adds no race among calls that ignore it, nor within an instance that has no memory (bounds.jumps tries those too)")
	}
	return all
}

// Verify implements fence.Gate. It holds what a search has learned against the real code, with a
// guard for each way in which the two can differ:
//
//   - findThresholds finds steps that go otherwise once time has passed;
//   - tryRounds finds a call that remembers how often it has polled;
//   - trySecondWays finds state that the dump hides, where two ways lead to one dump;
//   - tryRepeats finds hidden state that builds up over many calls, such as a counter;
//   - tryAtRestAgain finds hidden state that only an at_rest reads;
//   - tryLeaps finds that time decides something in a gate whose clock no search can move;
//   - play finds what only a fresh process, or a whole history with no reset in it, shows;
//   - checkProgress finds calls that never end.
func (g *Gate) Verify(ctx context.Context, histories fence.Histories) (err error) {
	defer sim.Recover(&err)
	if g.strikes < maxCrashes {
		err := g.findThresholds(ctx)
		if err != nil && g.onStore() && len(histories(0)) > 0 { // To search again would only keep the user from what is known.
			g.evidence.Miss("a violation was found before the longer search in which more time passes, so that was left out")
		} else if err != nil {
			g.supply.outgrown.Store(g.searchName(), g)
			return err
		}
		g.verifies = true
		defer func() { g.verifies = false }()
		g.tryRounds(ctx)
		g.trySecondWays(ctx)
		g.tryRepeats(ctx)
		g.tryAtRestAgain(ctx)
		g.tryLeaps(ctx)
	}
	all := histories(g.supply.Effort.Histories)
	if len(all) > 0 {
		g.Close()
	}
	for i, turns := range all {
		g.play(ctx, turns, i%unhurriedEvery == 0)
	}
	return g.checkProgress()
}

func (g *Gate) trySecondWays(ctx context.Context) {
	ways, untried := g.secondWays()
	p := &plan{}
	for _, way := range ways {
		for len(untried[way]) > 0 {
			p.replay(g, way.from.path.then(way))
			// Each edge that is tried may be a second way itself, which saves a replay.
			for by := way; len(untried[by]) > 0 && p.trail.length() < way.from.path.length()+maxWalk; {
				e := untried[by][0]
				untried[by] = untried[by][1:]
				p.take(g, e)
				if e.to != e.from {
					p.look(g)
					by = e
				} else if len(untried[by]) == 0 {
					p.look(g)
				}
			}
			if len(p.requests) >= batch {
				g.flush(ctx, p)
			}
		}
	}
	g.flush(ctx, p)
}

func (g *Gate) flush(ctx context.Context, p *plan) {
	if ctx.Err() != nil {
		sim.Abort(context.Cause(ctx))
	}
	if len(p.requests) > 0 {
		defer g.takeTurn()()
		g.run(p)
	}
	p.begin(cursor{})
}

// secondWays picks the edges by which to come to each node again, and lists what to try after each.
func (g *Gate) secondWays() (ways []*edge, untried map[*edge][]*edge) {
	into := map[*node][]*edge{}
	edges := 1
	for _, n := range g.nodes {
		edges += len(n.edges)
		for _, e := range n.edges {
			if e.to != nil && (e.to.path == nil || e.to.path.edge != e) {
				into[e.to] = append(into[e.to], e)
			}
		}
	}
	untried = map[*edge][]*edge{}
	effort := g.supply.Effort
	each := max(effort.Ways, effort.Tries/edges)
	for i, n := range g.nodes {
		if each == 0 && (effort.Tries == 0 || i%(edges/effort.Tries) != 0) {
			continue
		}
		// Moves that stay in the node go first, as they need no replay. Of these a restart goes
		// last, because it may wipe what was hidden.
		rank := func(e *edge) int {
			switch {
			case e.to != n:
				return 2
			case e.Kind == fence.Restart:
				return 1
			}
			return 0
		}
		out := slices.DeleteFunc(slices.Clone(n.edges), func(e *edge) bool { return e.to == nil })
		slices.SortStableFunc(out, func(a, b *edge) int { return rank(a) - rank(b) })
		// Where there are too many ways, each node starts at another, so that all kinds get their turn.
		for k := range min(len(into[n]), max(each, 1)) {
			way := into[n][(i+k)%len(into[n])]
			ways = append(ways, way)
			untried[way] = out
		}
	}
	return ways, untried
}

// checkProgress finds calls that keep changing but can never end, whichever is resumed.
func (g *Gate) checkProgress() error {
	ends := map[*node]bool{}
	for grew := true; grew; {
		grew = false
		for _, n := range slices.Backward(g.nodes) {
			moves, escapes := false, false
			for _, m := range n.resumes() {
				e := n.known(m)
				moves = moves || e == nil || e.to != n
				escapes = escapes || e == nil || e.to == nil || ends[e.to]
			}
			// A call that polls the clock may end after a jump.
			escapes = escapes || slices.ContainsFunc(n.edges, func(e *edge) bool { return e.Kind == fence.Wait && ends[e.to] })
			// Where nothing moves there are no calls, or the search has reported a deadlock.
			if !ends[n] && (escapes || !moves) {
				ends[n] = true
				grew = true
			}
		}
	}
	for _, n := range g.nodes {
		if !ends[n] {
			return fmt.Errorf("%s pauses for ever, however often it is resumed\nThe calls: %s", request(n.calls[0].Input), n.path)
		}
	}
	return nil
}

// play runs a history from one reset to its end, with no replay in between.
func (g *Gate) play(ctx context.Context, turns []fence.Turn, cautious bool) {
	p := &plan{cursor: cursor{fresh: true}, cautious: cautious}
	p.reset(g)
	s := state{node: g.root}
	for _, turn := range turns {
		n, m, _ := g.move(s, turn.Input)
		e := g.edge(n, m)
		if n != s.node || e == nil || e.to == nil {
			break
		}
		p.take(g, e)
		if !g.sparesReads() || e.to.view != n.view {
			p.look(g)
		}
		next, _ := g.Do(s, turn.Input)
		s = next.(state)
	}
	p.askAtRestAgain()
	g.flush(ctx, p)
}
