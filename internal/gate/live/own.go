package live

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// adopt takes in what the code has named in its reply to a reset.
func (g *Gate) adopt(reset Response) {
	g.can = reset.Can
	g.own = fence.Own{Invariant: reset.Can.Has(CanInvariant), AtRest: reset.Can.Has(CanAtRest)}
	for name := range strings.FieldsSeq(reset.Actions) {
		g.own.Actions = append(g.own.Actions, name)
	}
	if g.own.Invariant {
		g.reads = append(g.reads, Request{Op: Invariant})
	}
}

func (g *Gate) readsOfRecords() (reads []Request) {
	for _, gen := range g.generations {
		reads = append(reads, naming(Read, gen))
	}
	return reads
}

// Own implements fence.Gate.
func (g *Gate) Own() fence.Own {
	g.state(state{node: g.root})
	return g.own
}

// Invariant implements fence.Gate. It was asked together with the reads.
func (g *Gate) Invariant(from fence.GateState) string {
	s := g.state(from)
	if !g.own.Invariant {
		return ""
	}
	return s.visible().records[len(g.generations)].Broken
}

// AtRest implements fence.Gate. The code may change itself meanwhile, as by draining a queue, so a reset follows.
func (g *Gate) AtRest(from fence.GateState) string {
	n := g.state(from).node
	if !g.own.AtRest {
		return ""
	}
	// Without a dump, equal views need not be equal states.
	if n.atRest == nil || !g.merges {
		defer g.takeTurn()()
		p := &g.scratch
		p.begin(g.at)
		p.goTo(g, n)
		p.send(Request{Op: AtRest}, expectation{op: AtRest, trail: p.trail})
		n.atRest = new(lastOf(g.run(p)))
	}
	return cmp.Or(n.atRest.Broken, n.atRest.Error)
}

// tryAtRestAgain finds state that only at_rest reads, and that the dump hides. The search has asked
// after one way into each state, and this asks after the others.
func (g *Gate) tryAtRestAgain(ctx context.Context) {
	if !g.own.AtRest {
		return
	}
	ways, _ := g.secondWays()
	p := &plan{}
	for _, way := range ways {
		if len(way.to.calls) == 0 && way.to.atRest != nil {
			p.replay(g, way.from.path.then(way))
			p.askAtRestAgain()
			g.flush(ctx, p)
		}
	}
}

// askAtRestAgain ends a plan with an at_rest, if the reply to that is known.
func (p *plan) askAtRestAgain() {
	if n := p.node; n != nil && len(n.calls) == 0 && n.atRest != nil {
		p.send(Request{Op: AtRest}, expectation{op: AtRest, trail: p.trail, response: n.atRest})
	}
}

// asks lists the steps that send an action. Its sender needs the answer to the generation's open first.
func (g *Gate) asks(s state) (steps []sim.OwnStep[fence.Input]) {
	for _, gen := range s.opened.Items() {
		for _, name := range g.own.Actions {
			steps = append(steps, sim.OwnStep[fence.Input]{Input: fence.Input{Kind: fence.Ask, Gen: gen, Action: name}, Fault: fence.Actions})
		}
	}
	return steps
}

func (g *Gate) openedAfter(s state, e *edge) sim.List[fence.Generation] {
	if g.own.Actions == nil || g.config.Faults.Actions == 0 || e.Kind != fence.Open || !e.response.reply().Returned() {
		return s.opened
	}
	before := s.opened.Items()
	unopened := func(gen fence.Generation) bool { return gen != e.Gen && !slices.Contains(before, gen) }
	return sim.ListOf(slices.DeleteFunc(slices.Clone(g.generations), unopened)...)
}

// JoinActions checks the names of a gate's actions, and gives them as a Response has them.
func JoinActions(names []string) (string, error) {
	for _, name := range names {
		if err := fence.ValidateAction(name); err != nil {
			return "", err
		}
	}
	return strings.Join(distinct(names), " "), nil
}
