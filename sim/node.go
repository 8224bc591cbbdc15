package sim

import (
	"cmp"
	"slices"
	"time"
)

// A Node is a pure machine with states of type S. It needs Handle if it gets any input. All else is optional.
type Node[S, M comparable] struct {
	At    Address
	Start S
	// Starts lists several first states, with Start among them if it is set. A search covers every combination of the
	// nodes' starts, and a trace opens with one step for each such choice.
	Starts []S
	// Sends are in flight at the start.
	Sends []M
	// Handle takes a message, or one of the node's own steps, and returns the next state.
	Handle func(S, M, *Effects[M]) S
	// Ready says whether the node takes a message in this state. One that it does not take waits in
	// the network, and does not keep the system from being at rest. The default is to take all.
	Ready func(S, M) bool
	// Steps lists what the node can do by itself, such as a timer firing.
	Steps func(S) []OwnStep[M]
	// Crash returns the state in which the node is down, until Restart brings it back. The default
	// leaves it as it was. Only a budget of Crashes calls it.
	Crash func(S, *Effects[M]) S
	// Restart returns what survives a restart, or the recovery from a crash. The default is everything.
	Restart func(S, *Effects[M]) S
	// AtRest judges the node in a state where nothing but a fault can happen any more.
	AtRest func(S, *Findings)
	// Describe gives the fields that a trace shows when they change.
	Describe func(S) []Field
}

// An OwnStep is a step that needs no message.
type OwnStep[M comparable] struct {
	Input M
	// Fault names a budget that the step spends. A history may end while such a step is possible.
	Fault string
	// Together makes it one step of all the node's parts that offer it. It cannot be a fault too.
	Together bool
	// Unanimous makes it one step of all the node's parts, which is possible only while each of them
	// offers it. A coordinator with a part for each vote can commit in this way.
	Unanimous bool

	// After and Within, unless 0, are the least and the most time that the step is on offer before it
	// happens. They need a Model.Time. A step that is withdrawn meanwhile need not happen at all.
	After, Within time.Duration
	// Timer names what measures that time. The default is Input. Steps with one Timer are alternatives.
	Timer M
}

// A Field is one named value of a node's state.
type Field struct {
	Name, Value string
	// Group, if set, names the record that the field is part of. A page shows a group's fields together.
	Group string
}

// FullName is how a Change names the field: "g1.status" for the status in the group g1.
func (f Field) FullName() string {
	if f.Group == "" {
		return f.Name
	}
	return f.Group + "." + f.Name
}

// Effects collects what a handler does besides changing its state.
type Effects[M comparable] struct {
	Findings
	sends     []any
	facts     []any
	handovers []handover
	halt      bool
}

// Send puts a message in flight.
func (e *Effects[M]) Send(message M) { e.sends = append(e.sends, message) }

// Note tells the observers and the reader of a trace what happened. The fact must be comparable.
func (e *Effects[M]) Note(fact any) { e.facts = append(e.facts, fact) }

// Halt ends the history with this step, as after a crash that nothing recovers from.
func (e *Effects[M]) Halt() { e.halt = true }

// A reaction is a handler's result with its types erased.
type reaction struct {
	next         any
	sends, facts []any
	handovers    []handover
	findings     Findings
	halt         bool
}

// A nodeSpec is a Node with its types erased. A function is nil where the node has none.
type nodeSpec struct {
	at       Address
	starts   []any
	sends    []any
	handle   func(state any, input *Input) reaction
	ready    func(state, message any) bool
	steps    func(state any) []OwnStep[any]
	atRest   func(state any, findings *Findings)
	describe func(state any) []Field
}

// AddNode adds a node, or a part of one, to the model.
func AddNode[S, M comparable](model *Model[M], node Node[S, M]) {
	spec := &nodeSpec{at: node.At, handle: node.react}
	var unset S
	if len(node.Starts) == 0 || node.Start != unset {
		spec.starts = []any{node.Start}
	}
	for _, start := range node.Starts {
		if !slices.Contains(spec.starts, any(start)) {
			spec.starts = append(spec.starts, start)
		}
	}
	for _, message := range node.Sends {
		spec.sends = append(spec.sends, message)
	}
	if node.Ready != nil {
		spec.ready = func(state, message any) bool { return node.Ready(as[S](state), as[M](message)) }
	}
	if node.Steps != nil {
		spec.steps = func(state any) (steps []OwnStep[any]) {
			for _, step := range node.Steps(as[S](state)) {
				timer := cmp.Or(step.Timer, step.Input)
				steps = append(steps, OwnStep[any]{step.Input, step.Fault, step.Together, step.Unanimous, step.After, step.Within, timer})
			}
			return steps
		}
	}
	if node.AtRest != nil {
		spec.atRest = func(state any, findings *Findings) { node.AtRest(as[S](state), findings) }
	}
	if node.Describe != nil {
		spec.describe = func(state any) []Field { return node.Describe(as[S](state)) }
	}
	model.nodes = append(model.nodes, spec)
}

// react runs the handler that an input calls for.
func (n *Node[S, M]) react(state any, input *Input) reaction {
	var effects Effects[M]
	switch input.Kind {
	case Deliver, Own:
		if n.Handle == nil {
			slip("the node at %q gets the input %v, but has no Handle", n.At, input.Value)
		}
		state = n.Handle(as[S](state), as[M](input.Value), &effects)
	case Restart, Recovery:
		if n.Restart != nil {
			state = n.Restart(as[S](state), &effects)
		}
	case Crash:
		if n.Crash != nil {
			state = n.Crash(as[S](state), &effects)
		}
	}
	return reaction{state, effects.sends, effects.facts, effects.handovers, effects.Findings, effects.halt}
}

// as gives a value its type back. Unlike a plain assertion, it takes the nil of an interface type.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}
