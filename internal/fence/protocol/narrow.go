package protocol

import (
	"cmp"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
)

// narrowing is nil for a scenario whose bounds must stay as they are.
func (s scenario) narrowing() *harness.Narrowing {
	if s.Narrowing == (scenarios.Narrowing{}) {
		return nil
	}
	return &harness.Narrowing{
		Build: func(use harness.Use) harness.System {
			if use != harness.Checking {
				return s.build(use)
			}
			system := s.System(fence.ToCover)
			system.Gate = limitedGate{system.Gate, s.Narrowing, map[fence.GateState]bool{}}
			return compile(system)
		},
		Next: func() harness.Scenario { return Of(s.Narrower()) },
	}
}

// letsTimePass is for a service on a store, where that multiplies the work of looking for further violations.
func (s scenario) letsTimePass() bool { return len(s.Gate.Jumps(s.Bounds).Spans) > 0 }

// A limitedGate ends a search that meets too many of its states. Their number is what an engine's
// time grows with, and unlike a time it is the same on any machine.
type limitedGate struct {
	fence.Gate
	limit scenarios.Narrowing
	met   map[fence.GateState]bool
}

func (g limitedGate) Do(state fence.GateState, in fence.Input) (fence.GateState, fence.Reply) {
	next, reply := g.Gate.Do(state, in)
	if g.limit.AfterJumps == 0 || reply.Lapsed {
		g.met[next] = true
	}
	if len(g.met) > cmp.Or(g.limit.AfterJumps, g.limit.States) {
		sim.Abort(harness.ErrTooWide)
	}
	return next, reply
}
