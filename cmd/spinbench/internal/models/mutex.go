package models

import (
	"fmt"

	"github.com/fencesim/fencesim/sim"
)

const processes = 3

// A mutexInput is a message, or a step of the process to, from itself.
type mutexInput struct {
	kind            string
	from, to, clock int
}

type processState struct {
	clock int
	// requests has the clock of each process's open request, as far as this one knows, or 0.
	requests [processes]int
	acks     [processes]bool
	critical bool
}

func processAt(i int) sim.Address { return sim.Address{Node: fmt.Sprint("process", i)} }

// Mutex is Lamport's mutual exclusion by logical clocks, for three processes on links that keep their
// order. A history is followed until a clock passes maxClock.
func Mutex(maxClock int) *sim.Model[mutexInput] {
	model := &sim.Model[mutexInput]{
		Properties: []sim.Property{{Name: "exclusion", Claim: "No two processes are in their critical sections at once."}},
		Route:      func(m mutexInput) (from, to sim.Address) { return processAt(m.from), processAt(m.to) },
		Ordered:    func(mutexInput) bool { return true },
	}
	for self := range processes {
		sim.AddNode(model, sim.Node[processState, mutexInput]{
			At:    processAt(self),
			Start: processState{clock: 1},
			Steps: func(s processState) []sim.OwnStep[mutexInput] { return s.steps(self) },
			Handle: func(s processState, in mutexInput, out *sim.Effects[mutexInput]) processState {
				s.handle(in, out)
				if s.clock > maxClock {
					out.Halt()
				}
				return s
			},
		})
		for other := range self {
			sim.AddInvariant(model, sim.Invariant[processState]{
				Of: []sim.Address{processAt(other), processAt(self)},
				Always: func(s []processState, findings *sim.Findings) {
					if s[0].critical && s[1].critical {
						findings.Break("exclusion", "one process at a time", fmt.Sprint("processes ", other, " and ", self))
					}
				},
			})
		}
	}
	return model
}

func (s *processState) steps(self int) []sim.OwnStep[mutexInput] {
	kind := "enter"
	switch {
	case s.requests[self] == 0:
		kind = "ask"
	case s.critical:
		kind = "leave"
	case !s.mayEnter(self):
		return nil
	}
	return []sim.OwnStep[mutexInput]{{Input: mutexInput{kind: kind, from: self, to: self}}}
}

// mayEnter says that all have acknowledged the process's request, and that it is the oldest.
func (s *processState) mayEnter(self int) bool {
	own := s.requests[self]
	for other, theirs := range s.requests {
		older := theirs != 0 && (theirs < own || theirs == own && other < self)
		if older || !s.acks[other] {
			return false
		}
	}
	return true
}

func (s *processState) handle(in mutexInput, out *sim.Effects[mutexInput]) {
	self := in.to
	broadcast := func(kind string, clock int) {
		for other := range processes {
			if other != self {
				out.Send(mutexInput{kind, self, other, clock})
			}
		}
	}
	switch in.kind {
	case "ask":
		s.requests[self] = s.clock
		s.acks = [processes]bool{}
		s.acks[self] = true
		broadcast("request", s.clock)
	case "enter":
		s.critical = true
	case "leave":
		s.critical = false
		s.requests[self] = 0
		s.acks = [processes]bool{}
		broadcast("release", 0)
	case "request":
		s.requests[in.from] = in.clock
		s.clock = max(s.clock, in.clock) + 1
		out.Send(mutexInput{kind: "ack", from: self, to: in.from})
	case "ack":
		s.acks[in.from] = true
	case "release":
		s.requests[in.from] = 0
	}
}
