package live

import (
	"context"

	"github.com/fencesim/fencesim/model/fence"
)

const (
	// maxRepeats limits how often one call is repeated in a row.
	maxRepeats = 64
	// maxLoop is the most steps that a call may take to count as a loop.
	maxLoop = 32
)

// tryRepeats looks for hidden state that takes many calls to show. Take a gate that counts late labels
// in a global, and lets the fourth through. To the search, the first changes nothing, so it never
// sends a second in a row, and a second way into the state only adds one more. So each call that
// seems to change nothing is repeated as often as any history could bring it. Then the gate must
// still answer, look and leave that state as it did before.
func (g *Gate) tryRepeats(ctx context.Context) {
	effort := g.supply.Effort
	if effort.Repeats == 0 {
		return
	}
	times := min(g.config.MostCalls(), maxRepeats)
	type stay struct {
		*node
		loops [][]*edge
		exits []*edge
	}
	var stays []stay
	steps := 1
	for _, n := range g.nodes {
		if len(n.calls) > 0 {
			continue
		}
		loops, exits := loopsAndExits(n)
		stays = append(stays, stay{n, loops, exits})
		for _, loop := range loops {
			steps += times * len(loop)
		}
	}

	p := &plan{}
	for i, s := range stays {
		// A thorough check takes every state. A frugal one takes a sample, from the last one back.
		if effort.Ways == 0 && (len(stays)-1-i)%(steps/effort.Repeats+1) != 0 {
			continue
		}
		for round := range max(1, min(len(s.exits), effort.Repeats/steps)) {
			p.replay(g, s.path)
			for _, loop := range s.loops {
				for range times {
					p.takeAll(g, loop)
				}
				p.glance(g)
			}
			if len(s.exits) > 0 {
				p.takeAll(g, wholeCall(s.exits[(i+round)%len(s.exits)]))
			}
			p.look(g)
			g.flush(ctx, p)
		}
	}
}

// loopsAndExits sorts the moves of a node with no unfinished calls into those that come back to it
// once their call has ended, and those that lead on. A restart may wipe what is hidden, so it is
// repeated first.
func loopsAndExits(n *node) (loops [][]*edge, exits []*edge) {
	for _, e := range n.edges {
		if e.to == nil {
			continue
		}
		switch edges := wholeCall(e); {
		case edges[len(edges)-1].to != n:
			exits = append(exits, e)
		case e.Kind == fence.Restart:
			loops = append([][]*edge{edges}, loops...)
		default:
			loops = append(loops, edges)
		}
	}
	return loops, exits
}

// wholeCall follows the call that an edge starts for as long as its steps are known and lead on.
func wholeCall(e *edge) []*edge {
	edges := []*edge{e}
	for e.left != nil && e.to != e.from && len(edges) < maxLoop {
		e = e.to.known(e.left.resumes()[0])
		if e == nil || e.to == nil {
			break
		}
		edges = append(edges, e)
	}
	return edges
}
