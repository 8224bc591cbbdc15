package sim

import "slices"

// A Step is one choice of what happens next.
type Step struct {
	Kind  StepKind
	Input *Input
}

// StepKind says how an input comes to be handled, or lost.
type StepKind uint8

// The kinds of step.
const (
	Deliver StepKind = iota
	Duplicate
	Drop
	Own
	Restart
)

func (k StepKind) String() string {
	return [...]string{"deliver", "duplicate", "drop", "own", "restart"}[k]
}

// Name words a step. The steps that are possible in one state have different names.
func (t *Table) Name(step Step) string {
	switch step.Kind {
	case Own:
		return t.name(step.Input.Value)
	case Restart:
		return "restart " + step.Input.To[0].Node
	}
	return step.Kind.String() + " " + t.name(step.Input.Value)
}

// Spends returns the place in Faults of the budget that a step spends, or NoFault.
func (t *Table) Spends(step Step) int {
	switch step.Kind {
	case Duplicate:
		return t.Duplicates
	case Drop:
		return t.Drops
	}
	return step.Input.Fault
}

// Spent returns how much of each budget is gone when this much is left.
func (t *Table) Spent(left []int) []int {
	spent := make([]int, len(left))
	for i, fault := range t.Faults {
		spent[i] = fault.Limit - left[i]
	}
	return spent
}

// Send returns a network with one more message. A network is sorted by ID, with a place for each copy.
func (t *Table) Send(network []*Input, message *Input) []*Input {
	at, there := slices.BinarySearchFunc(network, message, func(a, b *Input) int { return a.ID - b.ID })
	if there && t.Persistent {
		return network
	}
	return slices.Insert(network, at, message)
}

// Take returns a network after a step on one of its messages. Like Send, it reuses the slice.
func (t *Table) Take(network []*Input, step Step) []*Input {
	if step.Kind == Drop || step.Kind == Deliver && !t.Persistent {
		at := slices.Index(network, step.Input)
		return slices.Delete(network, at, at+1)
	}
	return network
}

// MessageSteps appends the steps that a message in flight offers while the budgets last.
func (t *Table) MessageSteps(steps []Step, message *Input) []Step {
	steps = append(steps, Step{Deliver, message})
	if t.Duplicates != NoFault {
		steps = append(steps, Step{Duplicate, message})
	}
	if t.Drops != NoFault && message.Droppable {
		steps = append(steps, Step{Drop, message})
	}
	return steps
}

// Handles says whether a part in this state takes part in a step of its whole node.
func (p *Part) Handles(state StateID, input *Input) bool {
	return input.Kind != Own || slices.Contains(p.Steps(state), input)
}

// A State is the whole system. Its methods are the plain meaning of a model, which the engines must match.
type State struct {
	Parts   []StateID
	Network []*Input
	// Left is what remains of each budget in Table.Faults.
	Left   []int
	Halted bool
	table  *Table
}

// Start returns the state in which every history begins.
func (t *Table) Start() *State {
	s := &State{Parts: make([]StateID, len(t.Parts)), table: t}
	for _, message := range t.start {
		s.Network = t.Send(s.Network, message)
	}
	for _, fault := range t.Faults {
		s.Left = append(s.Left, fault.Limit)
	}
	return s
}

// Clone returns a copy that steps on its own.
func (s *State) Clone() *State {
	return &State{slices.Clone(s.Parts), slices.Clone(s.Network), slices.Clone(s.Left), s.Halted, s.table}
}

// Steps lists the possible steps.
func (s *State) Steps() []Step { return s.AppendSteps(nil) }

// AppendSteps is Steps into a slice that is reused.
func (s *State) AppendSteps(buffer []Step) []Step {
	steps := buffer[:0]
	if s.Halted {
		return steps
	}
	for i, message := range s.Network {
		if i == 0 || message != s.Network[i-1] {
			steps = s.table.MessageSteps(steps, message)
		}
	}
	for i, part := range s.table.Parts {
		for _, input := range part.Steps(s.Parts[i]) {
			if step := (Step{Own, input}); len(input.To) == 1 || !slices.Contains(steps, step) {
				steps = append(steps, step)
			}
		}
	}
	for _, input := range s.table.Restarts {
		steps = append(steps, Step{Restart, input})
	}
	return slices.DeleteFunc(steps, func(step Step) bool {
		fault := s.table.Spends(step)
		return fault != NoFault && s.Left[fault] == 0
	})
}

// Quiet says that nothing but a fault of a node can happen, so a history may end here.
func (s *State) Quiet() bool {
	return !s.Halted && len(s.Network) == 0 &&
		!slices.ContainsFunc(s.table.Parts, func(p *Part) bool { return !p.Idle(s.Parts[p.Index]) })
}

// Do takes a possible step and returns its marks, with those of the state that it leads to if that
// is quiet. It shows each outcome behind them to visit, which may be nil.
func (s *State) Do(step Step, visit func(*Outcome)) (marks Marks) {
	record := func(outcome *Outcome) {
		if marks |= outcome.Marks; visit != nil {
			visit(outcome)
		}
	}
	var apply func(*Part, *Input)
	apply = func(part *Part, input *Input) {
		outcome := part.Apply(s.Parts[part.Index], input)
		s.Parts[part.Index] = outcome.Next
		record(outcome)
		for _, message := range outcome.Sends {
			s.Network = s.table.Send(s.Network, message)
		}
		for _, signal := range outcome.Signals {
			apply(signal.To[0], signal)
		}
	}
	if fault := s.table.Spends(step); fault != NoFault {
		s.Left[fault]--
	}
	s.Network = s.table.Take(s.Network, step)
	for _, part := range step.Input.To {
		if step.Kind != Drop && marks&Halt == 0 && part.Handles(s.Parts[part.Index], step.Input) {
			apply(part, step.Input)
		}
	}
	if s.Halted = marks&Halt != 0; s.Quiet() {
		for i, part := range s.table.Parts {
			record(part.AtRest(s.Parts[i]))
		}
	}
	return marks
}
