package sim

import (
	"fmt"
	"slices"
	"strings"
)

// An Event is a step told in words.
type Event struct {
	// Step is the name by which a trace knows it.
	Step string `json:"step"`
	Kind string `json:"kind"`
	// Fault is the budget that it spent.
	Fault string `json:"fault,omitempty"`
	// Input is the message or own step, and From the sender of a message.
	Input   string   `json:"input,omitempty"`
	From    string   `json:"from,omitempty"`
	To      string   `json:"to"`
	Changes []Change `json:"changes,omitempty"`
	Sends   []string `json:"sends,omitempty"`

	// Value is the message or own step that Input words.
	Value    any       `json:"-"`
	Facts    []any     `json:"-"`
	Findings []Finding `json:"-"`
	Marks    Marks     `json:"-"`
}

// A Change is a field of the receiver that a step changed.
type Change struct {
	Field  string `json:"field"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Tell takes a possible step, as Do does, and describes it.
func (s *State) Tell(step Step) Event {
	t := s.table
	input := step.Input
	event := Event{Step: t.Name(step), Kind: step.Kind.String(), To: input.To[0].Node}
	switch step.Kind {
	case Deliver, Duplicate, Drop, Lose, Own:
		event.Input = t.name(input.Value)
		event.Value = input.Value
	case Cut, Heal:
		event.To = input.outage.nodes[0]
	}
	if input.From != nil {
		event.From = input.From.Node
	}
	if fault := t.Spends(step); fault != NoFault {
		event.Fault = t.Faults[fault].Name
	}
	changing := input.To
	if step.Kind == Cut || step.Kind == Heal { // they reach every node, and run no handler
		changing = nil
	}
	before := s.fields(changing)
	event.Marks = s.Do(step, func(outcome *Outcome) {
		event.Facts = append(event.Facts, outcome.Facts...)
		event.Findings = append(event.Findings, outcome.Findings...)
		for _, message := range outcome.Sends {
			event.Sends = append(event.Sends, t.name(message.Value))
		}
	})
	was := make(map[string]string, len(before))
	for _, field := range before {
		was[field.FullName()] = field.Value
	}
	for _, field := range s.fields(changing) {
		if name := field.FullName(); was[name] != field.Value {
			event.Changes = append(event.Changes, Change{name, was[name], field.Value})
		}
	}
	return event
}

func (s *State) fields(parts []*Part) (fields []Field) {
	for _, part := range parts {
		fields = append(fields, part.Describe(s.Parts[part.Index])...)
	}
	return fields
}

// Names returns the names of steps, which outlive the table.
func (t *Table) Names(steps []Step) []string {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = t.Name(step)
	}
	return names
}

// Play takes the named steps. At one that is not possible it stops with an ImpossibleStep.
func (s *State) Play(names []string) (events []Event, err error) {
	defer Recover(&err)
	if s.table.err != nil {
		return nil, s.table.err
	}
	for i, name := range names {
		steps := s.Steps()
		at := s.table.Find(steps, name)
		if at < 0 {
			return events, &ImpossibleStep{i + 1, name, s.table.Names(steps)}
		}
		events = append(events, s.Tell(steps[at]))
	}
	return events, nil
}

// Find returns the place of the step with this name, or -1.
func (t *Table) Find(steps []Step, name string) int {
	exact := slices.IndexFunc(steps, func(step Step) bool { return t.Name(step) == name })
	if exact >= 0 {
		return exact
	}
	// Whether an own step's name has its place in it depends on what the table has met, so both forms count.
	return slices.IndexFunc(steps, func(step Step) bool {
		return sameName(t.plainName(step), name) || step.Kind == Own && sameName(t.placedName(step), name)
	})
}

// sameName forgives the spaces and letter case of a name that a person typed.
func sameName(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, " ", ""), strings.ReplaceAll(b, " ", ""))
}

// An ImpossibleStep is the place where a trace stops fitting its model.
type ImpossibleStep struct {
	Number   int // from 1
	Name     string
	Possible []string
}

func (e *ImpossibleStep) Error() string {
	if len(e.Possible) == 0 {
		return fmt.Sprintf("step %d, %q, is not possible: the history has ended", e.Number, e.Name)
	}
	return fmt.Sprintf("step %d, %q, is not possible. These steps were:\n%s", e.Number, e.Name, strings.Join(e.Possible, "\n"))
}
