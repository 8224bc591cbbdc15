package fence

import "github.com/fencesim/fencesim/sim"

// This file has the built-in gate's seal, and what follows from it: the compensation and the expiry.

// seals says that a seal would change the record.
func (b builtInGate) seals(r *entry) bool {
	return r.Status == StatusOpen || r.Status == StatusAbsent && b.EarlySeal == EarlySealTombstones
}

// seal is the first step of a seal call, and the only one unless the call compensates outside.
func (b builtInGate) seal(all []entry, in Input) Reply {
	r := &all[b.target(all, in.Gen, TokenNotOnSeals)]
	if !b.seals(r) {
		return Reply{Auths: r.Auths, Renews: r.gen}
	}
	switch b.Compensation {
	case CompensateBeforeSeal:
		r.refunds++
		all[place(all, in.Gen)].wait(pendingCall{Kind: in.Kind})
		return Reply{Paused: true, CalledOut: true}
	case CompensateAfterSeal:
		b.writeSeal(r)
		all[place(all, in.Gen)].wait(pendingCall{Kind: in.Kind, sealed: r.gen, auths: r.Auths})
		return Reply{Paused: true}
	case Outbox, KeyedOutbox:
		r.noted = true
	default:
		r.Compensations++
	}
	b.writeSeal(r)
	return Reply{Auths: r.Auths}
}

// finishSeal is the second step: whichever of the write and the outside call is left.
func (b builtInGate) finishSeal(all []entry, in Input) Reply {
	call := all[place(all, in.Gen)].finish(in.N)
	if b.Compensation == CompensateAfterSeal {
		all[place(all, call.sealed)].refunds++
		return Reply{Auths: call.auths, CalledOut: true}
	}
	r := &all[b.target(all, in.Gen, TokenNotOnSeals)]
	if b.seals(r) {
		b.writeSeal(r)
	}
	return Reply{Auths: r.Auths, Renews: r.gen}
}

func (b builtInGate) writeSeal(r *entry) {
	r.Status = StatusSealed
	r.remembered = b.Fence == FenceInMemory
}

// expire forgets a sealed record, on disk too. Its note, and what was done outside, are not part of it.
func (e *entry) expire() Reply {
	e.Record = Record{}
	e.remembered = false
	if e.disk.Status == StatusSealed {
		e.disk.Record = Record{}
	}
	return Reply{Lapsed: true}
}

// relay makes the outside call for a note. Only the relay's memory knows that it has.
func (b builtInGate) relay(r *entry) Reply {
	if r.refunds == 0 || b.Compensation != KeyedOutbox {
		r.refunds++
	}
	r.relayed = true
	return Reply{CalledOut: true}
}

// relaySteps offers the relay's next step, if a note is waiting.
func (e entry) relaySteps() []sim.OwnStep[Input] {
	switch {
	case e.relayed:
		return []sim.OwnStep[Input]{{Input: Input{Kind: Clear, Gen: e.gen}}}
	case e.noted:
		return []sim.OwnStep[Input]{{Input: Input{Kind: Relay, Gen: e.gen}}}
	}
	return nil
}

func (b builtInGate) describeOutbox(e entry) []sim.Field {
	if b.Compensation != Outbox && b.Compensation != KeyedOutbox {
		return nil
	}
	note := "empty"
	switch {
	case e.relayed:
		note = "relayed"
	case e.noted:
		note = "noted"
	}
	return []sim.Field{{Name: "outbox", Value: note}}
}
