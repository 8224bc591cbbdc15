package timed

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A hold is a message that may have to wait, or a unanimous step. Whether it can happen depends on
// more than its own timer, so it is looked at after every step, and has an event only while it can.
type hold struct {
	action *action
	event  *event
	// due is when a message reaches its receiver, which may not take it yet.
	due Time
	// deadline is when it must have been taken, or 0.
	deadline Time
	// seenAt is where the receiver last got a persistent message. It does not get it there again, or no history would end.
	seenAt *place
}

// send puts a message on its way.
func (s *Simulator) send(message *action, copy int) {
	if !message.held {
		s.dispatch(message, copy, s.now+s.dice.delay(&message.wait), s.messageDeadline())
		return
	}
	if !s.table.Persistent || s.holdOf(message, copy) < 0 {
		s.holds[copy] = append(s.holds[copy], hold{action: message, due: s.now + s.dice.delay(&message.wait), deadline: s.messageDeadline()})
	}
}

func (s *Simulator) holdOf(a *action, copy int) int {
	return slices.IndexFunc(s.holds[copy], func(h hold) bool { return h.action.input == a.input })
}

// review judges a copy's state after a step, and gives an event to just those of its holds that can happen.
func (s *Simulator) review(copy int) {
	if s.history.Marks&sim.Halt != 0 {
		return
	}
	for _, check := range s.table.Always {
		s.mark(check.Judge(s.partStates(copy)).Marks, copy)
	}
	for part := range s.starts {
		for _, vote := range s.cell(copy, part).at.votes {
			if s.holdOf(vote, copy) < 0 {
				s.holds[copy] = append(s.holds[copy], hold{action: vote})
			}
		}
	}
	for i := range s.holds[copy] {
		h := &s.holds[copy][i]
		switch can := s.canHappen(copy, i); {
		case !can && h.event != nil:
			s.cancel(h.event)
			h.event = nil
		case can && h.event == nil && h.action.message:
			h.event = s.dispatch(h.action, copy, h.due, h.deadline)
		case can && h.event == nil:
			h.event = s.arm(h.action, copy)
		}
	}
}

func (s *Simulator) canHappen(copy, i int) bool {
	h := s.holds[copy][i]
	input := h.action.input
	if !h.action.message {
		return s.allows(sim.Step{Kind: sim.Own, Input: input}, copy)
	}
	ahead := func(other hold) bool {
		return other.action.input.Ordered && other.action.input.From == input.From && other.action.part == h.action.part
	}
	if input.Ordered && slices.ContainsFunc(s.holds[copy][:i], ahead) || h.seenAt == s.cell(copy, h.action.part).at {
		return false
	}
	losable := input.Droppable && !s.table.Persistent
	return s.allows(sim.Step{Kind: sim.Deliver, Input: input}, copy) || losable && s.allows(sim.Step{Kind: sim.Lose, Input: input}, copy)
}

func (s *Simulator) allows(step sim.Step, copy int) bool {
	return !slices.ContainsFunc(step.Input.To, func(part *sim.Part) bool {
		return !part.Allows(s.cell(copy, part.Index).at.state, step)
	})
}

// release takes the step of the hold whose event has come.
func (s *Simulator) release(e *event) {
	copy := int(e.copy)
	i := slices.IndexFunc(s.holds[copy], func(h hold) bool { return h.event == e })
	h := &s.holds[copy][i]
	h.event = nil
	a := h.action
	if !a.message {
		if a.input.Fault == sim.NoFault || s.left[a.input.Fault] > 0 {
			s.step(sim.Own, a.input, copy)
			s.applyToAll(copy, a.input)
		}
		return
	}

	kind := sim.Lose
	if s.allows(sim.Step{Kind: sim.Deliver, Input: a.input}, copy) {
		kind = s.fate(a)
	}
	if kind == sim.Duplicate || kind == sim.Deliver && s.table.Persistent {
		h.due = s.now + s.dice.delay(&s.redelivery)
		if s.table.Persistent {
			h.seenAt = s.cell(copy, a.part).at
		}
	} else {
		s.holds[copy] = slices.Delete(s.holds[copy], i, i+1)
	}
	s.step(kind, a.input, copy)
	if kind == sim.Deliver || kind == sim.Duplicate {
		s.apply(copy, a.part, a.input)
	}
}

// redeliverable says that a persistent message has no event only because it has been seen. It still
// keeps the state from being quiet.
func (s *Simulator) redeliverable() bool {
	for copy, holds := range s.holds {
		for _, h := range holds {
			if h.seenAt != nil && s.allows(sim.Step{Kind: sim.Deliver, Input: h.action.input}, copy) {
				return true
			}
		}
	}
	return false
}

func (s *Simulator) partStates(copy int) []sim.StateID {
	s.states = s.states[:0]
	for part := range s.starts {
		s.states = append(s.states, s.cell(copy, part).at.state)
	}
	return s.states
}
