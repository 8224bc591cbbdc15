package live

import (
	"slices"

	"github.com/fencesim/fencesim/model/fence"
)

// A cursor says where the real gate is. Without a node it needs a reset.
type cursor struct {
	node  *node
	trail *trail
	// running has the numbers by which the gate knows its calls.
	running []numbered
	// fresh gives every call a number of its own, so a dump or a paused state may differ from the one learned.
	fresh bool
}

type numbered struct {
	*call
	as int
}

// A plan is requests to send together, with what is known of their responses.
type plan struct {
	cursor
	requests []Request
	expected []expectation
	// cautious sends one request at a time, even where the gate may be sent them ahead.
	cautious bool
	// A plan that does not begin with a reset goes on from the end of origin, or from that of an earlier plan.
	origin  *trail
	earlier *plan
}

type expectation struct {
	// op is that of the call, for a resume.
	op Op
	// trail is the way up to and including the request's step.
	trail *trail
	// response is nil for a request whose response is being learned.
	response *Response
	// exact says that the response's State and Saw must match too.
	exact bool
}

// begin empties a plan, which then starts where the gate is.
func (p *plan) begin(at cursor) {
	*p = plan{cursor: at, origin: at.trail, requests: p.requests[:0], expected: p.expected[:0]}
}

func (p *plan) send(r Request, e expectation) {
	p.requests = append(p.requests, r)
	p.expected = append(p.expected, e)
}

func (p *plan) reset(g *Gate) {
	p.cursor = cursor{node: g.root, fresh: p.fresh}
	p.send(Request{Op: Reset, Vain: g.vain, Afresh: g.verifies}, expectation{op: Reset})
}

// replay resets the gate and takes a known way.
func (p *plan) replay(g *Gate, t *trail) {
	p.reset(g)
	p.takeAll(g, t.edges())
}

// goTo leads to a node by its shortest path. If the gate is on that path already, it needs no reset.
// The first time that a node is reached again, the gate must look as it did.
func (p *plan) goTo(g *Gate, n *node) {
	if p.node == n {
		return
	}
	edges := n.path.edges()
	if i := slices.IndexFunc(edges, func(e *edge) bool { return e.from == p.node }); i >= 0 {
		p.takeAll(g, edges[i:])
	} else {
		p.replay(g, n.path)
	}
	if !n.revisited {
		n.revisited = true
		p.glance(g)
	}
}

func (p *plan) takeAll(g *Gate, edges []*edge) {
	for _, e := range edges {
		p.take(g, e)
	}
}

// take adds a known edge.
func (p *plan) take(g *Gate, e *edge) {
	p.ask(e)
	last := &p.expected[len(p.expected)-1]
	last.response = &e.response
	last.exact = p.exact(g)
	p.took(e)
}

func (p *plan) exact(g *Gate) bool { return g.merges && (!p.fresh || !g.numbersMatter()) }

// ask adds the request of an edge. Until took is called, what follows is unknown.
func (p *plan) ask(e *edge) {
	r := request(e.Input)
	op := r.Op
	switch {
	case e.resume:
		r = Request{Op: Resume, Call: p.running[p.place(e.call)].as, Choice: max(e.choice-1, 0), Chosen: e.choice > 0, Timeout: e.timeout}
	case op != Restart && op != Advance:
		r.Call = p.numberOf(e, p.trail.length()+1)
	}
	p.node = nil
	p.trail = p.trail.then(e)
	p.send(r, expectation{op: op, trail: p.trail})
}

func (p *plan) numberOf(e *edge, step int) int {
	if p.fresh || e.number == 0 {
		return step
	}
	return e.number
}

func (p *plan) place(c *call) int {
	return slices.IndexFunc(p.running, func(r numbered) bool { return r.call == c })
}

func (p *plan) took(e *edge) {
	p.node = e.to
	switch {
	case e.to == nil, e.Kind == fence.Restart:
		p.running = nil
	case e.resume && e.left != nil:
		p.running[p.place(e.call)].call = e.left
	case e.resume:
		i := p.place(e.call)
		p.running = slices.Delete(p.running, i, i+1)
	case e.left != nil:
		p.running = append(p.running, numbered{e.left, p.numberOf(e, p.trail.length())})
	}
}

// look adds a read of every record, the invariant if there is one, and a dump.
func (p *plan) look(g *Gate) {
	p.read(g)
	p.dump(g)
}

// glance is look without the reads, for a gate that spares them.
func (p *plan) glance(g *Gate) {
	if !g.sparesReads() {
		p.read(g)
	}
	p.dump(g)
}

// seen is the view that the gate should show now, if that is known.
func (p *plan) seen() *view {
	if p.node == nil {
		return nil
	}
	return p.node.view
}

func (p *plan) read(g *Gate) {
	for i, r := range g.reads {
		e := expectation{op: r.Op, trail: p.trail}
		if v := p.seen(); v != nil {
			e.response = &v.records[i]
		}
		p.send(r, e)
	}
}

func (p *plan) dump(g *Gate) {
	v := p.seen()
	if !g.hasDump || v != nil && !p.exact(g) {
		return
	}
	e := expectation{op: Dump, trail: p.trail, exact: true}
	if v != nil {
		e.response = &Response{State: v.dump}
	}
	p.send(Request{Op: Dump}, e)
}
