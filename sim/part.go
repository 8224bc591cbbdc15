package sim

import (
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/sim/internal/memory"
)

// A Part is one variable of the whole state: a node's part together with its outages and the
// observers that watch only it, or an observer of several parts.
type Part struct {
	Address // empty for an observer
	Index   int

	table   *Table
	spec    *nodeSpec
	node    *machine
	whole   *machine // of joint states; node itself if there is nothing to join
	hosted  []watcher
	distant []watcher
	outages []*Outage
	begins  []*Input // one for each start, if there are several
	views   []*view  // by state of node
	offers  [][]*Input
	rested  []*Outcome // by state, where an observer that it hosts judges at rest

	// Only a stand-in has these: the referees that hear of this part, or the one that it is.
	referees []*referee
	referee  *referee
	taken    map[share]*Outcome
}

// A view is what follows from a node's state alone. Each field is filled when it is first needed.
type view struct {
	steps  []*Input
	listed bool
	ready  map[*Input]bool
	atRest *Outcome
}

// Starts returns the number of the part's first states. Their ids run from 0.
func (p *Part) Starts() int { return max(1, len(p.begins)) }

// Apply returns the outcome of an input, running the handlers if this pair is new.
func (p *Part) Apply(state StateID, input *Input) *Outcome { return p.whole.apply(state, input) }

// Steps lists the steps that the part offers with no message: its own, and those of its outages.
func (p *Part) Steps(state StateID) []*Input {
	if len(p.outages) == 0 {
		return p.ownSteps(state)
	}
	p.offers = memory.Extend(p.offers, int(state))
	if p.offers[state] != nil {
		return p.offers[state]
	}
	var steps []*Input
	underWay := p.underWay(state)
	if underWay&down == 0 {
		steps = slices.Clone(p.ownSteps(state))
	}
	for _, o := range p.outages {
		if underWay&o.bit == 0 {
			steps = append(steps, o.Begin)
		} else {
			steps = append(steps, o.End)
		}
	}
	p.offers[state] = steps
	return steps
}

// Allows says whether the part, in this state, can have its share in a step.
func (p *Part) Allows(state StateID, step Step) bool {
	if p.referee != nil {
		return p.referee.allows(state, step.Input)
	}
	switch step.Kind {
	case Drop:
		return true
	case Lose:
		return p.underWay(state)&step.Input.blockers != 0
	case Deliver, Duplicate:
		return p.underWay(state)&step.Input.blockers == 0 && p.ready(state, step.Input)
	case Restart:
		return p.underWay(state)&down == 0
	}
	return slices.Contains(p.Steps(state), step.Input)
}

// Picky says that the node has a Ready function, so it may leave a message waiting for ever.
func (p *Part) Picky() bool { return p.spec.ready != nil }

// Idle says that the part offers no step but faults, and steps that its node's other parts must agree to.
func (p *Part) Idle(state StateID) bool {
	return !slices.ContainsFunc(p.Steps(state), func(input *Input) bool {
		return input.Fault == NoFault && (!input.Unanimous || len(input.To) == 1)
	})
}

// AtRest judges the part in a quiet state.
func (p *Part) AtRest(state StateID) *Outcome {
	if !slices.ContainsFunc(p.hosted, func(w watcher) bool { return w.atRest != nil }) {
		return p.nodeAtRest(state)
	}
	p.rested = memory.Extend(p.rested, int(state))
	if p.rested[state] == nil {
		p.rested[state] = p.jointAtRest(state)
	}
	return p.rested[state]
}

func (p *Part) nodeAtRest(state StateID) *Outcome {
	view := p.view(state)
	if view.atRest != nil {
		return view.atRest
	}
	var r reaction
	if p.spec.atRest != nil {
		value := p.Value(state)
		r.findings = pure(p.table, p.call("AtRest", value), func() (findings Findings) {
			p.spec.atRest(value, &findings)
			return findings
		})
	}
	view.atRest = p.table.outcome(r, p.Index)
	return view.atRest
}

// Watchers lists the parts that this one can send signals to.
func (p *Part) Watchers() (parts []*Part) {
	for _, observer := range p.distant {
		parts = append(parts, observer.part)
	}
	for _, r := range p.referees {
		parts = append(parts, r.part)
	}
	return parts
}

// Value returns the node's state as its handlers see it.
func (p *Part) Value(state StateID) any { return p.node.rows[p.nodeState(state)].state }

// Describe returns the fields of a state.
func (p *Part) Describe(state StateID) []Field {
	if p.spec.describe == nil {
		return nil
	}
	return p.spec.describe(p.Value(state))
}

func (p *Part) view(state StateID) *view {
	id := int(p.nodeState(state))
	p.views = memory.Extend(p.views, id)
	if p.views[id] == nil {
		p.views[id] = &view{}
	}
	return p.views[id]
}

func (p *Part) ownSteps(state StateID) []*Input {
	if p.spec.steps == nil {
		return nil
	}
	view := p.view(state)
	if view.listed {
		return view.steps
	}
	var steps []*Input
	value := p.Value(state)
	for _, step := range pure(p.table, p.call("Steps", value), func() []OwnStep[any] { return p.spec.steps(value) }) {
		if input := p.table.ownStep(p, step); input != nil {
			steps = append(steps, input)
		}
	}
	view.steps = steps
	view.listed = true
	return steps
}

func (p *Part) ready(state StateID, message *Input) bool {
	if !p.Picky() {
		return true
	}
	view := p.view(state)
	ready, known := view.ready[message]
	if known {
		return ready
	}
	if view.ready == nil {
		view.ready = map[*Input]bool{}
	}
	value := p.Value(state)
	ready = pure(p.table, p.call("Ready", value), func() bool { return p.spec.ready(value, message.Value) })
	if !ready {
		p.requireWayOut(state, message)
	}
	view.ready[message] = ready
	return ready
}

// call words the call of one of the node's functions.
func (p *Part) call(function string, state any) func() string {
	return func() string { return fmt.Sprintf("%s of %v, in the state %+v,", function, p.Address, state) }
}
