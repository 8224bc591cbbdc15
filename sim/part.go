package sim

import (
	"encoding/binary"
	"slices"
)

// A Part is one variable of the whole state: a node's part together with the observers that watch
// only it, or an observer of several parts.
type Part struct {
	Address // empty for an observer
	Index   int

	table   *Table
	spec    *nodeSpec
	node    *machine
	whole   *machine // node and its own observers side by side; node itself if it has none
	hosted  []watcher
	distant []watcher
	views   []*view // by state of node
}

type watcher struct {
	hears   func(fact any) bool
	machine *machine
	part    *Part // for a distant one
}

// A view is what follows from a node's state alone.
type view struct {
	steps  []*Input
	idle   bool
	atRest *Outcome
}

// Apply returns the outcome of an input, running the handlers if this pair is new.
func (p *Part) Apply(state StateID, input *Input) *Outcome { return p.whole.apply(state, input) }

// Steps lists the own steps that the part offers, faults among them.
func (p *Part) Steps(state StateID) []*Input { return p.view(state).steps }

// Idle says that the part offers no step but faults.
func (p *Part) Idle(state StateID) bool { return p.view(state).idle }

// AtRest judges the part in a quiet state.
func (p *Part) AtRest(state StateID) *Outcome {
	view := p.view(state)
	if view.atRest == nil {
		var findings Findings
		if p.spec.atRest != nil {
			p.spec.atRest(p.Value(state), &findings)
		}
		view.atRest = p.table.outcome(reaction{findings: findings}, p.Index)
	}
	return view.atRest
}

// Watchers lists the parts that this one can send signals to.
func (p *Part) Watchers() (parts []*Part) {
	for _, observer := range p.distant {
		parts = append(parts, observer.part)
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
	if id >= len(p.views) {
		p.views = append(p.views, make([]*view, id+1-len(p.views))...)
	}
	if p.views[id] == nil {
		view := &view{idle: true}
		if p.spec.steps != nil {
			for _, step := range p.spec.steps(p.Value(state)) {
				if input := p.table.ownStep(p, step); input != nil {
					view.steps = append(view.steps, input)
					view.idle = view.idle && input.Fault != NoFault
				}
			}
		}
		p.views[id] = view
	}
	return p.views[id]
}

// A joint state is the state ids of a node and its hosted observers, four bytes each.
type joint string

func (j joint) at(i int) StateID { return StateID(binary.LittleEndian.Uint32([]byte(j[4*i : 4*i+4]))) }

func (p *Part) nodeState(state StateID) StateID {
	if p.whole == p.node {
		return state
	}
	return p.whole.rows[state].state.(joint).at(0)
}

// join folds the observers into the part, which spares the engines a variable for each.
func (p *Part) join() {
	if len(p.hosted)+len(p.distant) == 0 {
		return
	}
	p.whole = newMachine(joint(make([]byte, 4+4*len(p.hosted))), func(state any, input *Input) (any, *Outcome) {
		outcome := *p.node.apply(state.(joint).at(0), input)
		outcome.Findings = slices.Clip(outcome.Findings)
		next := binary.LittleEndian.AppendUint32(nil, uint32(outcome.Next))
		for i, observer := range p.hosted {
			at := state.(joint).at(i + 1)
			for _, fact := range outcome.Facts {
				if observer.hears(fact) {
					heard := observer.machine.apply(at, p.table.signal(p, fact))
					at = heard.Next
					outcome.Findings = append(outcome.Findings, heard.Findings...)
					outcome.Marks |= heard.Marks
				}
			}
			next = binary.LittleEndian.AppendUint32(next, uint32(at))
		}
		for _, fact := range outcome.Facts {
			for _, observer := range p.distant {
				if outcome.Marks&Halt == 0 && observer.hears(fact) {
					outcome.Signals = append(outcome.Signals, p.table.signal(observer.part, fact))
				}
			}
		}
		return joint(next), &outcome
	})
}
