package fence

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// mostRehearsed limits the labels of one rehearsal, and its actions.
const mostRehearsed = 8

// A rehearsal is some calls of one generation, one after another and with no fault, and then its seal.
// It is only played once something is asked of it.
type rehearsal struct {
	gen Generation
	// before has all calls but the last. With no call, it is nil.
	before *rehearsal
	last   Input
	opened bool
	longer map[Input]*rehearsal
	// states are where the calls may leave the gate, and ends how the seal and the job may then leave the record.
	states []GateState
	ends   []Reading
	// chooses says that a choice has been made on the way.
	chooses bool
}

// A stage plays rehearsals.
type stage struct {
	*System
	empty map[Generation]*rehearsal
}

// start returns the rehearsal of a seal alone.
func (s stage) start(g Generation) *rehearsal {
	if s.empty[g] == nil {
		s.empty[g] = &rehearsal{gen: g}
	}
	return s.empty[g]
}

// usual returns the rehearsal of an open and these labels.
func (s stage) usual(g Generation, labels ...Answer) *rehearsal {
	r := s.start(g).then(Input{Kind: Open, Gen: g})
	for _, answer := range labels {
		r = r.then(Input{Kind: Label, Gen: g, Answer: answer})
	}
	return r
}

func (r *rehearsal) then(call Input) *rehearsal {
	if r.longer == nil {
		r.longer = map[Input]*rehearsal{}
	}
	if r.longer[call] == nil {
		r.longer[call] = &rehearsal{gen: r.gen, before: r, last: call, opened: r.opened || call.Kind == Open}
	}
	return r.longer[call]
}

// statesOf plays the calls. Where generations share the gate, those before have each had a yes.
func (s stage) statesOf(r *rehearsal) []GateState {
	previous := Generation{r.gen.Attempt, r.gen.Number - 1}
	switch scope := s.scopeOf(r.gen); {
	case r.states != nil:
	case r.before != nil:
		for _, state := range s.statesOf(r.before) {
			r.states = union(r.states, s.ways(state, r.last))
		}
		r.chooses = r.before.chooses || len(r.states) > 1
	case slices.Contains(scope, previous):
		sealed := s.runWhole(s.statesOf(s.usual(previous, Yes))[0], Input{Kind: Seal, Gen: previous})
		r.states = []GateState{s.runJob(sealed)}
	default:
		r.states = []GateState{s.Gate.Empty(scope)}
	}
	return r.states
}

func (s stage) endsOf(r *rehearsal) []Reading {
	if r.ends != nil {
		return r.ends
	}
	for _, state := range s.statesOf(r) {
		for _, sealed := range s.ways(state, Input{Kind: Seal, Gen: r.gen}) {
			read := func(state GateState) Reading { return s.Gate.Read(state, r.gen) }
			r.ends = append(r.ends, s.payOut(sealed, read, func(Reading) bool { return false }))
		}
	}
	r.chooses = r.chooses || len(r.ends) > 1
	return r.ends
}

// all lists a rehearsal for each state in which labels and actions can leave a generation.
func (s stage) all(g Generation) []*rehearsal {
	type prefix struct {
		*rehearsal
		labels, actions int
	}
	labels := min(1+s.Bounds.Retries+s.Faults.Restarts.Planner+s.Faults.Duplicates, mostRehearsed)
	actions := min(s.Faults.Actions+s.Faults.Duplicates, mostRehearsed)
	if s.Faults.Actions == 0 {
		actions = 0
	}
	if _, builtIn := s.Gate.(builtInGate); builtIn || s.singly { // The first needs no more, and the states of the second never repeat.
		labels, actions = 1, 0
	}

	all := []*rehearsal{s.start(g)}
	met := map[sim.List[GateState]]bool{}
	for queue := []prefix{{s.usual(g), labels, actions}}; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		states := sim.ListOf(s.statesOf(p.rehearsal)...)
		if met[states] {
			continue
		}
		met[states] = true
		all = append(all, p.rehearsal)
		for _, answer := range s.Bounds.Answers {
			if p.labels > 0 && answer != Rogue {
				queue = append(queue, prefix{p.then(Input{Kind: Label, Gen: g, Answer: answer}), p.labels - 1, p.actions})
			}
		}
		for _, name := range s.Gate.Own().Actions {
			if p.actions > 0 {
				queue = append(queue, prefix{p.then(Input{Kind: Act, Gen: g, Action: name}), p.labels, p.actions - 1})
			}
		}
	}
	return all
}

func union[T comparable](some, more []T) []T {
	for _, one := range more {
		if !slices.Contains(some, one) {
			some = append(some, one)
		}
	}
	return some
}
