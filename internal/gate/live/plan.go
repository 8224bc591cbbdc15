package live

import (
	"errors"
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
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
	call
	as int
}

// A plan is requests to send together, with what is known of their responses.
type plan struct {
	cursor
	requests []Request
	expected []expectation
	// cautious sends one request at a time, even where the gate may be sent them ahead.
	cautious bool
}

type expectation struct {
	// op is that of the call, for a resume.
	op Op
	// trail is the way up to and including the request's step.
	trail *trail
	// response is nil for a request whose response is being learned.
	response *Response
	// exact says that the response's State must match too.
	exact bool
}

func (p *plan) send(r Request, e expectation) {
	p.requests, p.expected = append(p.requests, r), append(p.expected, e)
}

func (p *plan) reset(g *Gate) {
	p.cursor = cursor{node: g.root, fresh: p.fresh}
	p.send(Request{Op: Reset}, expectation{op: Reset})
}

// replay resets the gate and takes a known way.
func (p *plan) replay(g *Gate, t *trail) {
	p.reset(g)
	for _, e := range t.edges() {
		p.take(g, e)
	}
}

// take adds a known edge.
func (p *plan) take(g *Gate, e *edge) {
	p.ask(e)
	last := &p.expected[len(p.expected)-1]
	last.response, last.exact = &e.response, p.exact(g)
	p.took(e)
}

func (p *plan) exact(g *Gate) bool { return g.merges && (!p.fresh || !g.numbersMatter()) }

// ask adds the request of an edge. Until took is called, what follows is unknown.
func (p *plan) ask(e *edge) {
	r := request(e.Input)
	op := r.Op
	switch {
	case e.resume:
		r = Request{Op: Resume, Call: p.running[p.place(e.call)].as}
	case op != Restart:
		r.Call = p.numberOf(e, p.trail.length()+1)
	}
	p.node, p.trail = nil, p.trail.then(e)
	p.send(r, expectation{op: op, trail: p.trail})
}

func (p *plan) numberOf(e *edge, step int) int {
	if p.fresh || e.number == 0 {
		return step
	}
	return e.number
}

func (p *plan) place(c call) int {
	return slices.IndexFunc(p.running, func(r numbered) bool { return r.call == c })
}

func (p *plan) took(e *edge) {
	p.node = e.to
	switch running := e.response.running(); {
	case e.to == nil, e.Kind == fence.Restart:
		p.running = nil
	case e.resume && running:
		p.running[p.place(e.call)].call = e.left
	case e.resume:
		i := p.place(e.call)
		p.running = slices.Delete(p.running, i, i+1)
	case running:
		p.running = append(p.running, numbered{e.left, p.numberOf(e, p.trail.length())})
	}
}

// look adds a read of every record, and a dump.
func (p *plan) look(g *Gate) {
	known := p.node != nil && p.node.records != nil
	for i, gen := range g.generations {
		e := expectation{op: Read, trail: p.trail}
		if known {
			e.response = &p.node.records[i]
		}
		p.send(naming(Read, gen), e)
	}
	switch e := (expectation{op: Dump, trail: p.trail, exact: true}); {
	case !g.hasDump:
	case !known:
		p.send(Request{Op: Dump}, e)
	case p.exact(g):
		e.response = &Response{State: p.node.dump}
		p.send(Request{Op: Dump}, e)
	}
}

// takeTurn keeps the supply's other gates waiting until its result is called. They may all share
// one database, so after another's turn this gate is not where it was left.
func (g *Gate) takeTurn() (end func()) {
	if g.supply.turn.Lock(); g.supply.last != g.root {
		g.supply.last, g.at = g.root, cursor{}
	}
	return g.supply.turn.Unlock
}

// run sends a plan, and aborts unless the responses are well formed and as expected. They end early
// at an Error.
func (g *Gate) run(p *plan) []Response {
	responses, differs := g.try(p)
	if differs >= 0 {
		sim.Abort(g.disagreement(p, differs, responses[differs]))
	}
	return responses
}

// try is run that returns the place of the first response that was not expected, or -1.
func (g *Gate) try(p *plan) (responses []Response, differs int) {
	if g.driver == nil {
		g.driver = g.supply.start(g)
	}
	g.at = cursor{}
	ahead := g.hurries() && !p.cautious
	responses, err := g.driver.Exchange(p.requests, ahead)
	for i, response := range responses {
		expected := p.expected[i]
		if (response.Crashed || response.Hung) && ahead {
			// A gate may hold back its replies until it has read on, so any request may be the cause.
			sim.Abort(errors.New(response.Error))
		}
		if err := response.fits(expected.op); err != nil {
			sim.Abort(p.blame(i, err))
		}
		if expected.op == Reset && response.Error != "" {
			sim.Abort(p.blame(i, brokenReset(response)))
		}
		if expected.response != nil && !response.same(*expected.response, expected.exact) {
			return responses, i
		}
	}
	if _, stopped := errors.AsType[Stopped](err); stopped {
		sim.Abort(err)
	} else if err != nil {
		sim.Abort(p.blame(len(responses), err))
	}
	return responses, -1
}

// same leaves out the words, which may hold a time or an address.
func (r Response) same(other Response, exact bool) bool {
	if r.Error != "" || other.Error != "" {
		return r.Error != "" && other.Error != ""
	}
	r.Did = other.Did
	r.Call = other.Call
	r.Gap = other.Gap
	if !exact {
		r.State = other.State
		r.Saw = other.Saw
	}
	return r == other
}
