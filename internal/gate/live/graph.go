package live

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/fencesim/fencesim/model/fence"
)

// A graph is all that has been learned of a gate. Its views, calls and sights are interned, so
// equal ones are the same pointer.
type graph struct {
	root *node
	// nodes are in the order in which they were met. Only a gate that merges keeps them.
	nodes  []*node
	byKey  map[nodeKey]*node
	views  map[string][]*view // by dump
	calls  map[identity]*call
	sights map[sight]*sight
	eras   map[era]*era
	// readable has the records that go with each digest of what a read can see.
	readable map[string][]Response
	// dumps has the distinct dumps that go with each set of records.
	dumps     map[string]map[string]bool
	skeletons map[string]skeleton
	tried     map[trialKey]*trial
	// timeFree is the result of holdsNoTime for each dump.
	timeFree map[string]bool
}

func newGraph() graph {
	return graph{
		root:      &node{},
		byKey:     map[nodeKey]*node{},
		views:     map[string][]*view{},
		calls:     map[identity]*call{},
		sights:    map[sight]*sight{},
		eras:      map[era]*era{},
		readable:  map[string][]Response{},
		tried:     map[trialKey]*trial{},
		timeFree:  map[string]bool{},
		skeletons: map[string]skeleton{},
		dumps:     map[string]map[string]bool{},
	}
}

// A node is a state of the gate: what can be seen of it, and its unfinished calls.
type node struct {
	// view is nil in the root until the gate has been met.
	*view
	// calls are sorted by id, because their age makes no difference to the gate.
	calls []*call
	// path is the shortest known way here. The root has none.
	path  *trail
	edges []*edge
	// revisited says that a replay has led to the same view.
	revisited bool
	// timed says that a step on the first way here has read the clock.
	timed bool
	// wake is the result of Gate.wake, once that has been asked.
	wake *time.Duration
}

type nodeKey struct {
	view  *view
	calls string
}

func (n *node) key() nodeKey {
	var ids []byte
	for _, c := range n.calls {
		ids = binary.AppendUvarint(ids, uint64(c.id))
	}
	return nodeKey{n.view, string(ids)}
}

// A view is what can be seen of a gate from outside.
type view struct {
	dump string
	// records has the reply to each read, and then that to the invariant if there is one.
	records []Response
	era     *era
	// timers has the times that are left until the deadlines.
	timers []time.Duration
	// watched says that watchDumps has counted it.
	watched bool
	// atRest is the reply to an at_rest, once that has been asked.
	atRest *Response
}

// A call is an unfinished one, or an input that is about to become one.
type call struct {
	identity
	id int
}

// An identity is all by which a call is known. A call is deterministic, so its request and all that
// it has seen decide what it remembers. Where it tells its state, that replaces what it has seen.
type identity struct {
	fence.Input
	number    int
	blocked   bool
	impatient bool
	choices   int
	busy      int
	state     string
	seen      *sight
}

// A sight is what one step of a call started from: the call as it was, the choice that it was
// given, and what it could read. That is the gate's own digest or else the whole dump.
type sight struct {
	before    *sight
	state     string
	choice    int
	saw, dump string
	era       *era
}

// A move starts a call, resumes one, or restarts the gate.
type move struct {
	*call
	resume bool
	// choice counts from 1, and is 0 where the call asked for none.
	choice int
	// timeout is set where the call's client gives up. That is a fault, and so not among its resumes.
	timeout fence.Timeout
}

// resumes lists the moves by which an unfinished call can go on.
func (c *call) resumes() (moves []move) {
	for choice := min(1, c.choices); choice <= c.choices; choice++ {
		moves = append(moves, move{call: c, resume: true, choice: choice})
	}
	return moves
}

// An edge is what a move did in a node.
type edge struct {
	move
	from *node
	// to is nil if the gate broke down or declined.
	to       *node
	response Response
	// left is the call as the move left it, if it is still unfinished.
	left *call
	// after is the way by which the gate had come to the node at that time.
	after *trail
	// unexplained says that the gate hung beside an unfinished call, which may hold a lock that no dump shows.
	unexplained bool
	// respite is the result of Gate.respite, once that has been asked.
	respite *time.Duration
}

// A trail is the edges taken since a reset, the last one first.
type trail struct {
	*edge
	before *trail
	steps  int
}

func (t *trail) length() int {
	if t == nil {
		return 0
	}
	return t.steps
}

func (t *trail) then(e *edge) *trail { return &trail{e, t, t.length() + 1} }

func (t *trail) edges() []*edge {
	edges := make([]*edge, t.length())
	for ; t != nil; t = t.before {
		edges[t.steps-1] = t.edge
	}
	return edges
}

func (n *node) known(m move) *edge {
	for _, e := range n.edges {
		if e.move == m {
			return e
		}
	}
	return nil
}

// chooser returns the call that waits for a choice, if there is one.
func (n *node) chooser() *call {
	for _, c := range n.calls {
		if c.choices > 0 {
			return c
		}
	}
	return nil
}

// resumes lists the moves of the unfinished calls. While one waits for a choice, no other moves.
func (n *node) resumes() (moves []move) {
	if c := n.chooser(); c != nil {
		return c.resumes()
	}
	for _, c := range n.calls {
		moves = append(moves, c.resumes()...)
	}
	return moves
}

// overlaps says whether a call other than the move's own is unfinished.
func (n *node) overlaps(m move) bool {
	return len(n.calls) > 1 || len(n.calls) == 1 && !m.resume
}

func (g *graph) call(i identity) *call {
	if g.calls[i] == nil {
		g.calls[i] = &call{i, len(g.calls)}
	}
	return g.calls[i]
}

func (g *graph) sight(s sight) *sight {
	if g.sights[s] == nil {
		g.sights[s] = &s
	}
	return g.sights[s]
}

func (g *graph) view(dump Response, records []Response, era *era) *view {
	for _, v := range g.views[dump.State] {
		if v.era == era && slices.EqualFunc(v.records, records, func(a, b Response) bool { return a.same(b, true) }) {
			return v
		}
	}
	v := &view{dump: dump.State, records: slices.Clone(records), era: era, timers: splitTimers(dump.Timers)}
	g.views[dump.State] = append(g.views[dump.State], v)
	return v
}

// callsAfter returns the calls that are unfinished after an edge.
func callsAfter(e *edge) []*call {
	if e.Kind == fence.Restart {
		return nil
	}
	calls := slices.Clone(e.from.calls)
	if e.resume {
		i := slices.Index(calls, e.call)
		calls = slices.Delete(calls, i, i+1)
	}
	if e.left != nil {
		calls = append(calls, e.left)
		slices.SortFunc(calls, func(a, b *call) int { return cmp.Compare(a.id, b.id) })
	}
	return calls
}
