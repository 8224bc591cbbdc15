package timed

import (
	"math"

	"github.com/fencesim/fencesim/sim"
)

const never = Time(math.MaxInt64)

type node struct {
	down bool
	// turn is when it next crashes or, if it is down, recovers.
	turn Time
}

// nextRestart returns the restart whose node turns first, or nil.
func (s *Simulator) nextRestart() (next *action, at Time) {
	at = never
	for _, restart := range s.restarts {
		if restart.node.turn < at {
			next, at = restart, restart.node.turn
		}
	}
	return next, at
}

func (s *Simulator) bringUp(restart *action) {
	if *restart.node = (node{turn: never}); s.left[restart.input.Fault] > 0 {
		restart.node.turn = s.now + s.dice.delay(&restart.wait)
	}
}

// crashOrRecover takes the restart when the node is up again. It did nothing while it was down, so
// that is no different from taking it at the crash.
func (s *Simulator) crashOrRecover(restart *action) {
	if !restart.node.down {
		s.down++
		*restart.node = node{down: true, turn: s.now + s.dice.delay(&s.downtime)}
		return
	}
	s.down--
	s.step(sim.Restart, restart.input, Every)
	for copy := range s.plan.Copies {
		for _, part := range restart.input.To {
			s.apply(copy, part.Index, restart.input)
		}
	}
	if s.bringUp(restart); s.busy == 0 {
		s.rest()
	}
}
