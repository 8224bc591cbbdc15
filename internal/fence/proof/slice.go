package proof

import (
	"math"
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A slice is some of a model's parts, taken as a system of their own: all of them, those of one
// attempt, or those of one generation together with its planner.
type slice struct {
	table *sim.Table
	parts []*sim.Part
	// window is nil unless the slice is one generation.
	window *window
}

// A window is the time in which the planner works on one generation. Before and after it, the
// planner is away: it ignores the generation's messages, and sends it none.
type window struct {
	planner    *sim.Part
	generation fence.Generation
	// entry is how the planner arrives. It is nil if the planner never does.
	entry *entry
}

// An entry is the planner's first state in a generation, and what it sends on getting there.
type entry struct {
	state sim.StateID
	sends []*sim.Input
}

// The states of a planner that is away. No real state has these ids.
const (
	notYet sim.StateID = math.MaxUint32 - iota
	movedOn
)

func away(state sim.StateID) bool { return state == notYet || state == movedOn }

// whole returns the slice that leaves nothing out.
func whole(table *sim.Table) *slice { return &slice{table: table, parts: table.Parts} }

// sliceOf returns the parts at some addresses, with the observers that only they tell of their steps.
// The planner's observers are left to the generations that they watch too.
func sliceOf(table *sim.Table, addresses []sim.Address) *slice {
	s := &slice{table: table}
	var observers []*sim.Part
	for _, part := range table.Parts {
		if slices.Contains(addresses, part.Address) || slices.Contains(observers, part) {
			s.parts = append(s.parts, part)
			if part.Node != fence.Planner {
				observers = append(observers, part.Watchers()...)
			}
		}
	}
	return s
}

// place returns where a part is in the slice, or -1.
func (s *slice) place(part *sim.Part) int { return slices.Index(s.parts, part) }

// start returns the first states of the parts, and the messages that are in flight then.
func (s *slice) start() (states []sim.StateID, messages []*sim.Input) {
	states = make([]sim.StateID, len(s.parts))
	if s.window == nil {
		return states, s.firstMessages()
	}
	states[s.place(s.window.planner)] = notYet
	return states, nil
}

func (s *slice) firstMessages() []*sim.Input {
	return slices.DeleteFunc(s.table.Start().Network, func(m *sim.Input) bool { return s.place(m.To[0]) < 0 })
}

// apply is sim.Part.Apply as the slice sees it. A planner that sends a message about another
// generation has moved on, and exit says where to.
func (s *slice) apply(part *sim.Part, state sim.StateID, input *sim.Input) (outcome *sim.Outcome, exit *entry) {
	if away(state) {
		return &sim.Outcome{Next: state}, nil
	}
	outcome = part.Apply(state, input)
	if s.window == nil || part != s.window.planner || !slices.ContainsFunc(outcome.Sends, s.window.foreign) {
		return outcome, nil
	}
	left := *outcome
	left.Next = movedOn
	left.Sends = nil
	exit = &entry{state: outcome.Next}
	for _, message := range outcome.Sends {
		if s.window.foreign(message) {
			exit.sends = append(exit.sends, message)
		} else {
			left.Sends = append(left.Sends, message)
		}
	}
	return &left, exit
}

func (w *window) foreign(message *sim.Input) bool { return generationOf(message) != w.generation }

func generationOf(message *sim.Input) fence.Generation { return message.Value.(fence.Input).Gen }

// offered lists the steps that a part can take with no message. A restart is one of them.
func (s *slice) offered(part *sim.Part, state sim.StateID) (steps []*sim.Input) {
	if !away(state) {
		steps = slices.Clone(part.Steps(state))
	}
	for _, restart := range s.table.Restarts {
		if restart.To[0].Node == part.Node {
			steps = append(steps, restart)
		}
	}
	return steps
}

// takes says whether a part is ready for a message.
func takes(part *sim.Part, state sim.StateID, message *sim.Input) bool {
	return away(state) || part.Allows(state, sim.Step{Kind: sim.Deliver, Input: message})
}

// atRest returns the properties that a part breaks if a history ends with it in this state.
func atRest(part *sim.Part, state sim.StateID) sim.Marks {
	if away(state) {
		return 0
	}
	return part.AtRest(state).Marks
}
