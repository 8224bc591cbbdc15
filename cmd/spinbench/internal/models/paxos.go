// Package models has protocols that other people designed and counted the states of. They show how
// the engines do on models that they were not built for.
package models

import (
	"fmt"
	"math/bits"

	"github.com/fencesim/fencesim/sim"
)

const (
	acceptors  = 3
	quorum     = acceptors/2 + 1
	values     = 2
	maxBallots = 7
)

// A vote is a value in a ballot. Both count from 1, so the zero vote is none.
type vote struct{ ballot, value int }

// A paxosInput is a message between an acceptor and the leader of a ballot, or that leader's own step.
type paxosInput struct {
	kind             string
	acceptor, ballot int
	// vote is the acceptor's last in a promise, and the one that is asked for in a proposal.
	vote vote
}

type acceptorState struct {
	promised int
	voted    vote
}

type leaderState struct {
	started, proposed bool
	promises          uint // a bit for each acceptor
	latest            vote // among the promises
}

// A tally is the checker's count of the votes in each ballot.
type tally struct {
	votes  [maxBallots + 1]int
	chosen int
}

func acceptorAt(i int) sim.Address    { return sim.Address{Node: fmt.Sprint("acceptor", i)} }
func leaderAt(ballot int) sim.Address { return sim.Address{Node: fmt.Sprint("leader", ballot)} }

// Paxos is Lamport's single-decree Paxos with three acceptors, two values and one leader for each of
// up to seven ballots. As in his specification, a message stays in the network for ever.
func Paxos(ballots int) *sim.Model[paxosInput] {
	model := &sim.Model[paxosInput]{
		Properties: []sim.Property{
			{Name: "agreement", Claim: "No two values are chosen."},
			{Name: "chosen", Kind: sim.Sometimes, Claim: "A value is chosen."},
		},
		Persistent: true,
		Route: func(m paxosInput) (from, to sim.Address) {
			if m.kind == "promise" {
				return acceptorAt(m.acceptor), leaderAt(m.ballot)
			}
			return leaderAt(m.ballot), acceptorAt(m.acceptor)
		},
	}
	var voters []sim.Address
	for i := range acceptors {
		sim.AddNode(model, sim.Node[acceptorState, paxosInput]{At: acceptorAt(i), Handle: accept})
		voters = append(voters, acceptorAt(i))
	}
	for ballot := 1; ballot <= ballots; ballot++ {
		sim.AddNode(model, sim.Node[leaderState, paxosInput]{At: leaderAt(ballot), Steps: leaderSteps(ballot), Handle: lead})
	}
	sim.AddObserver(model, sim.Observer[tally, vote]{Watches: voters, Observe: count})
	return model
}

func accept(s acceptorState, in paxosInput, out *sim.Effects[paxosInput]) acceptorState {
	switch {
	case in.kind == "prepare" && in.ballot > s.promised:
		s.promised = in.ballot
		out.Send(paxosInput{"promise", in.acceptor, in.ballot, s.voted})
	case in.kind == "accept" && in.ballot >= s.promised && in.vote != s.voted:
		s = acceptorState{in.ballot, in.vote}
		out.Note(in.vote)
	}
	return s
}

func leaderSteps(ballot int) func(leaderState) []sim.OwnStep[paxosInput] {
	return func(s leaderState) (steps []sim.OwnStep[paxosInput]) {
		if !s.started {
			return []sim.OwnStep[paxosInput]{{Input: paxosInput{kind: "start", ballot: ballot}}}
		}
		for value := 1; value <= values && bits.OnesCount(s.promises) >= quorum; value++ {
			if s.latest == (vote{}) || s.latest.value == value {
				steps = append(steps, sim.OwnStep[paxosInput]{Input: paxosInput{kind: "propose", ballot: ballot, vote: vote{ballot, value}}})
			}
		}
		return steps
	}
}

func lead(s leaderState, in paxosInput, out *sim.Effects[paxosInput]) leaderState {
	broadcast := func(kind string) {
		for i := range acceptors {
			out.Send(paxosInput{kind, i, in.ballot, in.vote})
		}
	}
	switch {
	case in.kind == "start":
		broadcast("prepare")
		s.started = true
	case in.kind == "propose":
		broadcast("accept")
		s = leaderState{started: true, proposed: true}
	case !s.proposed:
		s.promises |= 1 << in.acceptor
		if in.vote.ballot > s.latest.ballot {
			s.latest = in.vote
		}
	}
	return s
}

func count(t tally, v vote, findings *sim.Findings) tally {
	t.votes[v.ballot]++
	if t.votes[v.ballot] != quorum {
		return t
	}
	findings.Reach("chosen")
	if t.chosen != 0 && t.chosen != v.value {
		findings.Break("agreement", fmt.Sprint("only ", t.chosen, " is chosen"), fmt.Sprint(v.value, " is chosen too"))
	}
	t.chosen = v.value
	return t
}
