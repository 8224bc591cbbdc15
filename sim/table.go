package sim

import (
	"fmt"
	"maps"
	"slices"
)

// A Table is a compiled model that learns its transitions as they are asked for.
// It is not safe for concurrent use.
type Table struct {
	Properties []Property
	Ratio      Ratio
	Parts      []*Part
	// Faults are the budgets above zero, by name.
	Faults []Fault
	// Restarts has one input for each node that may restart.
	Restarts   []*Input
	Persistent bool
	// Duplicates and Drops are places in Faults, or NoFault.
	Duplicates, Drops int

	start     []*Input
	inputs    map[inputKey]*Input
	addresses map[Address]*Part
	nodes     map[string][]*Part
	route     func(any) (from, to Address)
	name      func(any) string
	droppable func(any) bool
}

// A Fault is a budget.
type Fault struct {
	Name  string
	Limit int
}

// NoFault stands where a step spends no budget.
const NoFault = -1

// An Input is a distinct message, own step, restart or fact. Equal ones are the same pointer.
type Input struct {
	ID    int
	Kind  StepKind // Deliver for a message or a fact
	Value any
	// To has the one part that handles it, or all the parts of a node.
	To   []*Part
	From *Part // of a message
	// Fault is the place in Table.Faults of the budget that an own step or a restart spends.
	Fault     int
	Droppable bool
	Together  bool
}

type inputKey struct {
	kind  StepKind
	owner *Part // nil for a message
	value any
}

// Table compiles the model. A model that names an unknown address or property panics.
func (m *Model[M]) Table() *Table {
	t := &Table{
		Properties: m.Properties, Ratio: m.Ratio, Persistent: m.Persistent,
		inputs: map[inputKey]*Input{}, addresses: map[Address]*Part{}, nodes: map[string][]*Part{},
		route:     func(v any) (Address, Address) { return m.Route(v.(M)) },
		name:      func(v any) string { return fmt.Sprint(v) },
		droppable: func(v any) bool { return m.Droppable == nil || m.Droppable(v.(M)) },
	}
	if m.Name != nil {
		t.name = func(v any) string { return m.Name(v.(M)) }
	}
	if len(m.Properties) > 63 || len(m.Faults) > 63 {
		panic("sim: a model has at most 63 properties and 63 kinds of fault")
	}
	for _, name := range slices.Sorted(maps.Keys(m.Faults)) {
		if m.Faults[name] > 0 {
			t.Faults = append(t.Faults, Fault{name, m.Faults[name]})
		}
	}
	t.Duplicates, t.Drops = t.fault(Duplicates), t.fault(Drops)

	for _, spec := range m.nodes {
		part := t.addPart(spec, t.machine(spec.start, spec.handle, len(t.Parts)))
		t.addresses[spec.at] = part
		t.nodes[spec.at.Node] = append(t.nodes[spec.at.Node], part)
	}
	for i, spec := range m.observers {
		t.addObserver(spec, t.machine(spec.start, spec.handle, len(m.nodes)+i))
	}
	for _, part := range t.Parts[:len(m.nodes)] {
		part.join()
		for _, message := range part.spec.sends {
			t.start = append(t.start, t.message(message))
		}
		if parts, fault := t.nodes[part.Node], t.fault(Restarts(part.Node)); part == parts[0] && fault != NoFault {
			t.Restarts = append(t.Restarts, t.intern(inputKey{Restart, part, nil}, Input{To: parts, Fault: fault}))
		}
	}
	return t
}

// Marks returns the set of the named properties.
func (t *Table) Marks(names ...string) (marks Marks) {
	for _, name := range names {
		i := slices.IndexFunc(t.Properties, func(p Property) bool { return p.Name == name })
		if i < 0 {
			panic(fmt.Sprintf("sim: the model has no property %q", name))
		}
		marks |= 1 << i
	}
	return marks
}

// Breakable returns the set of all properties but the witnesses.
func (t *Table) Breakable() (marks Marks) {
	for i, property := range t.Properties {
		if property.Kind != Sometimes {
			marks |= 1 << i
		}
	}
	return marks
}

func (t *Table) addPart(spec *nodeSpec, machine *machine) *Part {
	part := &Part{Address: spec.at, Index: len(t.Parts), table: t, spec: spec, node: machine, whole: machine}
	t.Parts = append(t.Parts, part)
	return part
}

func (t *Table) addObserver(spec *observerSpec, machine *machine) {
	observer := watcher{hears: spec.hears, machine: machine}
	if len(spec.watches) == 1 {
		host := t.part(spec.watches[0])
		host.hosted = append(host.hosted, observer)
		return
	}
	observer.part = t.addPart(&nodeSpec{}, machine)
	for _, address := range spec.watches {
		watched := t.part(address)
		watched.distant = append(watched.distant, observer)
	}
}

func (t *Table) machine(start any, handle func(any, *Input) reaction, id int) *machine {
	return newMachine(start, func(state any, input *Input) (any, *Outcome) {
		reaction := handle(state, input)
		return reaction.next, t.outcome(reaction, id)
	})
}

func (t *Table) outcome(r reaction, by int) *Outcome {
	outcome := &Outcome{Facts: r.facts, Findings: r.findings.found}
	for _, message := range r.sends {
		outcome.Sends = append(outcome.Sends, t.message(message))
	}
	for i, finding := range outcome.Findings {
		outcome.Findings[i].By = by
		outcome.Marks |= t.Marks(finding.Property)
	}
	if r.halt {
		outcome.Marks |= Halt
	}
	return outcome
}

func (t *Table) part(address Address) *Part {
	if t.addresses[address] == nil {
		panic(fmt.Sprintf("sim: the model has no node at %+v", address))
	}
	return t.addresses[address]
}

func (t *Table) fault(name string) int {
	return slices.IndexFunc(t.Faults, func(f Fault) bool { return f.Name == name })
}

func (t *Table) message(value any) *Input {
	key := inputKey{Deliver, nil, value}
	if input := t.inputs[key]; input != nil {
		return input
	}
	from, to := t.route(value)
	return t.intern(key, Input{From: t.part(from), To: t.only(t.part(to)), Fault: NoFault, Droppable: t.droppable(value)})
}

func (t *Table) signal(to *Part, fact any) *Input {
	return t.intern(inputKey{Deliver, to, fact}, Input{To: t.only(to), Fault: NoFault})
}

// ownStep returns nil for a fault that has no budget.
func (t *Table) ownStep(owner *Part, step OwnStep[any]) *Input {
	input := Input{To: t.only(owner), Fault: t.fault(step.Fault), Together: step.Together}
	switch {
	case step.Together && step.Fault != "":
		panic("sim: a step that parts take together cannot be a fault")
	case step.Together:
		input.To = t.nodes[owner.Node]
	case step.Fault != "" && input.Fault == NoFault:
		return nil
	}
	return t.intern(inputKey{Own, input.To[0], step.Input}, input)
}

func (t *Table) only(part *Part) []*Part { return t.Parts[part.Index : part.Index+1 : part.Index+1] }

func (t *Table) intern(key inputKey, input Input) *Input {
	if known := t.inputs[key]; known != nil {
		return known
	}
	fresh := input
	fresh.ID, fresh.Kind, fresh.Value = len(t.inputs), key.kind, key.value
	t.inputs[key] = &fresh
	return &fresh
}
