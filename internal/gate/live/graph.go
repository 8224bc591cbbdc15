package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// maxCrashes is how often a gate may crash before no new step is tried. One hang is enough.
const maxCrashes = 8

// A graph is all that has been learned of a gate.
type graph struct {
	root   *node
	nodes  []*node
	byKey  map[nodeKey]*node
	sights map[sight]int
	// dumps has the distinct dumps that go with each set of records.
	dumps map[sim.List[Response]]map[string]bool
}

// A node is a state of the gate.
type node struct {
	view
	// calls are sorted, because their age makes no difference to the gate.
	calls []call
	// path is the shortest known way here. The root has none.
	path  *trail
	edges []*edge
	// revisited says that a replay has led to the same view.
	revisited bool
}

// A view is what can be seen of a gate from outside.
type view struct {
	dump    string
	records []Response
}

type nodeKey struct {
	dump    string
	records sim.List[Response]
	calls   sim.List[call]
}

// A call is an unfinished one, or an input that is about to become one.
type call struct {
	fence.Input
	number  int
	blocked bool
	// state is what it says it remembers. Where it does not tell, seen numbers its last sight.
	state string
	seen  int
}

// A sight is what a call could see in one of its steps, after the sights before.
type sight struct {
	before      int
	dump, state string
}

func compareGenerations(a, b call) int {
	return cmp.Or(a.Gen.Attempt-b.Gen.Attempt, a.Gen.Number-b.Gen.Number)
}

func compareCalls(a, b call) int {
	return cmp.Or(compareGenerations(a, b), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Answer, b.Answer),
		a.number-b.number, a.seen-b.seen, cmp.Compare(a.state, b.state), cmp.Compare(strconv.FormatBool(a.blocked), strconv.FormatBool(b.blocked)))
}

// A move starts a call, resumes one, or restarts the gate.
type move struct {
	call
	resume bool
}

// An edge is what a move did in a node.
type edge struct {
	move
	from *node
	// to is nil if the gate broke down or declined.
	to       *node
	response Response
	// left is the call as the move left it.
	left call
	// after is the way by which the gate had come to the node at that time.
	after *trail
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

// meet looks at the empty gate, and finds out which optional requests it takes.
func (g *Gate) meet() {
	defer g.takeTurn()()
	g.hasDump = true
	p := plan{}
	p.reset(g)
	p.look(g)
	responses := g.run(&p)
	last := responses[len(responses)-1]
	g.hasDump = !last.Unsupported && last.Error == ""
	switch {
	case last.Error != "" && len(responses) < len(p.requests):
		sim.Abort(p.blame(len(responses)-1, errors.New("the gate broke down before its first call: "+last.Error)))
	case !g.hasDump && g.needsDump:
		sim.Abort(fmt.Errorf(`check needs the gate to answer {"op":"dump"} with all it knows, but the request %s; simulate, run and replay need no dump`, last))
	}
	g.merges = g.merges && g.hasDump
	g.root.view = g.viewOf(responses[1:])
	g.byKey, g.sights, g.dumps = map[nodeKey]*node{}, map[sight]int{}, map[sim.List[Response]]map[string]bool{}
	g.add(g.root)
}

// offersBackground tries the job on the empty gate, as any history with a budget for it can.
func (g *Gate) offersBackground() bool {
	e := g.edge(g.root, move{call: call{Input: fence.Input{Kind: fence.Background}}})
	return e != nil && !e.response.Unsupported
}

// edge returns what a move does in a node, or nil if the gate has broken down too often to try.
func (g *Gate) edge(n *node, m move) *edge {
	if !m.resume && m.Kind != fence.Restart {
		m.number = g.number(n, m.Input)
	}
	if e := n.known(m); e != nil || g.strikes >= maxCrashes {
		return e
	}
	first := g.learn(n, m)
	// A search will ask for every resume, and those from here need no replay.
	for e := first; g.merges && e.to != nil; {
		to := e.to
		i := slices.IndexFunc(to.calls, func(c call) bool { return to.known(move{c, true}) == nil })
		if i < 0 {
			break
		}
		e = g.learn(to, move{to.calls[i], true})
	}
	return first
}

// number gives a new call a number that depends on the node alone, and not on the way there, so that
// a dump may hold it.
func (g *Gate) number(n *node, in fence.Input) int {
	switch {
	case !g.numbersMatter():
		return 0
	case !g.merges:
		return n.path.length() + 1
	}
	const perGeneration = 8
	number := perGeneration*(slices.Index(g.generations, in.Gen)+1) + 1 +
		slices.Index([]string{"background", "open", "seal", "rogue-seal", "yes", "no", "unknown", "misstamped"}, cmp.Or(string(in.Answer), string(in.Kind)))
	for slices.ContainsFunc(n.calls, func(c call) bool { return c.number == number }) {
		number += perGeneration * (len(g.generations) + 1)
	}
	return number
}

// learn takes a move on the real gate.
func (g *Gate) learn(n *node, m move) *edge {
	defer g.takeTurn()()
	p := &g.scratch
	*p = plan{cursor: g.at, requests: p.requests[:0], expected: p.expected[:0]}
	if g.at.node != n {
		p.replay(g, n.path)
		if !n.revisited {
			n.revisited = true
			p.look(g)
		}
	}
	e := &edge{move: m, from: n, after: p.trail}
	first := len(p.requests)
	p.ask(e)
	p.look(g)
	responses := g.run(p)[first:]
	n.edges = append(n.edges, e)

	e.response = responses[0]
	if last := responses[len(responses)-1]; last.Error != "" {
		if e.response = last; len(responses) > 1 {
			e.response.Error = fmt.Sprintf("after it, %s broke down: %s", p.requests[first+len(responses)-1], last.Error)
		}
		if last.Hung {
			g.strikes += maxCrashes
		} else if last.Crashed {
			g.strikes++
		}
	} else if !e.response.Unsupported {
		g.follow(e, g.viewOf(responses[1:]))
	}
	p.took(e)
	g.at = p.cursor
	return e
}

func (g *Gate) viewOf(responses []Response) view {
	v := view{records: slices.Clone(responses[:len(g.generations)])}
	if g.hasDump {
		v.dump = responses[len(g.generations)].State
	}
	return v
}

// follow finds the node that an edge leads to.
func (g *Gate) follow(e *edge, v view) {
	from, response := e.from, e.response
	e.left = e.call
	e.left.state, e.left.blocked = response.State, response.Blocked
	unchanged := e.resume && response.running() && response.State == e.state && v.dump == from.dump && slices.Equal(v.records, from.records)
	switch tells := !g.supply.Opaque && response.State != ""; {
	case unchanged && e.blocked && (tells || response.Blocked):
		e.to, e.left = from, e.call
		return
	case unchanged && tells: // a call that only spins is blocked, whatever it says
		e.left.blocked = true
	case tells:
		e.left.seen = 0
	case response.running() && !response.Undone:
		e.left.seen = g.sight(sight{e.seen, from.dump, response.State})
	}

	calls := slices.Clone(from.calls)
	if e.resume {
		i := slices.Index(calls, e.call)
		calls = slices.Delete(calls, i, i+1)
	}
	if e.Kind == fence.Restart {
		calls = nil
	} else if response.running() {
		calls = append(calls, e.left)
		slices.SortFunc(calls, compareCalls)
	}
	path := from.path.then(e)
	if e.to = g.add(&node{view: v, calls: calls, path: path}); path.length() < e.to.path.length() {
		e.to.path = path
	}
}

func (g *Gate) sight(s sight) int {
	if g.sights[s] == 0 {
		g.sights[s] = len(g.sights) + 1
	}
	return g.sights[s]
}

// add returns the node that is the same as n, which is n itself if it is new.
func (g *Gate) add(n *node) *node {
	if !g.merges {
		return n
	}
	key := nodeKey{n.dump, sim.ListOf(n.records...), sim.ListOf(n.calls...)}
	if g.byKey[key] == nil {
		g.byKey[key], g.nodes = n, append(g.nodes, n)
		g.watchGrowth(n, key.records)
	}
	return g.byKey[key]
}
