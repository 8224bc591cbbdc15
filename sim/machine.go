package sim

// A StateID numbers a state of one part, in the order in which they were met. The start is 0.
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

func newMachine(start any, react func(any, *Input) (any, *Outcome)) *machine {
	return &machine{react: react, rows: []row{{state: start}}}
}

func (m *machine) apply(state StateID, input *Input) *Outcome {
	for _, outcome := range m.rows[state].outcomes {
		if outcome.Input == input {
			return outcome
		}
	}
	next, outcome := m.react(m.rows[state].state, input)
	if m.ids == nil { // a wide model has many machines that a history never reaches
		m.ids = map[any]StateID{m.rows[0].state: 0}
	}
	id, known := m.ids[next]
	if !known {
		id = StateID(len(m.rows))
		m.ids[next] = id
		m.rows = append(m.rows, row{state: next})
	}
	outcome.Input, outcome.Next = input, id
	m.rows[state].outcomes = append(m.rows[state].outcomes, outcome)
	return outcome
}
