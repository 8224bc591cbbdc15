package main

import (
	"fmt"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// One generation is open. The lane writes the count 1 to the replicas: that is its yes. A planner
// seals them, which bars every earlier writer, and learns what they hold. A yes that it finds may
// be on too few replicas to last, so it writes the count that it has decided before it answers. A
// second planner may do the same at any time, though the first may still run.

// A client is also its rank: a replica that a client has sealed refuses the lower ones.
type client int

const (
	lane client = iota + 1
	planner1
	planner2
)

func (c client) String() string { return [...]string{"nobody", "lane", "planner1", "planner2"}[c] }

func (c client) address() sim.Address { return sim.Address{Node: c.String()} }

var replicas = []string{"r1", "r2", "r3"}

// An entry is a count of authorizations, and who wrote it.
type entry struct {
	writer client
	auths  int
}

// A message goes between a client and a replica. With no replica, it is a client's own first step.
type message struct {
	kind    string
	client  client
	replica string
	entry   entry
}

type effects = sim.Effects[message]

const (
	neverGains   = "sealed-never-gains"
	linearizable = "linearizable"
	lateYes      = "late-yes"
)

func quorum(s settings) *sim.Model[message] {
	model := &sim.Model[message]{
		Properties: []sim.Property{
			{Name: neverGains, Claim: "A sealed generation never gains an authorization."},
			{Name: linearizable, Claim: "The clients see one correct fence, one call at a time."},
			{Name: lateYes, Kind: sim.Sometimes, Claim: "A yes is answered after a seal was."},
		},
		// The replicas are alike, so r3 stands for any one that fails. Two never do.
		Faults: map[string]int{sim.Crashes("r3"): s.Crashes, sim.Partitions("r3"): s.Partitions},
		Route: func(m message) (from, to sim.Address) {
			if m.kind == "seal" || m.kind == "write" {
				return m.client.address(), sim.Address{Node: m.replica}
			}
			return sim.Address{Node: m.replica}, m.client.address()
		},
		Name: func(m message) string {
			switch {
			case m.replica == "":
				return fmt.Sprintf("%s(%s)", m.kind, m.client)
			case m.entry == entry{}:
				return fmt.Sprintf("%s(%s, %s)", m.kind, m.client, m.replica)
			}
			return fmt.Sprintf("%s(%s, %s, %d by %s)", m.kind, m.client, m.replica, m.entry.auths, m.entry.writer)
		},
	}
	var clients []sim.Address
	for _, c := range []client{lane, planner1, planner2} {
		sim.AddNode(model, caller(c, s))
		clients = append(clients, c.address())
	}
	for _, name := range replicas {
		sim.AddNode(model, replica(name))
	}
	monitor := linear.NewMonitor(openGeneration(), linearizable).Observer(sim.Address{}, nil, "the generation")
	monitor.Watches = clients
	sim.AddObserver(model, monitor)
	sim.AddObserver(model, gains(clients))
	return model
}

// openGeneration is the fence's own specification, from the moment that the generation is open.
func openGeneration() linear.Spec {
	spec := fence.Contract{}.Specification()
	spec.Model.Init = func() any { return fence.Record{Status: fence.StatusOpen} }
	return spec
}

// A record is what a replica keeps on disk, so a crash loses only the messages that come meanwhile.
type record struct {
	sealedBy client
	entry
}

func replica(name string) sim.Node[record, message] {
	return sim.Node[record, message]{
		At: sim.Address{Node: name},
		Handle: func(r record, m message, out *effects) record {
			switch {
			case m.client < r.sealedBy && m.client == lane:
				out.Send(message{kind: "refused", client: lane, replica: name})
			case m.client < r.sealedBy: // a planner that was taken over from gets no answer
			case m.kind == "seal":
				r.sealedBy = m.client
				out.Send(message{"sealed", m.client, name, r.entry})
			default:
				r = record{m.client, m.entry}
				out.Send(message{kind: "written", client: m.client, replica: name})
			}
			return r
		},
		Describe: func(r record) []sim.Field {
			return []sim.Field{{Name: "latest-client", Value: r.sealedBy.String()}, {Name: "auths", Value: fmt.Sprint(r.auths)}}
		},
	}
}

// A call is how far a client has come with its one label or seal.
type call struct {
	phase             string // idle, sealing, writing or done
	replies, refusals int    // in this phase
	latest            entry
}

func caller(c client, s settings) sim.Node[call, message] {
	input := fence.Call{Kind: fence.Seal}
	if c == lane {
		input = fence.Call{Kind: fence.Label, Answer: fence.Yes}
	}
	// enter sends the requests of a phase to every replica.
	enter := func(phase, kind string, e entry, out *effects) call {
		for _, name := range replicas {
			out.Send(message{kind, c, name, e})
		}
		return call{phase: phase, latest: e}
	}
	answer := func(output any, out *effects) call {
		out.Note(linear.Event{Client: c, Input: input, Output: output})
		return call{phase: "done"}
	}
	return sim.Node[call, message]{
		At:    c.address(),
		Start: call{phase: "idle"},
		Steps: func(now call) []sim.OwnStep[message] {
			if now.phase != "idle" {
				return nil
			}
			return []sim.OwnStep[message]{{Input: message{kind: string(input.Kind), client: c}}}
		},
		Handle: func(now call, m message, out *effects) call {
			switch {
			case now.phase == "idle":
				out.Note(linear.Event{Client: c, Input: input})
				if c == lane {
					return enter("writing", "write", entry{c, 1}, out)
				}
				return enter("sealing", "seal", entry{}, out)
			case now.phase == "sealing":
				now.replies++
				if m.entry.writer > now.latest.writer {
					now.latest = m.entry
				}
			case now.phase == "writing" && m.kind == "written":
				now.replies++
			case now.phase == "writing" && m.kind == "refused":
				now.refusals++
			}
			switch {
			case now.phase == "sealing" && now.replies == s.SealQuorum:
				return enter("writing", "write", entry{c, now.latest.auths}, out)
			case now.phase == "writing" && now.replies == s.LabelQuorum && c == lane:
				return answer(fence.Accept, out)
			case now.phase == "writing" && now.replies == s.LabelQuorum:
				return answer(now.latest.auths, out)
			case now.refusals == len(replicas): // while one replica may hold the yes, a planner may still count it
				return answer(fence.Reject, out)
			}
			return now
		},
		Describe: func(now call) []sim.Field {
			return []sim.Field{{Name: "phase", Value: now.phase}, {Name: "replies", Value: fmt.Sprint(now.replies)}}
		},
	}
}

// gains hears the clients' answers. Its state is the count that the first seal answered, or -1 before that.
func gains(clients []sim.Address) sim.Observer[int, linear.Event] {
	return sim.Observer[int, linear.Event]{
		Watches: clients,
		Start:   -1,
		Hears:   func(e linear.Event) bool { return e.Output != nil },
		Observe: func(sealed int, e linear.Event, findings *sim.Findings) int {
			count, isSeal := e.Output.(int)
			if sealed >= 0 && !isSeal {
				findings.Reach(lateYes)
			}
			if sealed == 0 && (e.Output == fence.Accept || count > 0) {
				findings.Break(neverGains, "the count stays 0, as its seal answered", fmt.Sprintf("%v was then answered %v", e.Input, e.Output))
			}
			if sealed < 0 && isSeal {
				return count
			}
			return sealed
		},
	}
}
