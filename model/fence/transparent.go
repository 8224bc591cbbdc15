package fence

import "github.com/fencesim/fencesim/sim"

// A Transparent gate lets the parts of its state that can grow without limit be read and replaced:
// its unfinished calls and its counts. A proof for any number needs that to keep the states few.
type Transparent interface {
	Gate
	// Calls gives a comparable value for each call that Running lists, with all that the call remembers.
	Calls(GateState, Generation) []any
	// WithCalls returns the state with these calls in place of a generation's own.
	WithCalls(GateState, Generation, []any) GateState
	// Recount returns the state with a function applied to every count in it.
	Recount(GateState, func(int) int) GateState
}

func (builtInGate) Calls(state GateState, g Generation) (calls []any) {
	for _, call := range entryOf(state, g).pending.Items() {
		calls = append(calls, call)
	}
	return calls
}

func (builtInGate) WithCalls(state GateState, g Generation, calls []any) GateState {
	all := entries(state)
	refill(&all[place(all, g)].pending, calls)
	return sim.ListOf(all...)
}

func refill[T comparable](list *sim.List[T], values []any) {
	items := make([]T, len(values))
	for i, value := range values {
		items[i] = value.(T)
	}
	*list = sim.ListOf(items...)
}

func (builtInGate) Recount(state GateState, change func(int) int) GateState {
	all := entries(state)
	for i := range all {
		all[i].refunds = change(all[i].refunds)
		for _, record := range []*Record{&all[i].Record, &all[i].disk.Record} {
			record.Auths = change(record.Auths)
			record.Compensations = change(record.Compensations)
		}
	}
	return sim.ListOf(all...)
}
