package fence

import "github.com/fencesim/fencesim/sim"

// A Transparent gate lets the parts of its state that can grow without limit be read and replaced:
// its unfinished calls and its counts. A proof for any number needs that to keep the states few.
type Transparent interface {
	Gate
	// Generations lists those that share a state.
	Generations(GateState) []Generation
	// Calls gives a comparable value for each call that Running lists, with all that the call remembers.
	Calls(GateState, Generation) []any
	// WithCalls returns the state with these calls in place of a generation's own.
	WithCalls(GateState, Generation, []any) GateState
	// Recount returns the state with a function applied to every count in it.
	Recount(GateState, func(int) int) GateState
}

func (builtInGate) Generations(state GateState) (generations []Generation) {
	for _, e := range entries(state) {
		generations = append(generations, e.gen)
	}
	return generations
}

func (builtInGate) Calls(state GateState, g Generation) (calls []any) {
	for _, call := range entryOf(state, g).pending.Items() {
		calls = append(calls, call)
	}
	return calls
}

func (builtInGate) WithCalls(state GateState, g Generation, calls []any) GateState {
	pending := make([]pendingCall, len(calls))
	for i, call := range calls {
		pending[i] = call.(pendingCall)
	}
	all := entries(state)
	all[place(all, g)].pending = sim.ListOf(pending...)
	return sim.ListOf(all...)
}

func (builtInGate) Recount(state GateState, change func(int) int) GateState {
	all := entries(state)
	for i := range all {
		all[i].refunds = change(all[i].refunds)
		calls := all[i].pending.Items()
		for k := range calls {
			calls[k].auths = change(calls[k].auths)
		}
		all[i].pending = sim.ListOf(calls...)
		for _, record := range []*Record{&all[i].Record, &all[i].disk.Record} {
			record.Auths = change(record.Auths)
			record.Compensations = change(record.Compensations)
		}
	}
	return sim.ListOf(all...)
}
