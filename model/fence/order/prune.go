package order

import (
	"slices"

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
	case in.Gen == fence.Generation{}:
		return true
	case !rest.need(in):
		return false
	case next.node == fence.Lane, next.node == fence.Server, next.kind == fence.Classify && next.gen == in.Gen:
		return true // work may have to get through before it is forgotten, or merged with the next request
	case inLane(in):
		arrived := slices.ContainsFunc(v.state.Network, func(m *sim.Input) bool { return next.is(sim.Step{Input: m}) })
		return rest[:1].need(in) && !arrived
	}
	// Other attempts can wait their turn, unless one step of a whole node is to serve them too.
	return in.Gen.Attempt == next.gen.Attempt || !next.hasGeneration() || s.faults
}

// worthDuplicating holds for the last copy of a message that the order needs once more. To ask the
// lane again is as good as to duplicate anything inside it.
func (s *search) worthDuplicating(state *sim.State, step sim.Step, rest Order) bool {
	at := slices.Index(state.Network, step.Input)
	if at+1 < len(state.Network) && state.Network[at+1] == step.Input {
		return false
	}
	in := inputOf(step)
	if in.Kind == fence.Classify || in.Kind == fence.Open && s.resets {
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
