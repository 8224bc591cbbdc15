package live

import (
	"cmp"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A Gate is a user's code as a pure machine. Its methods call sim.Abort if the code stops making sense.
type Gate struct {
	supply      *Supply
	merges      bool
	needsDump   bool
	background  bool // the scenario has a budget for it
	generations []fence.Generation

	driver  Driver
	at      cursor
	scratch plan
	graph
	hasDump, hasty bool
	// strikes counts the crashes and hangs.
	strikes  int
	evidence verdict.Evidence
}

// A state adds to a node what only the checker needs to know.
type state struct {
	*node
	// byAge has the running calls by generation, and within each the oldest first.
	byAge sim.List[call]
	// alone says that the one running call has overlapped no other.
	alone bool
}

// move returns what an input means here and, for a resume, its call's place by age.
func (s state) move(in fence.Input) (m move, place int) {
	if in.Kind != fence.Resume {
		return move{call: call{Input: in}}, 0
	}
	calls := s.byAge.Items()
	place = placesOf(calls, in.Gen)[in.N]
	return move{calls[place], true}, place
}

// SlowDown implements fence.Gate. A hasty gate takes two shortcuts that most code allows: it sends
// requests before earlier ones are answered, and takes the numbers of calls to mean nothing.
func (g *Gate) SlowDown() bool {
	if g.hurries() {
		g.supply.unhurried.Store(true)
	}
	return g.hurries()
}

// hurries is false until the first requests have been answered.
func (g *Gate) hurries() bool { return g.hasty && g.root.records != nil }

// numbersMatter says that a state of the gate may hold the number of a call.
func (g *Gate) numbersMatter() bool { return !g.supply.Opaque && !g.hasty }

// Properties implements fence.Gate.
func (g *Gate) Properties() []sim.Property { return fence.SuppliedProperties }

// HasBackground implements fence.Gate. Whether the code has such a job only shows once it is asked.
func (g *Gate) HasBackground() bool { return true }

// Gaps implements fence.Gate.
func (g *Gate) Gaps() []verdict.Gap { return g.evidence.Gaps }

// Scope implements fence.Gate. A user's code may mix up any two generations.
func (g *Gate) Scope() fence.Scope { return fence.Everything }

// Empty implements fence.Gate. With other generations than last time, it starts over.
func (g *Gate) Empty(generations []fence.Generation) fence.GateState {
	if !slices.Equal(generations, g.generations) {
		g.generations, g.graph, g.at = generations, graph{root: &node{}}, cursor{}
	}
	return state{node: g.root}
}

// Do implements fence.Gate.
func (g *Gate) Do(from fence.GateState, in fence.Input) (fence.GateState, fence.Reply) {
	s := g.state(from)
	m, place := s.move(in)
	e := g.edge(s.node, m)
	if e == nil {
		return s, fence.Reply{Live: true, Skipped: true, Did: "not tried, as the gate keeps breaking down"}
	}
	reply := e.response.reply()
	if e.to == nil {
		return s, reply
	}

	calls := s.byAge.Items()
	alone := s.alone && m.resume || len(calls) == 0
	switch {
	case in.Kind == fence.Restart:
		calls = nil
	case m.resume && reply.Paused:
		calls[place] = e.left
	case m.resume:
		calls = slices.Delete(calls, place, place+1)
	case reply.Paused:
		calls = append(calls, e.left)
		slices.SortStableFunc(calls, compareGenerations)
	}
	next := state{e.to, sim.ListOf(calls...), alone && reply.Paused}
	switch {
	case reply.Failed && alone:
		reply.Failed, reply.Error = false, "it failed, though no other call had overlapped it"
	case len(calls) > 0 && !slices.ContainsFunc(calls, func(c call) bool { return g.canResume(e.to, c) }):
		reply.Error = "a deadlock: every running call is blocked, and none can go on"
	}
	return next, reply
}

func (r Response) reply() fence.Reply {
	reply := fence.Reply{Live: true, Paused: r.running(), Failed: r.Failed, Error: r.Error, Result: fence.Result(r.Result), Auths: r.Auths.N, Did: r.Did}
	switch {
	case r.Unsupported:
		reply.Skipped, reply.Declined, reply.Did = true, true, "the gate declines it"
	case r.Blocked:
		reply.Did = cmp.Or(r.Did, "is blocked")
	case r.Paused:
		reply.Did = cmp.Or(r.Did, "pauses")
	case r.Failed:
		reply.Did = cmp.Or(r.Did, "fails, and is sent again")
	}
	return reply
}

// Steps implements fence.Gate.
func (g *Gate) Steps(from fence.GateState) (steps []sim.OwnStep[fence.Input]) {
	s := g.state(from)
	calls := s.byAge.Items()
	for i, c := range calls {
		if g.canResume(s.node, c) {
			n := len(placesOf(calls[:i], c.Gen))
			steps = append(steps, sim.OwnStep[fence.Input]{Input: fence.Input{Kind: fence.Resume, Of: c.Kind, Gen: c.Gen, Answer: c.Answer, N: n}})
		}
	}
	if g.background && g.offersBackground() {
		steps = append(steps, sim.OwnStep[fence.Input]{Input: fence.Input{Kind: fence.Background}, Fault: fence.Backgrounds})
	}
	return steps
}

// canResume is false for a blocked call whose resume changes nothing.
func (g *Gate) canResume(n *node, c call) bool {
	if !c.blocked {
		return true
	}
	e := g.edge(n, move{c, true})
	return e == nil || e.to != n
}

// Running implements fence.Gate.
func (g *Gate) Running(from fence.GateState, gen fence.Generation) (running []fence.Input) {
	for _, c := range from.(state).byAge.Items() {
		if c.Gen == gen {
			running = append(running, c.Input)
		}
	}
	return running
}

func placesOf(calls []call, gen fence.Generation) (places []int) {
	for i, c := range calls {
		if c.Gen == gen {
			places = append(places, i)
		}
	}
	return places
}

// Read implements fence.Gate.
func (g *Gate) Read(from fence.GateState, gen fence.Generation) fence.Reading {
	last := g.generations[len(g.generations)-1]
	return g.state(from).records[(gen.Attempt-1)*last.Number+gen.Number-1].reading()
}

// Describe implements fence.Gate.
func (g *Gate) Describe(from fence.GateState, gen fence.Generation) []sim.Field {
	return []sim.Field{{Name: "outcome", Value: cmp.Or(g.Read(from, gen).Outcome, "null")}}
}

// Close ends the running code. A later step starts it again.
func (g *Gate) Close() {
	g.supply.release(g.driver)
	g.driver, g.at = nil, cursor{}
}

func (g *Gate) state(from fence.GateState) state {
	if g.root.records == nil {
		g.meet()
	}
	return from.(state)
}
