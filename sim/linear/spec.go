// Package linear judges linearizability against a porcupine model in two ways that must agree:
// a Monitor that is part of the searched state, and porcupine itself on one History.
//
// A search needs the Monitor, since it meets far more histories than states. But on one long recorded history
// porcupine is much the faster. It needs one order, where the Monitor keeps them all and cannot know that a call
// will never answer. Twenty such calls can make ten thousand ways, and each new way is compared with the others.
package linear

import (
	"fmt"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/sim"
)

// A Spec is the sequential specification of one partition. Its states, inputs and outputs must be comparable.
type Spec struct {
	Model porcupine.Model
	// Outputs lists every output that the model can allow for an input.
	Outputs func(input any) []any
	// Advice, if set, may add a sentence to the report of an output that no order allows.
	Advice func(input, output any) string
}

// Unknown is the output of a call that never answered. It may have taken effect or not.
type Unknown struct{}

func (Unknown) String() string { return "unknown" }

// An Event is the fact that a node notes when a call starts or ends. A call that starts joins the
// end of its partition's running calls.
type Event struct {
	Partition any
	Input     any
	// Output is nil at the start. At the end, Place says which of the running calls it is.
	Output any
	Place  int
	// Client, if set, says that in place of Place. It is for calls that several nodes note, none of
	// which knows what the others have running. A client makes one call at a time.
	Client any
}

// Porcupine returns the model for one partition, extended to Unknown outputs.
// The partition starts in one of the given states or, with none, in the model's own.
func (s Spec) Porcupine(starts ...any) porcupine.Model {
	if len(starts) == 0 {
		starts = []any{s.Model.Init()}
	}
	model := porcupine.NondeterministicModel{
		Init:              func() []any { return starts },
		DescribeOperation: s.Model.DescribeOperation,
		DescribeState:     s.Model.DescribeState,
		Step: func(state, input, output any) (states []any) {
			outputs := []any{output}
			if output == (Unknown{}) {
				states = []any{state}
				outputs = s.Outputs(input)
			}
			for _, output := range outputs {
				if ok, next := s.Model.Step(state, input, output); ok && !slices.Contains(states, next) {
					states = append(states, next)
				}
			}
			return states
		},
	}
	return model.ToModel()
}

// ends returns the place of the running call that the event ends, given the client of each.
func (e Event) ends(clients []any) int {
	place := e.Place
	if e.Client != nil {
		place = slices.Index(clients, e.Client)
	}
	if place < 0 || place >= len(clients) {
		sim.Abort(&sim.ModelError{Slip: fmt.Sprintf("a call of %v ends with %v, but it never started", e.Input, e.Output)})
	}
	return place
}

// observed words the end of a call that no order allows.
func (s Spec) observed(end Event) string {
	text := fmt.Sprintf("it returned %v", end.Output)
	if s.Advice == nil {
		return text
	}
	if advice := s.Advice(end.Input, end.Output); advice != "" {
		text += "; " + advice
	}
	return text
}
