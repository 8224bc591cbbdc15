package timed

import (
	"math"

	"github.com/fencesim/fencesim/sim"
)

const never = Time(math.MaxInt64)

// A spell is something that is down for a while, again and again: a node that restarts, or an outage.
type spell struct {
	down bool
	// turn is when it next goes down or, if it is down, comes back.
	turn Time
}

// A blow is a fault that strikes all copies at once. Its action's spell says when.
type blow struct {
	*action
	// end is the input that ends an outage. A restart has none.
	end *sim.Input
}

func (s *Simulator) addBlows() {
	for _, restart := range s.table.Restarts {
		s.blows = append(s.blows, blow{action: s.action(restart, restart.To[0], s.plan.Rule(restart))})
	}
	for _, outage := range s.table.Outages {
		begin := s.action(outage.Begin, outage.Begin.To[0], s.plan.Rule(outage.Begin))
		begin.spell = &spell{}
		s.blows = append(s.blows, blow{begin, outage.End})
	}
}

// nextBlow returns the blow that turns first, or nil.
func (s *Simulator) nextBlow() (next *blow, at Time) {
	at = never
	for i := range s.blows {
		if b := &s.blows[i]; b.spell.turn < at {
			next, at = b, b.spell.turn
		}
	}
	return next, at
}

func (s *Simulator) bringUp(b *blow) {
	*b.spell = spell{turn: never}
	if s.left[b.input.Fault] > 0 {
		b.spell.turn = s.now + s.dice.delay(&b.wait)
	}
}

// turn takes something down, or brings it back. A restart is taken when the node is up again: the node
// did nothing while it was down, so that is no different from taking it at the crash.
func (s *Simulator) turn(b *blow) {
	switch {
	case !b.spell.down && s.left[b.input.Fault] == 0: // another outage has used up their budget
		s.bringUp(b)
	case !b.spell.down:
		s.down++
		*b.spell = spell{down: true, turn: s.now + s.dice.delay(&s.downtime)}
		if b.end != nil {
			s.outages++
			b.spell.turn = s.outageEnd(b.spell.turn)
			s.strikeAll(b.input)
		}
	case b.end != nil:
		s.down--
		s.outages--
		s.strikeAll(b.end)
		s.bringUp(b)
	default:
		s.down--
		if s.outages == 0 || s.allows(sim.Step{Kind: sim.Restart, Input: b.input}, 0) {
			s.strikeAll(b.input)
		}
		s.bringUp(b)
	}
}

func (s *Simulator) strikeAll(input *sim.Input) {
	s.step(input.Kind, input, Every)
	for copy := range s.plan.Copies {
		s.applyToAll(copy, input)
	}
	s.afterStep(Every)
}

func (s *Simulator) applyToAll(copy int, input *sim.Input) {
	for _, part := range input.To {
		if s.history.ByCopy[copy]&sim.Halt == 0 {
			s.apply(copy, part.Index, input)
		}
	}
}
