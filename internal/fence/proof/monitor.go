package proof

import (
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

type monitor = sim.Observer[int, linear.Event]

// retimed makes a linearizability monitor hear of a call only when it returns, as if it had taken no
// time, and never of one that is cut off. That leaves the calls fewer orders to choose from, so what
// is linearizable like this is linearizable, and the monitor need not remember any unfinished call.
//
// A seal that writes first and returns later is not linearizable like this, though it is. So a patient
// monitor retimes only labels. At most one other call outlasts its step, as folded.oneWaits checks, so
// the one that ends is always the last that began.
func retimed(patient bool) func(monitor) monitor {
	// The state is that of the real monitor, with the number of its running calls as the last digit.
	const base = 10
	return func(m monitor) monitor {
		observe := m.Observe
		m.Observe = func(state int, event linear.Event, findings *sim.Findings) int {
			inner, running := state/base, state%base
			begins := event.Output == nil
			event.Place = running
			switch waits := patient && event.Input.(fence.Call).Kind != fence.Label; {
			case waits && begins:
				running++
				inner = observe(inner, event, findings)
			case waits:
				running--
				event.Place = running
				inner = observe(inner, event, findings)
			case !begins && event.Output != (linear.Unknown{}):
				start := event
				start.Output = nil
				inner = observe(observe(inner, start, findings), event, findings)
			}
			return inner*base + running
		}
		return m
	}
}
