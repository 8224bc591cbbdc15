package sim

import (
	"encoding/binary"
	"slices"
)

// A joint state is words of four bytes: the state id of a node, its outages that are under way, and
// the state id of each observer that it hosts.
type joint string

// The places of a joint state's words.
const (
	nodeWord = iota
	outagesWord
	firstObserverWord
)

func (j joint) word(i int) uint32 { return binary.LittleEndian.Uint32([]byte(j[4*i : 4*i+4])) }

func (p *Part) nodeState(state StateID) StateID {
	if p.whole == p.node {
		return state
	}
	return StateID(p.whole.rows[state].state.(joint).word(nodeWord))
}

func (p *Part) underWay(state StateID) outages {
	if len(p.outages) == 0 {
		return 0
	}
	return outages(p.whole.rows[state].state.(joint).word(outagesWord))
}

// join folds the outages and the observers into the part, which spares the engines a variable for each.
func (p *Part) join() {
	if len(p.hosted)+len(p.distant)+len(p.outages) == 0 {
		return
	}
	var starts []any
	for id := range p.Starts() {
		start := make([]byte, 4*(firstObserverWord+len(p.hosted)))
		binary.LittleEndian.PutUint32(start, uint32(id))
		starts = append(starts, joint(start))
	}
	p.whole = newMachine(starts, func(state any, input *Input) (any, *Outcome) { return p.react(state.(joint), input) })
}

// react lets the node handle an input, and its observers hear what it notes.
func (p *Part) react(state joint, input *Input) (joint, *Outcome) {
	outcome := *p.node.apply(StateID(state.word(nodeWord)), input)
	outcome.Findings = slices.Clip(outcome.Findings)
	underWay := outages(state.word(outagesWord))
	if input.outage != nil {
		underWay ^= input.outage.bit
	}
	next := make([]byte, 0, len(state))
	next = binary.LittleEndian.AppendUint32(next, uint32(outcome.Next))
	next = binary.LittleEndian.AppendUint32(next, uint32(underWay))
	for i, observer := range p.hosted {
		at := StateID(state.word(firstObserverWord + i))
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
}

// jointAtRest judges the node at rest, and lets the observers that it hosts do so too.
func (p *Part) jointAtRest(state StateID) *Outcome {
	outcome := *p.nodeAtRest(state)
	value := p.Value(state)
	for i, observer := range p.hosted {
		if observer.atRest == nil {
			continue
		}
		own := observer.machine.rows[p.whole.rows[state].state.(joint).word(firstObserverWord+i)].state
		judged := p.table.outcome(pure(p.table, p.call("AtRest of an observer", value), func() (r reaction) {
			observer.atRest(own, value, &r.findings)
			return r
		}), p.Index)
		outcome.Findings = slices.Concat(outcome.Findings, judged.Findings)
		outcome.Marks |= judged.Marks
	}
	return &outcome
}
