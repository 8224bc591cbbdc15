package main

import (
	"cmp"
	"fmt"

	"github.com/fencesim/fencesim/sim"
)

// An input is a message or an own step. It names a resource manager, counted from 1, or none.
type input struct {
	kind string
	rm   int
}

type (
	effects = sim.Effects[input]
	step    = sim.OwnStep[input]
)

// coordinator is the part of the transaction manager that deals with one resource manager.
func coordinator(rm int) sim.Address { return sim.Address{Node: "tm", Part: fmt.Sprint(rm)} }

func resource(rm int) sim.Address { return sim.Address{Node: fmt.Sprint("rm", rm)} }

func twoPhase(s settings) *sim.Model[input] {
	model := &sim.Model[input]{
		Properties: []sim.Property{{Name: "consistent", Claim: "No resource manager commits while another aborts."}},
		Persistent: true,
		Route: func(m input) (from, to sim.Address) {
			if m.kind == "prepared" {
				return resource(m.rm), coordinator(m.rm)
			}
			return coordinator(m.rm), resource(m.rm)
		},
		Name: func(m input) string {
			if m.rm == 0 {
				return m.kind
			}
			return fmt.Sprintf("%s(rm%d)", m.kind, m.rm)
		},
	}
	var everyone []sim.Address
	for rm := 1; rm <= s.N; rm++ {
		sim.AddNode(model, transactionManager(rm, s.Hasty))
		sim.AddNode(model, resourceManager(rm))
		everyone = append(everyone, resource(rm))
	}
	sim.AddObserver(model, consistency(everyone))
	return model
}

type tmState struct {
	decision string
	prepared bool
}

// transactionManager has a part for each resource manager, and the parts decide in one step. As one
// part it would have a state for each set of prepared managers, which is too many for a large n.
func transactionManager(rm int, hasty bool) sim.Node[tmState, input] {
	abort := step{Input: input{kind: "abort"}, Unanimous: true}
	commit := step{Input: input{kind: "commit"}, Unanimous: true}
	if hasty {
		commit = step{Input: commit.Input, Together: true} // the prepared parts do not wait for the rest
	}
	return sim.Node[tmState, input]{
		At: coordinator(rm),
		Steps: func(s tmState) []step {
			switch {
			case s.decision != "":
				return nil
			case s.prepared:
				return []step{abort, commit}
			}
			return []step{abort}
		},
		Handle: func(s tmState, in input, out *effects) tmState {
			if in.kind != "prepared" {
				s.decision = in.kind
				out.Send(input{in.kind, rm})
			} else if s.decision == "" {
				s.prepared = true
			}
			return s
		},
		Describe: func(s tmState) []sim.Field {
			name := resource(rm).Node
			return []sim.Field{{Group: name, Name: "decision", Value: cmp.Or(s.decision, "none")}, {Group: name, Name: "prepared", Value: fmt.Sprint(s.prepared)}}
		},
	}
}

type rmState string

func resourceManager(rm int) sim.Node[rmState, input] {
	next := map[string]rmState{"prepare": "prepared", "give-up": "aborted", "abort": "aborted", "commit": "committed"}
	return sim.Node[rmState, input]{
		At:    resource(rm),
		Start: "working",
		Steps: func(s rmState) []step {
			if s != "working" {
				return nil
			}
			return []step{{Input: input{"prepare", rm}}, {Input: input{"give-up", rm}}}
		},
		Handle: func(_ rmState, in input, out *effects) rmState {
			if in.kind == "prepare" {
				out.Send(input{"prepared", rm})
			}
			out.Note(next[in.kind])
			return next[in.kind]
		},
		Describe: func(s rmState) []sim.Field { return []sim.Field{{Name: "state", Value: string(s)}} },
	}
}

// consistency spans the nodes, so it is an observer. It remembers the first decision that it hears.
func consistency(everyone []sim.Address) sim.Observer[rmState, rmState] {
	return sim.Observer[rmState, rmState]{
		Watches: everyone,
		Hears:   func(s rmState) bool { return s != "prepared" },
		Observe: func(first, now rmState, findings *sim.Findings) rmState {
			if first == "" {
				return now
			}
			if now != first {
				findings.Break("consistent", "all are "+string(first), "one is "+string(now))
			}
			return first
		},
	}
}
