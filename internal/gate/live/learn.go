package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// maxCrashes is how often a gate may crash before no new step is tried. One hang is enough.
const maxCrashes = 8

// meet looks at the empty gate, and finds out whether it gives a dump.
func (g *Gate) meet() {
	defer g.takeTurn()()
	g.hasDump = true
	g.reads = g.readsOfRecords()
	p, responses := g.lookAtEmpty()
	g.adopt(responses[0])
	if g.own.Invariant {
		p, responses = g.lookAtEmpty()
	}
	last := responses[len(responses)-1]
	g.hasDump = !last.Unsupported && last.Error == ""
	switch {
	case last.Error != "" && len(responses) < len(p.requests):
		sim.Abort(p.blame(len(responses)-1, errors.New("the gate broke down before its first call: "+last.Error)))
	case !g.hasDump && g.covers:
		sim.Abort(fmt.Errorf(`check needs the gate to answer {"op":"dump"} with all it knows, but the request %s; simulate, run and replay need no dump`, last))
	}
	g.merges = g.merges && g.hasDump
	g.root.view = g.viewOf(responses[1:], nil)
	g.add(g.root)
	if g.hasDump {
		g.at = p.cursor
	}
}

func (g *Gate) lookAtEmpty() (*plan, []Response) {
	p := &plan{}
	p.reset(g)
	p.look(g)
	return p, g.run(p)
}

// start returns the move that begins a call, restarts the gate, or moves its clock.
func (g *Gate) start(n *node, in fence.Input) move {
	if in.Kind == fence.Restart || in.Kind == fence.Wait {
		return move{call: g.call(identity{Input: in})}
	}
	return move{call: g.call(identity{Input: in, number: g.number(n, in)})}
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
	kinds := []string{"background", "open", "seal", "rogue-seal", "yes", "no", "unknown", "misstamped"}
	for _, name := range g.own.Actions {
		kinds = append(kinds, "action "+name)
	}
	kind := strings.TrimSpace(cmp.Or(string(in.Answer), string(in.Kind)) + " " + in.Action)
	number := len(kinds)*(slices.Index(g.generations, in.Gen)+1) + 1 + slices.Index(kinds, kind)
	for slices.ContainsFunc(n.calls, func(c *call) bool { return c.number == number }) {
		number += len(kinds) * (len(g.generations) + 1)
	}
	return number
}

// edge returns what a move does in a node, or nil if the gate has broken down too often to try.
func (g *Gate) edge(n *node, m move) *edge {
	if e := n.known(m); e != nil || !g.dares(n, m) {
		return e
	}
	first := g.learn(n, m)
	// A search will ask for every resume, and those from here need no replay.
	for e := first; g.merges && e.to != nil; {
		to := e.to
		resumes := g.resumesIn(to, g.turnAfter(turn{}, e))
		i := slices.IndexFunc(resumes, func(m move) bool { return to.known(m) == nil && g.dares(to, m) })
		if i < 0 {
			break
		}
		e = g.learn(to, resumes[i])
	}
	return first
}

// dares says whether a new move is worth the risk of another crash or another long wait. After an
// unexplained hang, calls are still tried alone, which shows whether the gate hangs by itself.
func (g *Gate) dares(n *node, m move) bool {
	return g.strikes < maxCrashes && (!g.hungBeside || !n.overlaps(m))
}

// learn takes a move on the real gate, and looks at where that leads.
func (g *Gate) learn(n *node, m move) *edge {
	defer g.takeTurn()()
	p := &g.scratch
	p.begin(g.at)
	p.goTo(g, n)
	e := &edge{move: m, from: n, after: p.trail}
	first := len(p.requests)
	p.ask(e)
	p.glance(g)
	responses := g.run(p)[first:]
	e.response = responses[0]
	g.noteLoop(e.response.Vain)
	if g.sparesReads() && responses[len(responses)-1].Error == "" {
		responses = g.addRecords(p, e, responses[1])
	}
	n.edges = append(n.edges, e)

	if last := responses[len(responses)-1]; last.Error != "" {
		g.breakDown(e, last, len(responses) > 1)
	} else if !e.response.Unsupported {
		g.follow(e, g.viewOf(responses[1:], g.eraAfter(e)))
	}
	p.took(e)
	g.at = p.cursor
	return e
}

// sparesReads says that a step is followed by a dump alone, and by reads only if the dump is new.
func (g *Gate) sparesReads() bool { return g.merges && g.supply.Effort.SparesReads }

// addRecords completes a step and its dump to the responses that a full look would have given.
func (g *Gate) addRecords(p *plan, e *edge, dump Response) []Response {
	readable := fmt.Sprintf("%s %p", cmp.Or(dump.Saw, dump.State), g.eraAfter(e))
	if g.readable[readable] == nil {
		// The reads start from the step's end, which is not yet a node.
		reads := &plan{cursor: p.cursor, earlier: p}
		reads.read(g)
		records := slices.Clone(g.run(reads))
		if records[len(records)-1].Error != "" {
			return append([]Response{e.response}, records...)
		}
		g.readable[readable] = records
	}
	return slices.Concat([]Response{e.response}, g.readable[readable], []Response{dump})
}

// breakDown records that a step, or the look after it, ended in an error.
func (g *Gate) breakDown(e *edge, failure Response, inLook bool) {
	besideACall := e.from.overlaps(e.move) || inLook && e.response.running()
	e.response = failure
	if inLook {
		e.response.Error = "after it, a read or the dump broke down: " + failure.Error
	}
	switch {
	case failure.Hung && besideACall:
		e.unexplained = true
		if g.hungBeside {
			g.strikes = maxCrashes
			return
		}
		g.hungBeside = true
		g.evidence.Miss(verdict.Gap(fmt.Sprintf("a request hung while another call was unfinished, so it may be waiting for a lock that fencesim cannot see; "+
			"make such a call say that it is blocked (%s; the calls: %s)", failure.Error, e.after.then(e))))
	case failure.Hung:
		g.strikes = maxCrashes
	case failure.Crashed:
		g.strikes++
	}
}

// viewOf reads the responses to a look.
func (g *Gate) viewOf(responses []Response, era *era) *view {
	records := responses[:len(g.reads)]
	if !g.hasDump {
		return g.view(Response{}, records, era)
	}
	return g.view(responses[len(records)], records, era)
}

// follow finds the node that an edge leads to.
func (g *Gate) follow(e *edge, v *view) {
	if e.response.running() {
		e.left = g.callAfter(e, v)
	}
	if e.resume && e.left == e.call && v == e.from.view {
		e.to = e.from
		return
	}
	path := e.from.path.then(e)
	e.to = g.add(&node{view: v, calls: callsAfter(e), path: path, timed: e.from.timed || e.response.Clock})
	if path.length() < e.to.path.length() {
		e.to.path = path
	}
}

// callAfter returns what an unfinished call is known by, after an edge that led to this view.
func (g *Gate) callAfter(e *edge, v *view) *call {
	response := e.response
	left := identity{
		Input: e.Input, number: e.number, blocked: response.Blocked, impatient: response.Impatient,
		choices: response.Choices, busy: response.Busy, state: response.State,
	}
	tells := !g.supply.Opaque && response.State != ""
	unchanged := e.resume && response.State == e.state && v == e.from.view && e.choices+response.Choices == 0
	switch {
	case unchanged && e.blocked && (tells || response.Blocked):
		return e.call
	case unchanged && tells: // A call that only spins is blocked, whatever it says.
		left.blocked = true
	case tells:
	case response.Saw != "":
		left.seen = g.sight(sight{before: e.seen, state: e.state, choice: e.choice, saw: response.Saw, era: e.from.era})
	default:
		left.seen = g.sight(sight{before: e.seen, state: e.state, choice: e.choice, dump: e.from.dump, era: e.from.era})
	}
	return g.call(left)
}

// add returns the node that is the same as n, which is n itself if it is new.
func (g *Gate) add(n *node) *node {
	if !g.merges {
		return n
	}
	key := n.key()
	if g.byKey[key] == nil {
		g.byKey[key] = n
		g.nodes = append(g.nodes, n)
		g.watchGrowth(n)
	}
	return g.byKey[key]
}
