package sim

// A StateID numbers a state of one part, in the order in which they were met. The starts come first, from 0.
type StateID uint32

// An Outcome is what one input does to one part in one state.
type Outcome struct {
	Input *Input
	Next  StateID
	Sends []*Input
	// Signals are the facts that observers of several parts hear, in order.
	Signals  []*Input
	Facts    []any
	Findings []Finding
	Marks    Marks

	handovers []handover
}

// Idle says that the outcome, which is of this state, changes nothing and reports nothing.
func (o *Outcome) Idle(state StateID) bool {
	return o.Next == state && len(o.Sends)+len(o.Signals) == 0 && o.Marks == 0
}

// A machine remembers every result of a handler.
type machine struct {
	react func(state any, input *Input) (next any, outcome *Outcome)
	ids   map[any]StateID
	rows  []row
}

type row struct {
	state    any
	outcomes []*Outcome
}

// newMachine numbers the starts from 0. They must differ.
func newMachine(starts []any, react func(any, *Input) (any, *Outcome)) *machine {
	m := &machine{react: react}
	for _, start := range starts {
		m.rows = append(m.rows, row{state: start})
	}
	return m
}

func (m *machine) apply(state StateID, input *Input) *Outcome {
	for _, outcome := range m.rows[state].outcomes {
		if outcome.Input == input {
			return outcome
		}
	}
	next, outcome := m.react(m.rows[state].state, input)
	outcome.Input = input
	outcome.Next = m.number(next)
	m.rows[state].outcomes = append(m.rows[state].outcomes, outcome)
	return outcome
}

func (m *machine) number(state any) StateID {
	if m.ids == nil { // a wide model has many machines that a history never reaches
		m.ids = map[any]StateID{}
		for id, start := range m.rows {
			m.ids[start.state] = StateID(id)
		}
	}
	id, known := m.ids[state]
	if !known {
		id = StateID(len(m.rows))
		m.ids[state] = id
		m.rows = append(m.rows, row{state: state})
	}
	return id
}
