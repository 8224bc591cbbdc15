package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A call on a store is known by all that it has learned. One that polls for a lock would thus be another
// call for each number of refusals, and all that follows would be searched as often. So once some rounds
// are known to be in vain, a driver forgets them when their loop ends. A call may well remember that it
// has waited, so tryRounds puts that to the test, and if it fails, the search starts again with no forgetting.

// youngSearch is the states up to which it pays to start again for a new loop.
const youngSearch = 1000

var errNewLoop = errors.New("the gate polls, so it needs a search that forgets the rounds")

// vainLines returns what a new search may forget, as a reset has it.
func (s *Supply) vainLines() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keepsRounds {
		return ""
	}
	return strings.Join(s.vain, " ")
}

// noteLoop is given the lines of a round that a call has repeated to no effect.
func (g *Gate) noteLoop(lines string) {
	if lines == "" || !g.hasty {
		return
	}
	s := g.supply
	s.mu.Lock()
	s.vain = distinct(slices.Concat(s.vain, strings.Fields(lines)))
	s.mu.Unlock()
	if g.vain != s.vainLines() && len(g.nodes) < youngSearch {
		g.outdated = true
		sim.Abort(errNewLoop)
	}
}

// keepRounds ends all forgetting. It says whether this gate has done any.
func (g *Gate) keepRounds() bool {
	if len(g.merged()) == 0 {
		return false
	}
	g.supply.mu.Lock()
	defer g.supply.mu.Unlock()
	g.supply.keepsRounds = true
	return true
}

// merged has the calls that a step has left by forgetting something.
func (g *Gate) merged() map[*call]bool {
	calls := map[*call]bool{}
	for _, n := range g.nodes {
		for _, e := range n.edges {
			if e.response.Forgot && e.left != nil {
				calls[e.left] = true
			}
		}
	}
	return calls
}

// A stride is a step as its own call sees it.
type stride struct {
	from, to *call
	response Response
}

func (e *edge) stride() stride { return stride{e.call, e.left, gist(e.response)} }

// tryRounds brings a call to each such place by each of its pasts, and has it take every step that can follow.
func (g *Gate) tryRounds(ctx context.Context) {
	merged := g.merged()
	var pasts []stride
	ways := map[stride][]*edge{}
	for _, n := range g.nodes {
		for _, e := range n.edges {
			if !merged[e.left] {
				continue
			}
			if ways[e.stride()] == nil {
				pasts = append(pasts, e.stride())
			}
			ways[e.stride()] = append(ways[e.stride()], e)
		}
	}
	p := &plan{}
	for _, past := range pasts {
		for _, future := range futures(ways[past]) {
			// The call's code cannot tell two ways apart on which it has the same traffic.
			tried := []string{fmt.Sprint("rounds ", future.Input, story(future.before, future.call), future.response.Traffic, gist(future.response))}
			if g.supply.jumps.hasNew(tried) {
				p.replay(g, future)
				p.glance(g)
				g.flush(ctx, p)
				g.supply.jumps.note(tried...)
			}
		}
	}
}

// futures follows the call that some edges leave, and returns ways on which it takes each of its strides.
func futures(starts []*edge) (ways []*trail) {
	type place struct {
		*node
		*call
	}
	type visit struct {
		call    *call
		way     *trail
		strides []stride
	}
	var visits []visit
	for _, e := range starts {
		visits = append(visits, visit{call: e.left, way: e.from.path.then(e)})
	}
	visited := map[place]bool{}
	untaken := map[stride]bool{}
	var firsts []visit
	for i := 0; i < len(visits); i++ {
		at := visits[i]
		if at.call == nil || visited[place{at.way.to, at.call}] {
			continue
		}
		visited[place{at.way.to, at.call}] = true
		for _, e := range at.way.to.edges {
			next := visit{at.call, at.way.then(e), at.strides}
			switch {
			case e.to == nil || e.Kind == fence.Restart:
				continue
			case e.resume && e.call == at.call:
				next.call = e.left
				next.strides = append(slices.Clip(at.strides), e.stride())
				if !untaken[e.stride()] {
					untaken[e.stride()] = true
					firsts = append(firsts, next)
				}
			}
			visits = append(visits, next)
		}
	}
	// The longest go first, since they take many strides on their way.
	for _, first := range slices.Backward(firsts) {
		if untaken[first.way.stride()] {
			ways = append(ways, first.way)
			for _, s := range first.strides {
				delete(untaken, s)
			}
		}
	}
	return ways
}
