package fence

import (
	"context"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

// builtInGate is the gate that a Design describes. Its open, seal and append are each atomic.
type builtInGate struct {
	Design
	// counted says that bounds.overlap limits the calls of all generations together.
	counted bool
}

func newBuiltInGate(config Config) Gate { return builtInGate{config.Design, config.Bounds.Overlap > 0} }

// An entry is what the built-in gate keeps for one generation. Its state is a list of them.
type entry struct {
	gen Generation
	Record
	disk       Record // under buffered writes
	remembered bool   // in the set of an in-memory fence
	pending    sim.List[Answer]
}

func entries(state GateState) []entry { return state.(sim.List[entry]).Items() }

func place(all []entry, g Generation) int {
	return slices.IndexFunc(all, func(e entry) bool { return e.gen == g })
}

func entryOf(state GateState, g Generation) entry {
	all := entries(state)
	return all[place(all, g)]
}

func (b builtInGate) Scope() Scope {
	if b.counted {
		return Everything
	}
	if b.Token != TokenChecked || b.StaleYes == StaleYesOpensNext {
		return OneAttempt
	}
	return OneGeneration
}

func (b builtInGate) Empty(generations []Generation) GateState {
	var all []entry
	for _, g := range generations {
		all = append(all, entry{gen: g})
	}
	return sim.ListOf(all...)
}

func (b builtInGate) Do(state GateState, in Input) (GateState, Reply) {
	all := entries(state)
	var reply Reply
	switch in.Kind {
	case Open:
		b.open(&all[place(all, in.Gen)])
	case Seal, RogueSeal:
		reply = b.seal(&all[b.target(all, in.Gen, TokenNotOnSeals)])
	case Label:
		reply = b.label(all, in)
	case Append:
		reply = b.append(all, in)
	case Flush:
		for i := range all {
			all[i].disk = all[i].Record
		}
	case Restart:
		for i, e := range all {
			all[i] = entry{gen: e.gen, Record: e.Record, disk: e.disk}
			if b.Writes == WritesBuffered {
				all[i].Record = e.disk
			}
		}
	}
	return sim.ListOf(all...), reply
}

// target is the record that a message acts on: its own, unless such messages carry no token.
func (b builtInGate) target(all []entry, g Generation, tokenless TokenUse) int {
	for i := len(all) - 1; b.Token == tokenless && i > place(all, g); i-- {
		if all[i].gen.Attempt == g.Attempt && all[i].Status != StatusAbsent {
			return i
		}
	}
	return place(all, g)
}

func (b builtInGate) open(r *entry) {
	if r.Status == StatusAbsent {
		r.Status = StatusOpen
	} else if b.RepeatOpen == RepeatOpenResets {
		r.Record = Record{Status: StatusOpen}
		r.remembered = false
	}
}

func (b builtInGate) seal(r *entry) Reply {
	if r.Status == StatusOpen || r.Status == StatusAbsent && b.EarlySeal == EarlySealTombstones {
		r.Status = StatusSealed
		r.remembered = b.Fence == FenceInMemory
		r.Compensations++
	}
	return Reply{Auths: r.Auths}
}

func (b builtInGate) label(all []entry, in Input) Reply {
	if r := b.target(all, in.Gen, TokenNotOnLabels); b.fenced(all[r]) {
		return b.stale(all, r, in.Answer)
	}
	if !b.authorizes(in.Answer) {
		return Reply{Result: Reject, Why: string(in.Answer) + " does not authorize"}
	}
	own := &all[place(all, in.Gen)]
	own.pending = sim.ListOf(append(own.pending.Items(), in.Answer)...)
	return Reply{Paused: true}
}

func (b builtInGate) append(all []entry, in Input) Reply {
	own := &all[place(all, in.Gen)]
	own.pending = sim.ListOf(slices.Delete(own.pending.Items(), in.N, in.N+1)...)

	at := b.target(all, in.Gen, TokenNotOnLabels)
	r := &all[at]
	if b.Fence != FenceAtGate && b.fenced(*r) {
		return b.stale(all, at, in.Answer)
	}
	if r.Auths > 0 && b.Accept == AcceptOnce {
		return Reply{Result: Duplicate, Why: "the record already has an auth"}
	}
	reply := Reply{Result: Accept, Why: "the record is " + r.Status.String()}
	if r.Status != StatusOpen {
		reply.Why += ", but no fence stops it"
	}
	r.Auths++
	if b.Fence == NoFence && r.Status == StatusSealed {
		r.Status = StatusOpen
	}
	return reply
}

func (b builtInGate) fenced(r entry) bool {
	switch b.Fence {
	case NoFence:
		return false
	case FenceInMemory:
		return r.remembered
	}
	return r.Status != StatusOpen
}

func (b builtInGate) authorizes(answer Answer) bool {
	return answer == Yes || answer == Unknown && b.Unknown == UnknownAccepted || answer == Misstamped && b.Stamp == StampIgnored
}

func (b builtInGate) stale(all []entry, r int, answer Answer) Reply {
	switch {
	case !b.authorizes(answer) || all[r].Status != StatusSealed:
	case b.StaleYes == StaleYesCompensates:
		all[r].Compensations++
	case b.StaleYes == StaleYesOpensNext && r+1 < len(all) && all[r+1].gen.Number > 1 && all[r+1].Status == StatusAbsent:
		all[r+1].Status = StatusOpen
	}
	return Reply{Result: Reject, Stale: true, Why: "stale drop, the record is " + all[r].Status.String()}
}

func (b builtInGate) Steps(state GateState) (steps []sim.OwnStep[Input]) {
	all := entries(state)
	for _, e := range all {
		for i, answer := range e.pending.Items() {
			steps = append(steps, sim.OwnStep[Input]{Input: Input{Kind: Append, Gen: e.gen, Answer: answer, N: i}})
		}
	}
	if b.Writes == WritesBuffered && slices.ContainsFunc(all, func(e entry) bool { return e.Record != e.disk }) {
		steps = append(steps, sim.OwnStep[Input]{Input: Input{Kind: Flush}, Together: true})
	}
	return steps
}

func (b builtInGate) Running(state GateState, g Generation) (calls []Input) {
	for _, answer := range entryOf(state, g).pending.Items() {
		calls = append(calls, Input{Kind: Label, Gen: g, Answer: answer})
	}
	return calls
}

func (b builtInGate) Load(state GateState) (load Load) {
	for _, e := range entries(state) {
		load.Unfinished += len(e.pending.Items())
	}
	return load
}

func (b builtInGate) Read(state GateState, g Generation) Reading {
	return Reading{Record: entryOf(state, g).Record}
}

func (b builtInGate) Describe(state GateState, g Generation) (fields []sim.Field) {
	e := entryOf(state, g)
	if b.Fence == FenceInMemory {
		fields = append(fields, sim.Field{Name: "in-fence-set", Value: yesOrNo(e.remembered)})
	}
	if b.Writes == WritesBuffered {
		fields = append(fields, sim.Field{Name: "on-disk", Value: fmt.Sprintf("%s/%d/%d", e.disk.Status, e.disk.Auths, e.disk.Compensations)})
	}
	return fields
}

// The built-in gate is a pure machine by construction, so nothing about it is taken on trust.

func (builtInGate) Properties() []sim.Property              { return nil }
func (builtInGate) Verify(context.Context, Histories) error { return nil }
func (builtInGate) Assumes() []string                       { return nil }
func (builtInGate) Gaps() []verdict.Gap                     { return nil }
func (builtInGate) SlowDown() bool                          { return false }
func (builtInGate) Close()                                  {}
func (builtInGate) HasBackground() bool                     { return false }
