// Package sim describes a distributed protocol as pure state machines, for the engines in its
// subpackages to search.
//
// A Model has nodes that exchange messages over a network with no order and no time, budgets of
// faults, observers that watch the steps, and properties. Model.Table compiles it: each handler then
// runs at most once for a state and an input, and the engines see only small integers.
package sim

// An Address names a node, or one part of a node. Parts keep separate state and restart together.
// Small parts make every engine faster.
type Address struct{ Node, Part string }

// A Model is a protocol whose messages and own steps are values of type M.
type Model[M comparable] struct {
	Properties []Property
	// Ratio, if set, is counted together with the histories.
	Ratio Ratio
	// Faults is how often each fault may happen in one history. Its keys are Duplicates, Drops,
	// Restarts(node) and the names in OwnStep.Fault.
	Faults map[string]int

	// Route gives a message's sender and receiver.
	Route func(M) (from, to Address)
	// Name words a message or an own step, each in its own way. The default is fmt.Sprint.
	Name func(M) string
	// Droppable picks the messages that the network may lose. The default is all.
	Droppable func(M) bool
	// Persistent makes the network a set in which a sent message stays deliverable for ever.
	Persistent bool

	nodes     []*nodeSpec
	observers []*observerSpec
}

// The faults of the network.
const (
	Duplicates = "duplicates"
	Drops      = "drops"
)

// Restarts names the budget of a node's restarts.
func Restarts(node string) string { return "restarts." + node }

// A Node is a pure machine with states of type S. Only Handle is required.
type Node[S, M comparable] struct {
	At    Address
	Start S
	// Sends are in flight at the start.
	Sends []M
	// Handle takes a message, or one of the node's own steps, and returns the next state.
	Handle func(S, M, *Effects[M]) S
	// Steps lists what the node can do by itself, such as a timer firing.
	Steps func(S) []OwnStep[M]
	// Restart returns what survives a restart. The default is everything.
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
}

// A Field is one named value of a node's state.
type Field struct{ Name, Value string }

// An Observer is a pure machine that hears the facts of type F that nodes note, within the step
// that notes them. It holds the checker's memory, so no restart touches it.
type Observer[S, F comparable] struct {
	Watches []Address
	// Hears picks the facts that matter to it. The default is all.
	Hears   func(F) bool
	Start   S
	Observe func(S, F, *Findings) S
}

// Effects collects what a handler does besides changing its state.
type Effects[M comparable] struct {
	Findings
	sends []any
	facts []any
	halt  bool
}

// Send puts a message in flight.
func (e *Effects[M]) Send(message M) { e.sends = append(e.sends, message) }

// Note tells the observers and the reader of a trace what happened. The fact must be comparable.
func (e *Effects[M]) Note(fact any) { e.facts = append(e.facts, fact) }

// Halt ends the history with this step, as after a crash that nothing recovers from.
func (e *Effects[M]) Halt() { e.halt = true }

// reaction is a handler's result with its types erased.
type reaction struct {
	next         any
	sends, facts []any
	findings     Findings
	halt         bool
}

type nodeSpec struct {
	at       Address
	start    any
	sends    []any
	handle   func(state any, input *Input) reaction
	steps    func(state any) []OwnStep[any]
	atRest   func(state any, findings *Findings)
	describe func(state any) []Field
}

type observerSpec struct {
	watches []Address
	hears   func(fact any) bool
	start   any
	handle  func(state any, input *Input) reaction
}

// AddNode adds a node, or a part of one, to the model.
func AddNode[S, M comparable](model *Model[M], node Node[S, M]) {
	spec := &nodeSpec{at: node.At, start: node.Start}
	for _, message := range node.Sends {
		spec.sends = append(spec.sends, message)
	}
	spec.handle = func(state any, input *Input) reaction {
		var effects Effects[M]
		if input.Kind != Restart {
			state = node.Handle(state.(S), input.Value.(M), &effects)
		} else if node.Restart != nil {
			state = node.Restart(state.(S), &effects)
		}
		return reaction{state, effects.sends, effects.facts, effects.Findings, effects.halt}
	}
	if node.Steps != nil {
		spec.steps = func(state any) (steps []OwnStep[any]) {
			for _, step := range node.Steps(state.(S)) {
				steps = append(steps, OwnStep[any]{step.Input, step.Fault, step.Together})
			}
			return steps
		}
	}
	if node.AtRest != nil {
		spec.atRest = func(state any, findings *Findings) { node.AtRest(state.(S), findings) }
	}
	if node.Describe != nil {
		spec.describe = func(state any) []Field { return node.Describe(state.(S)) }
	}
	model.nodes = append(model.nodes, spec)
}

// AddObserver adds an observer to the model.
func AddObserver[S, F, M comparable](model *Model[M], observer Observer[S, F]) {
	model.observers = append(model.observers, &observerSpec{
		watches: observer.Watches,
		start:   observer.Start,
		hears: func(fact any) bool {
			typed, ok := fact.(F)
			return ok && (observer.Hears == nil || observer.Hears(typed))
		},
		handle: func(state any, input *Input) (r reaction) {
			r.next = observer.Observe(state.(S), input.Value.(F), &r.findings)
			return r
		},
	})
}
