package live

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A Gate is a user's code as a pure machine. Its methods call sim.Abort if the code stops making sense.
type Gate struct {
	supply      *Supply
	config      fence.Config
	generations []fence.Generation
	// own is what the code has named in its reply to a reset, and reads are the requests that show its view.
	own   fence.Own
	reads []Request
	can   Abilities
	offer
	// script, if set, has the only jumps that a history makes, in their order.
	script     *[]time.Duration
	readsClock bool
	// wakes are the jumps that stuck calls have needed so far.
	wakes []time.Duration

	// merges takes equal views with equal calls as one node. Without it the graph is a tree.
	merges bool
	// covers says that it is for a search of every history, which needs a dump.
	covers, hasDump bool
	// samples says that its histories are random ones.
	samples bool
	// hasty is explained at SlowDown.
	hasty bool
	// vain is what its driver may forget, and outdated says that the search was ended because there is more.
	vain     string
	outdated bool
	// verifies says that the search is over, and that what it has learned is being tested.
	verifies bool

	driver  Driver
	cleanup runtime.Cleanup
	at      cursor
	scratch plan
	// progress may be nil. It is told the number of requests so far.
	progress func(string)
	requests int64
	graph

	// strikes counts the crashes and hangs, and hungBeside says that an edge is unexplained.
	strikes    int
	hungBeside bool
	evidence   verdict.Evidence
}

// A state adds to a node what only the checker needs to know.
type state struct {
	*node
	// byAge has the running calls by generation, and within each the oldest first.
	byAge sim.List[*call]
	// alone says that the one running call has overlapped no other, and has not timed out.
	alone bool
	// settled is the node from which a call set out that now waits for a choice. A choice lies within
	// a step, so until it is made, reads and restarts find the gate there.
	settled *node
	// opened has the generations whose open has returned, in their order. Only a gate with actions keeps it.
	opened sim.List[fence.Generation]
	// owed is the jump that must come next, since a call keeps failing until then.
	owed time.Duration
	// unused says that the gate has taken no step. It is only kept under a longest delay.
	unused bool
	turn
}

// move returns what an input means in a state and, for a resume, its call's place by age.
func (g *Gate) move(s state, in fence.Input) (from *node, m move, place int) {
	switch in.Kind {
	case fence.Resume, fence.TimeOut:
		calls := s.byAge.Items()
		place = placesOf(calls, in.Gen)[in.N]
		return s.node, move{calls[place], true, in.Choice, in.How}, place
	case fence.Restart:
		return s.visible(), g.start(s.node, in), 0
	}
	return s.node, g.start(s.node, in), 0
}

func (s state) visible() *node { return cmp.Or(s.settled, s.node) }

// SlowDown implements fence.Gate. A hasty gate takes two shortcuts that most code allows: it sends
// requests before earlier ones are answered, and takes the numbers of calls to mean nothing.
// It may also forget the rounds of a loop. And any gate starts without the thresholds of time and the
// loops that only its search can show.
func (g *Gate) SlowDown() bool {
	if g.outdated || g.missesJumps() || g.keepRounds() {
		return true
	}
	if g.hurries() {
		g.supply.unhurried.Store(true)
	}
	return g.hurries()
}

// hurries is false until the first requests have been answered.
func (g *Gate) hurries() bool { return g.hasty && g.root.view != nil }

// numbersMatter says that a state of the gate may hold the number of a call.
func (g *Gate) numbersMatter() bool { return !g.supply.Opaque && !g.hasty }

// Properties implements fence.Gate.
func (g *Gate) Properties() []sim.Property { return fence.SuppliedProperties }

// HasBackground implements fence.Gate. Whether the code has such a job only shows once it is asked.
func (g *Gate) HasBackground() bool { return true }

// HasClients implements fence.Gate.
func (g *Gate) HasClients() bool { return g.onStore() }

// Gaps implements fence.Gate.
func (g *Gate) Gaps() []verdict.Gap { return slices.Clone(g.evidence.Gaps) }

// Scope implements fence.Gate. A user's code may mix up any two generations.
func (g *Gate) Scope() fence.Scope { return fence.Everything }

// Empty implements fence.Gate. With the same generations as last time, it keeps what it has learned.
func (g *Gate) Empty(generations []fence.Generation) fence.GateState {
	if !slices.Equal(generations, g.generations) {
		g.generations = generations
		g.graph = newGraph()
		g.at = cursor{}
	}
	return state{node: g.root, unused: g.config.Bounds.MaxDelay != fence.NoLimit}
}

// Do implements fence.Gate.
func (g *Gate) Do(from fence.GateState, in fence.Input) (fence.GateState, fence.Reply) {
	s := g.state(from)
	n, m, place := g.move(s, in)
	e := g.edge(n, m)
	if e == nil || e.unexplained {
		return s, fence.Reply{Live: true, Skipped: true, Did: "has no known end, as the gate hung or kept crashing"}
	}
	reply := e.response.reply()
	reply.Whole = g.supply.WholeCalls
	if e.to == nil {
		return s, reply
	}
	g.timeReply(e, &reply)
	if in.Kind == fence.Wait && g.isEarly(s) {
		reply.Did = strings.TrimSuffix("passes before the planner starts, "+reply.Did, ", ")
	}

	calls := s.byAge.Items()
	alone := s.alone && in.Kind == fence.Resume || len(calls) == 0
	switch {
	case in.Kind == fence.Restart:
		calls = nil
	case m.resume && reply.Paused:
		calls[place] = e.left
	case m.resume:
		calls = slices.Delete(calls, place, place+1)
	case reply.Paused:
		calls = append(calls, e.left)
		slices.SortStableFunc(calls, func(a, b *call) int { return cmp.Or(a.Gen.Attempt-b.Gen.Attempt, a.Gen.Number-b.Gen.Number) })
	}
	next := state{node: e.to, byAge: sim.ListOf(calls...), alone: alone && reply.Paused, turn: g.turnAfter(s.turn, e)}
	if in.Kind == fence.Wait { // A call that fails once time has passed may have timed out.
		next.alone = false
	}
	next.opened = g.openedAfter(s, e)
	if reply.Chooses {
		next.settled = s.visible()
	}
	switch {
	case reply.Failed && alone && g.respite(e) > 0:
		next.owed = g.respite(e)
	case reply.Failed && alone:
		reply.Failed = false
		reply.Error = "it failed, though no other call had overlapped it"
	case g.stuck(e.to):
		g.judgeStuck(e.to, &reply)
	}
	return next, reply
}

func (r Response) reply() fence.Reply {
	reply := fence.Reply{
		Live: true, Paused: r.running(), Chooses: r.Choices > 0, Marked: r.Marked, Failed: r.Failed, Error: r.Error,
		Result: fence.Result(r.Result), Auths: r.Auths.N, Declined: r.Declined, Did: r.Did,
	}
	switch {
	case r.Unsupported:
		return fence.Reply{Live: true, Skipped: true, Unsupported: true, Did: "the gate declines it"}
	case r.Blocked:
		reply.Did = cmp.Or(r.Did, "is blocked")
	case r.Choices > 0:
		reply.Did = cmp.Or(r.Did, "asks for a choice")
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
	moves := g.resumesIn(s.node, s.turn)
	for i, c := range calls {
		resume := fence.Input{Kind: fence.Resume, Of: c.Kind, Gen: c.Gen, Answer: c.Answer, Action: c.Action, N: len(placesOf(calls[:i], c.Gen))}
		for _, m := range c.resumes() {
			if slices.Contains(moves, m) && g.canResume(s.node, c) {
				resume.Choice = m.choice
				steps = append(steps, sim.OwnStep[fence.Input]{Input: resume})
			}
		}
		if c.impatient && g.config.Faults.Timeouts > 0 && slices.Contains(moves, move{call: c, resume: true}) {
			steps = append(steps, timeouts(resume)...)
		}
	}
	if g.config.Faults.Background > 0 && g.offersBackground() {
		steps = append(steps, sim.OwnStep[fence.Input]{Input: fence.Input{Kind: fence.Background}, Fault: fence.Backgrounds})
	}
	return slices.Concat(steps, g.asks(s), g.waits(s))
}

// timeouts lists the steps in which a call's client gives up, in place of the call's resume.
func timeouts(in fence.Input) (steps []sim.OwnStep[fence.Input]) {
	in.Kind = fence.TimeOut
	for _, in.How = range []fence.Timeout{fence.Once, fence.OnEveryTry, fence.WithNoEffect} {
		steps = append(steps, sim.OwnStep[fence.Input]{Input: in, Fault: fence.Timeouts})
	}
	return steps
}

// offersBackground tries the job on the empty gate, as any history with a budget for it can.
func (g *Gate) offersBackground() bool {
	e := g.edge(g.root, g.start(g.root, fence.Input{Kind: fence.Background}))
	return e != nil && !e.response.Unsupported
}

// canResume is false for a blocked call whose resume changes nothing.
func (g *Gate) canResume(n *node, c *call) bool {
	if !c.blocked || n.chooser() != nil {
		return true
	}
	e := g.edge(n, move{call: c, resume: true})
	return e == nil || e.to != n
}

// Load implements fence.Gate.
func (g *Gate) Load(from fence.GateState) fence.Load {
	s := from.(state)
	load := fence.Load{Unfinished: len(s.calls), Choosing: s.settled != nil || s.owed > 0, Barred: g.barred(s), Early: g.isEarly(s)}
	if s.view != nil && len(s.timers) > 0 {
		load.Timer = s.timers[0]
	}
	load.Timed = g.can.Has(CanClock) && (load.Timer > 0 || g.thresholds != nil || !g.merges && s.timed)
	return load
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

func placesOf(calls []*call, gen fence.Generation) (places []int) {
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
	return g.state(from).visible().records[(gen.Attempt-1)*last.Number+gen.Number-1].reading()
}

// Describe implements fence.Gate.
func (g *Gate) Describe(from fence.GateState, gen fence.Generation) []sim.Field {
	return []sim.Field{{Name: "outcome", Value: cmp.Or(g.Read(from, gen).Outcome, "null")}}
}

// OnProgress implements fence.Gate.
func (g *Gate) OnProgress(tell func(string)) { g.progress = tell }

// Close implements fence.Gate.
func (g *Gate) Close() {
	g.supply.takeBack(g)
	g.driver = nil
	g.at = cursor{}
}

func (g *Gate) state(from fence.GateState) state {
	if g.root.view == nil {
		g.meet()
	}
	return from.(state)
}
