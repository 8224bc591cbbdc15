package fence

import (
	"context"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

// builtInGate is the gate that a Design describes. Each of its steps is atomic.
type builtInGate struct {
	Design
	// counted says that bounds.overlap limits the calls of all generations together.
	counted bool
}

func newBuiltInGate(config Config) Gate { return builtInGate{config.Design, config.Bounds.Overlap > 0} }

// An entry is what the built-in gate keeps for one generation. Its state is a list of them.
type entry struct {
	gen Generation
	stored
	disk       stored // under buffered writes
	remembered bool   // in the set of an in-memory fence
	pending    sim.List[pendingCall]
	// refunds are the compensations that the other side of an outside call has made. Nothing that
	// happens to the log takes them back.
	refunds int
	relayed bool // the relay has made its call, and has yet to clear the note
}

// stored is what the log writes: a record, and its note in the outbox.
type stored struct {
	Record
	noted bool
}

// A pendingCall is a label that waits for its append, or a seal between its two steps.
type pendingCall struct {
	Kind   Kind
	Answer Answer
	// sealed is the record that a seal has written and has yet to compensate, and auths what it read there.
	sealed Generation
	auths  int
}

func (e *entry) wait(call pendingCall) { e.pending = sim.ListOf(append(e.pending.Items(), call)...) }

func (e *entry) finish(place int) pendingCall {
	calls := e.pending.Items()
	call := calls[place]
	e.pending = sim.ListOf(slices.Delete(calls, place, place+1)...)
	return call
}

func entries(state GateState) []entry { return state.(sim.List[entry]).Items() }

func place(all []entry, g Generation) int {
	return slices.IndexFunc(all, func(e entry) bool { return e.gen == g })
}

func entryOf(state GateState, g Generation) entry {
	for e := range state.(sim.List[entry]).All() {
		if e.gen == g {
			return e
		}
	}
	panic(fmt.Sprint("fence: the gate has no entry for ", g))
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
		reply = b.seal(all, in)
	case Resume:
		reply = b.finishSeal(all, in)
	case Relay:
		reply = b.relay(&all[place(all, in.Gen)])
	case Clear:
		own := &all[place(all, in.Gen)]
		own.noted = false
		own.relayed = false
	case Label:
		reply = b.label(all, in)
	case Append:
		reply = b.append(all, in)
	case Expire:
		reply = all[place(all, in.Gen)].expire()
	case Flush:
		for i := range all {
			all[i].disk = all[i].stored
		}
	case Restart:
		for i, e := range all {
			all[i] = entry{gen: e.gen, stored: e.stored, disk: e.disk, refunds: e.refunds}
			if b.Writes == WritesBuffered {
				all[i].stored = e.disk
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

func (b builtInGate) label(all []entry, in Input) Reply {
	if r := b.target(all, in.Gen, TokenNotOnLabels); b.fenced(all[r]) {
		return b.stale(all, r, in.Answer)
	}
	if !b.authorizes(in.Answer) {
		return Reply{Result: Reject, Why: string(in.Answer) + " does not authorize"}
	}
	all[place(all, in.Gen)].wait(pendingCall{Kind: Label, Answer: in.Answer})
	return Reply{Paused: true}
}

func (b builtInGate) append(all []entry, in Input) Reply {
	all[place(all, in.Gen)].finish(in.N)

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
		for i, call := range e.pending.Items() {
			next := Input{Kind: Resume, Of: call.Kind, Gen: e.gen, N: i}
			if call.Kind == Label {
				next = Input{Kind: Append, Gen: e.gen, Answer: call.Answer, N: i}
			}
			steps = append(steps, sim.OwnStep[Input]{Input: next})
		}
		steps = append(steps, e.relaySteps()...)
		if ttl := b.TombstoneTTL.Duration(); ttl > 0 && e.Status == StatusSealed {
			steps = append(steps, sim.OwnStep[Input]{Input: Input{Kind: Expire, Gen: e.gen}, After: ttl, Within: ttl})
		}
	}
	if b.Writes == WritesBuffered && slices.ContainsFunc(all, func(e entry) bool { return e.stored != e.disk }) {
		steps = append(steps, sim.OwnStep[Input]{Input: Input{Kind: Flush}, Together: true})
	}
	return steps
}

func (b builtInGate) Running(state GateState, g Generation) (calls []Input) {
	for _, call := range entryOf(state, g).pending.Items() {
		calls = append(calls, Input{Kind: call.Kind, Gen: g, Answer: call.Answer})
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
	e := entryOf(state, g)
	e.Compensations += e.refunds
	return Reading{Record: e.Record}
}

func (b builtInGate) Describe(state GateState, g Generation) (fields []sim.Field) {
	e := entryOf(state, g)
	if b.Fence == FenceInMemory {
		fields = append(fields, sim.Field{Name: "in-fence-set", Value: yesOrNo(e.remembered)})
	}
	if b.Writes == WritesBuffered {
		fields = append(fields, sim.Field{Name: "on-disk", Value: fmt.Sprintf("%s/%d/%d", e.disk.Status, e.disk.Auths, e.disk.Compensations)})
	}
	return append(fields, b.describeOutbox(e)...)
}

// Properties has every-seal-compensated wherever the compensation is a step of its own.
func (b builtInGate) Properties() []sim.Property {
	if b.Compensation == CompensateWithSeal {
		return nil
	}
	return []sim.Property{sealsCompensated}
}

// The built-in gate is a pure machine by construction, so nothing about it is taken on trust.

func (builtInGate) Verify(context.Context, Histories) error { return nil }
func (builtInGate) Assumes() []string                       { return nil }
func (builtInGate) Gaps() []verdict.Gap                     { return nil }
func (builtInGate) SlowDown() bool                          { return false }
func (builtInGate) OnProgress(func(string))                 {}
func (builtInGate) Own() Own                                { return Own{} }
func (builtInGate) Invariant(GateState) string              { return "" }
func (builtInGate) AtRest(GateState) string                 { return "" }
func (builtInGate) Close()                                  {}
func (builtInGate) HasBackground() bool                     { return false }
func (builtInGate) HasClients() bool                        { return false }
