package models

import (
	"fmt"

	"github.com/fencesim/fencesim/sim"
)

// A safraInput is work or the token on its way to a node, or a node's own step.
type safraInput struct {
	kind string
	// at is the node that handles it, and to the one that a step sends work to.
	at, to int
	// The token sums the balances of the nodes that it has passed, and is black if one of them was.
	sum   int
	black bool
}

type workerState struct {
	active bool
	// black says that it has had work since the token last passed.
	black bool
	// balance is the work that it has sent, less the work that it has received.
	balance int
}

func workerAt(i int) sim.Address { return sim.Address{Node: fmt.Sprint("worker", i)} }

// Termination is Safra's detection of termination on a ring of n workers, from Dijkstra's EWD 998. Any
// set of them is active at the start. A history is followed until a balance passes maxBalance.
func Termination(n, maxBalance int) *sim.Model[safraInput] {
	model := &sim.Model[safraInput]{
		Properties: []sim.Property{{Name: "balanced", Kind: sim.AtRest, Claim: "When the token stops, the balances add up to 0."}},
		Route: func(m safraInput) (from, to sim.Address) {
			if m.kind == "work" { // it does not say who sent it
				return workerAt(m.at), workerAt(m.at)
			}
			return workerAt((m.at + 1) % n), workerAt(m.at)
		},
	}
	var all []sim.Address
	for self := range n {
		sim.AddNode(model, worker(self, n, maxBalance))
		all = append(all, workerAt(self))
	}
	sim.AddInvariant(model, sim.Invariant[workerState]{Of: all, AtRest: func(workers []workerState, findings *sim.Findings) {
		sum := 0
		for _, w := range workers {
			sum += w.balance
		}
		if sum != 0 {
			findings.Break("balanced", "a sum of 0", fmt.Sprint(sum))
		}
	}})
	return model
}

func worker(self, n, maxBalance int) sim.Node[workerState, safraInput] {
	node := sim.Node[workerState, safraInput]{
		At:     workerAt(self),
		Starts: []workerState{{black: true}, {black: true, active: true}},
		Steps: func(s workerState) (steps []sim.OwnStep[safraInput]) {
			for to := range n {
				if s.active && to == self {
					steps = append(steps, sim.OwnStep[safraInput]{Input: safraInput{kind: "finish", at: self}})
				} else if s.active {
					steps = append(steps, sim.OwnStep[safraInput]{Input: safraInput{kind: "delegate", at: self, to: to}})
				}
			}
			return steps
		},
		// The first worker sends the token round again unless the last round was calm. The others hold it while they are active.
		Ready: func(s workerState, in safraInput) bool {
			calm := !in.black && !s.black && in.sum+s.balance == 0
			return in.kind == "work" || self == 0 && !calm || self != 0 && !s.active
		},
		Handle: func(s workerState, in safraInput, out *sim.Effects[safraInput]) workerState {
			switch in.kind {
			case "finish":
				s.active = false
			case "delegate":
				s.balance++
				out.Send(safraInput{kind: "work", at: in.to})
			case "work":
				s = workerState{active: true, black: true, balance: s.balance - 1}
			case "token":
				token := safraInput{kind: "token", at: n - 1}
				if self != 0 {
					token = safraInput{kind: "token", at: self - 1, sum: in.sum + s.balance, black: in.black || s.black}
				}
				out.Send(token)
				s.black = false
			}
			if s.balance > maxBalance {
				out.Halt()
			}
			return s
		},
	}
	if self == 0 {
		node.Sends = []safraInput{{kind: "token", black: true}}
	}
	return node
}
