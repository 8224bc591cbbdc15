package models

import (
	"fmt"

	"github.com/fencesim/fencesim/sim"
)

// A ringInput is a candidate's number on its way to a node or, with wake set, that node's own first step.
type ringInput struct {
	to, candidate int
	wake          bool
}

type ringState struct {
	initiator, awake bool
	lost, won        bool
}

func ringAt(i int) sim.Address { return sim.Address{Node: fmt.Sprint("node", i)} }

// Ring is Chang and Roberts's election on a ring whose nodes are numbered in the direction of its
// links. The least of the initiators must win. Either all nodes are initiators, or any set of them.
func Ring(n int, allInitiate bool) *sim.Model[ringInput] {
	model := &sim.Model[ringInput]{
		Properties: []sim.Property{{Name: "least-wins", Claim: "No node wins over a lesser initiator."}},
		Route:      func(m ringInput) (from, to sim.Address) { return ringAt((m.to + n - 1) % n), ringAt(m.to) },
	}
	starts := []ringState{{initiator: true}, {lost: true}}
	if allInitiate {
		starts = starts[:1]
	}
	for i := range n {
		sim.AddNode(model, ringNode(i, (i+1)%n, starts))
		for lesser := range i {
			sim.AddInvariant(model, sim.Invariant[ringState]{
				Of: []sim.Address{ringAt(lesser), ringAt(i)},
				Always: func(s []ringState, findings *sim.Findings) {
					if s[0].initiator && s[1].won {
						findings.Break("least-wins", fmt.Sprint("node", lesser, " is ahead"), fmt.Sprint("node", i, " wins"))
					}
				},
			})
		}
	}
	return model
}

func ringNode(self, next int, starts []ringState) sim.Node[ringState, ringInput] {
	return sim.Node[ringState, ringInput]{
		At:     ringAt(self),
		Starts: starts,
		Ready:  func(s ringState, _ ringInput) bool { return s.awake },
		Steps: func(s ringState) []sim.OwnStep[ringInput] {
			if s.awake {
				return nil
			}
			return []sim.OwnStep[ringInput]{{Input: ringInput{to: self, wake: true}}}
		},
		Handle: func(s ringState, in ringInput, out *sim.Effects[ringInput]) ringState {
			switch {
			case in.wake:
				s.awake = true
				if s.initiator {
					out.Send(ringInput{to: next, candidate: self})
				}
			case s.lost || in.candidate < self:
				s.lost = true
				out.Send(ringInput{to: next, candidate: in.candidate})
			case in.candidate == self:
				s.won = true
			}
			return s
		},
	}
}
