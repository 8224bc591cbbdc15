package order

import (
	"slices"
	"strings"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// The rules in this file keep the search small. Each leaves out only steps that a cheapest history
// can do without or take later, which a test confirms against the search without them.

// useful says whether a cheapest history may need this step now.
func (s *search) useful(v *visit, step sim.Step, event int) bool {
	in, rest := inputOf(step), s.Order[v.next:]
	next := rest[0]
	switch {
	case step.Kind == sim.Drop:
		return false // a message may as well stay in flight
	case step.Kind == sim.Duplicate && !s.worthDuplicating(v.state, step, rest):
		return false
	case event != unnamed:
		return true
	case in.Kind == fence.Restart:
		node := step.Input.To[0].Node
		return node == fence.Planner || node == fence.Log // the others only forget
	case in.Kind == fence.Ask:
		return next.gen == in.Gen && strings.EqualFold(next.action, in.Action) && !inFlight(v.state, next)
	case in.Kind == fence.GiveUp:
		return false
	case in.Gen == fence.Generation{}:
		return true
	case !rest.need(in):
		return false
	case in.Gen.Attempt != next.gen.Attempt && !s.prepares(v, in.Gen.Attempt):
		return false
	case next.node == fence.Lane, next.node == fence.Server, next.kind == fence.Classify && next.gen == in.Gen:
		return true // work may have to get through before it is forgotten, or merged with the next request
	}
	// All else waits until an event needs it.
	seal := Event{kind: fence.Seal, gen: in.Gen}
	sealDue := next == seal || rest.count(func(e Event) bool { return e == seal }) > 1
	switch {
	case inLane(in):
		return rest[:1].need(in) && !inFlight(v.state, next)
	case in.Kind == fence.RetryTimer:
		return sealDue || rest[:1].need(in) && !inFlight(v.state, Event{kind: fence.Classify, gen: in.Gen})
	case in.Kind == fence.SealTimer, in.Kind == fence.SealAgain, in.Kind == fence.Decided:
		return sealDue
	}
	return true
}

// letsTimePass says whether a step does away with something that is due before the time has passed.
// The order may need it for nothing else.
func (s *search) letsTimePass(v *visit, step sim.Step) bool {
	if !s.timed || !s.Order[v.next:].takesTime() {
		return false
	}
	in := inputOf(step)
	switch in.Kind {
	case fence.Restart: // a lane that has forgotten sends no label, which would have to be named
		return step.Input.To[0].Node == fence.Lane
	case fence.Decide:
		return in.Answer == s.anyAnswer
	}
	return step.Kind == sim.Deliver || step.Kind == sim.Drop
}

func (o Order) takesTime() bool {
	return slices.ContainsFunc(o, func(e Event) bool { return e.kind == fence.Expire || e.kind == fence.Wait })
}

// prepares says whether an attempt may have to move out of its turn, to be ready for a step of a
// whole node. A restart matters only to one that needs some message more than once.
func (s *search) prepares(v *visit, attempt int) bool {
	next := s.Order[v.next]
	if next.kind == fence.Flush || next.node == fence.Log && s.design.Writes == fence.WritesBuffered {
		return true // these act on whatever was written
	}
	restart := next.kind == fence.Restart || s.faults && slices.ContainsFunc(s.table.Restarts, func(in *sim.Input) bool {
		return in.To[0].Node == fence.Planner && v.state.Left[in.Fault] > 0
	})
	return restart && slices.ContainsFunc(s.Order, func(e Event) bool {
		alike := func(other Event) bool { return other == e || other.gen == e.gen && other.needsLane() && e.needsLane() }
		return e.gen.Attempt == attempt && (e.kind == fence.Open || e.gen.Number > 1 || s.count(alike) > 1)
	})
}

func inFlight(state *sim.State, event Event) bool {
	return slices.ContainsFunc(state.Network, func(message *sim.Input) bool { return event.is(sim.Step{Input: message}) })
}

func (o Order) count(pick func(Event) bool) (n int) {
	for _, event := range o {
		if pick(event) {
			n++
		}
	}
	return n
}

// worthDuplicating holds for the last copy of a message that the order needs once more. To ask the
// lane again is as good as to duplicate anything inside it.
func (s *search) worthDuplicating(state *sim.State, step sim.Step, rest Order) bool {
	at := slices.Index(state.Network, step.Input)
	if at+1 < len(state.Network) && state.Network[at+1] == step.Input {
		return false
	}
	in := inputOf(step)
	if in.Kind == fence.Classify || in.Kind == fence.Open && s.design.RepeatOpen == fence.RepeatOpenResets {
		return rest.need(in)
	}
	return slices.ContainsFunc(rest[1:], func(e Event) bool { return e.is(step) })
}

// inLane says that the input is part of the round trip from a classify to the lane's label.
func inLane(in fence.Input) bool {
	return in.Kind == fence.Classify || in.Kind == fence.Infer || in.Kind == fence.Decide || in.Kind == fence.Answered
}

// need says whether the input can lead to any of the events.
func (o Order) need(in fence.Input) bool {
	return slices.ContainsFunc(o, func(e Event) bool {
		own, later := e.gen == in.Gen, e.gen.Attempt == in.Gen.Attempt && e.gen.Number > in.Gen.Number
		later = later || e.kind == fence.Flush // any open gives it something to write
		switch {
		case inLane(in), in.Kind == fence.RetryTimer:
			return own && e.needsLane() && (in.Answer == "" || in.Answer == e.answered())
		case mustBeNamed(in.Kind):
			return own && e.kind == in.Kind
		case in.Kind == fence.SealTimer, in.Kind == fence.Decided:
			return own && e.kind == fence.Seal
		case in.Kind == fence.Sealed, in.Kind == fence.LateYes:
			return later
		}
		return own || later
	})
}

func (o Order) needLane(gen fence.Generation) bool {
	return o.need(fence.Input{Kind: fence.Classify, Gen: gen})
}
