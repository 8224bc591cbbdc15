package sim

import "fmt"

// An Input is a distinct message, own step, fault of a node or fact. Equal ones are the same pointer.
type Input struct {
	ID    int
	Kind  StepKind // Deliver for a message or a fact
	Value any
	// To has the one part that handles it, all the parts of a node or, for a partition, those of all nodes.
	To   []*Part
	From *Part // of a message
	// Fault is the place in Table.Faults of the budget that it spends. For a message it is NoFault.
	Fault int
	// Droppable and Ordered are what the model says of a message.
	Droppable, Ordered bool
	// Together and Unanimous are those of an OwnStep.
	Together, Unanimous bool
	// Timer is nil unless it has limits in time.
	Timer *Timer
	// Watched says that Part.Take has signals for every step of this message, and not only for its delivery.
	Watched bool

	// queue is shared by the ordered messages of one link. Any other message has its own.
	queue    int
	blockers outages // of a message
	outage   *Outage // that it begins or ends
	// namesake says that another part has an own step of the same name.
	namesake bool
}

type inputKey struct {
	kind                StepKind
	from, to            *Part
	value               any
	fault               int
	together, unanimous bool
	timer               *Timer
}

type nameKey struct {
	kind StepKind
	name string
}

func (t *Table) message(value any) *Input {
	if known := t.messages[value]; known != nil {
		return known
	}
	if t.route == nil {
		slip("the message %s is sent, but the model has no Route", t.name(value))
	}
	from, to := t.route(value)
	for _, address := range []Address{from, to} {
		if t.addresses[address] == nil {
			slip("the message %s is routed from %q to %q, but no node is at %q", t.name(value), from, to, address)
		}
	}
	link := [2]*Part{t.addresses[from], t.addresses[to]}
	message := t.intern(Input{
		Kind: Deliver, Value: value, From: link[0], To: t.only(link[1]), Fault: NoFault,
		Droppable: t.droppable(value), Ordered: t.ordered(value), blockers: blockers(link[0], link[1]),
		Timer: t.messageTimer(value, link[1]),
	})
	message.queue = message.ID
	if message.Ordered {
		if _, known := t.links[link]; !known {
			t.links[link] = message.ID
		}
		message.queue = t.links[link]
	}
	t.messages[value] = message
	return message
}

func (t *Table) signal(to *Part, fact any) *Input {
	return t.intern(Input{Kind: Deliver, Value: fact, To: t.only(to), Fault: NoFault})
}

// ownStep returns nil for a fault whose budget is 0.
func (t *Table) ownStep(owner *Part, step OwnStep[any]) *Input {
	input := Input{Kind: Own, Value: step.Input, To: t.only(owner), Fault: NoFault, Together: step.Together, Unanimous: step.Unanimous}
	if step.Together && (step.Fault != "" || step.Unanimous) {
		slip("the step %s is taken Together, so it can be neither a fault nor Unanimous", t.name(step.Input))
	}
	if step.Together || step.Unanimous {
		input.To = t.nodes[owner.Node]
	}
	input.Timer = t.stepTimer(owner, step)
	if step.Fault == "" {
		return t.intern(input)
	}
	if _, declared := t.budgets[step.Fault]; !declared {
		slip("the step %s spends the budget %q, which is no key of Model.Faults. Its keys are %s; a budget of 0 turns a fault off",
			t.name(step.Input), step.Fault, listed(t.budgets))
	}
	input.Fault = t.fault(step.Fault)
	if input.Fault == NoFault {
		return nil
	}
	return t.intern(input)
}

func (t *Table) intern(input Input) *Input {
	key := inputKey{input.Kind, input.From, input.To[0], input.Value, input.Fault, input.Together, input.Unanimous, input.Timer}
	if known := t.inputs[key]; known != nil {
		return known
	}
	fresh := input
	fresh.ID = len(t.inputs)
	if fresh.From != nil || fresh.Kind == Own || fresh.Kind == Begin {
		t.claimName(&fresh)
	}
	t.callReferees(&fresh)
	t.inputs[key] = &fresh
	t.offered[fresh.Fault] = true
	return &fresh
}

// claimName makes sure that a trace can tell the input from all others. Own steps of different
// parts may be called alike, since Name can add the place.
func (t *Table) claimName(input *Input) {
	key := nameKey{input.Kind, t.inputName(input)}
	for _, other := range t.names[key] {
		if input.Kind == Own && input.To[0] != other.To[0] {
			input.namesake = true
			other.namesake = true
		} else if input.Value != other.Value {
			slip("the inputs %#v and %#v share the name %q, so a trace could not tell them apart", other.Value, input.Value, key.name)
		}
	}
	t.names[key] = append(t.names[key], input)
}

func (t *Table) inputName(input *Input) string {
	to := input.To[0]
	switch {
	case input.From != nil || input.Kind == Own:
		return t.name(input.Value)
	case input.Kind == Deliver:
		return fmt.Sprintf("the fact %+v", input.Value)
	case input.Kind == Begin:
		return fmt.Sprintf("start %v as %+v", to.Address, to.spec.starts[input.Value.(StateID)])
	case input.Kind == Cut:
		return fmt.Sprint("cut off ", input.Value)
	case input.Kind == Heal:
		return fmt.Sprint("reconnect ", input.Value)
	}
	return input.Kind.String() + " " + to.Node
}
