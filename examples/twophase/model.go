package main

import (
	"cmp"
	"fmt"
	"math/bits"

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

var coordinator = sim.Address{Node: "tm"}

func resource(rm int) sim.Address { return sim.Address{Node: fmt.Sprint("rm", rm)} }

func twoPhase(s settings) *sim.Model[input] {
	model := &sim.Model[input]{
		Properties: []sim.Property{{Name: "consistent", Claim: "No resource manager commits while another aborts."}},
		Persistent: true,
		Route: func(m input) (from, to sim.Address) {
			if m.kind == "prepared" {
				return resource(m.rm), coordinator
			}
			return coordinator, resource(m.rm)
		},
		Name: func(m input) string {
			if m.rm == 0 {
				return m.kind
			}
			return fmt.Sprintf("%s(rm%d)", m.kind, m.rm)
		},
	}
	sim.AddNode(model, transactionManager(s.N, s.Hasty))
	var everyone []sim.Address
	for rm := 1; rm <= s.N; rm++ {
		sim.AddNode(model, resourceManager(rm))
		everyone = append(everyone, resource(rm))
	}
	sim.AddObserver(model, consistency(everyone))
	return model
}

type tmState struct {
	decision string
	prepared uint // one bit for each resource manager
}

func transactionManager(n int, hasty bool) sim.Node[tmState, input] {
	return sim.Node[tmState, input]{
		At: coordinator,
		Steps: func(s tmState) (steps []step) {
			if s.decision == "" {
				steps = append(steps, step{Input: input{kind: "abort"}})
			}
			if s.decision == "" && (s.prepared == 1<<n-1 || hasty && s.prepared != 0) {
				steps = append(steps, step{Input: input{kind: "commit"}})
			}
			return steps
		},
		Handle: func(s tmState, in input, out *effects) tmState {
			if in.kind != "prepared" {
				s.decision = in.kind
				for rm := 1; rm <= n; rm++ {
					out.Send(input{in.kind, rm})
				}
			} else if s.decision == "" {
				s.prepared |= 1 << (in.rm - 1)
			}
			return s
		},
		Describe: func(s tmState) []sim.Field {
			return []sim.Field{{Name: "decision", Value: cmp.Or(s.decision, "none")}, {Name: "prepared", Value: fmt.Sprint(bits.OnesCount(s.prepared))}}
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
