package proof

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// maxSurveyed is the limit on the length of a survey's transcript, which is about ten for each handler call.
const maxSurveyed = 5_000_000

// A survey has tried each part of a slice by itself, in every state that it can get into, on every
// message that any part can send it. That is more than any history does, so what is true throughout a
// survey is true in every history.
type survey struct {
	*slice
	// transcript has all that the survey saw, with parts, states and inputs numbered in the order of
	// meeting them. Slices with equal transcripts are one machine under different names.
	transcript []int
	// exits are the ways in which the planner moves on.
	exits []*entry

	// bound is the one that has to remain if something leaves the slice.
	bound   string
	endsAt  sim.Marks
	known   []partSurvey
	numbers map[*sim.Input]int
}

type partSurvey struct {
	states  []sim.StateID
	numbers map[sim.StateID]int
	// inbox has the messages and signals for the part, and tried how many of them each state has had.
	inbox []*sim.Input
	tried []int
}

func (c cutter) survey(s *slice, bound string) *survey {
	v := &survey{slice: s, bound: bound, endsAt: c.endsAt, known: make([]partSurvey, len(s.parts)), numbers: map[*sim.Input]int{}}
	states, messages := s.start()
	for at, state := range states {
		v.known[at].numbers = map[sim.StateID]int{}
		v.noteState(at, state)
	}
	if s.window != nil && s.window.entry != nil {
		v.noteState(s.place(s.window.planner), s.window.entry.state)
		messages = s.window.entry.sends
	}
	v.noteSent(messages)

	for before := -1; before < len(v.transcript); {
		before = len(v.transcript)
		for at := range s.parts {
			for n := 0; n < len(v.known[at].states); n++ {
				c.keepGoing()
				v.visit(at, n)
			}
		}
	}
	return v
}

// visit tries on a part's nth state all that it has not had yet.
func (v *survey) visit(at, n int) {
	part := v.parts[at]
	known := &v.known[at]
	state := known.states[n]
	if len(v.transcript) > maxSurveyed {
		refuse(v.bound, "the %s has too many states to compare them", part.Node)
	}
	if n == len(known.tried) {
		known.tried = append(known.tried, 0)
		v.note(at, n, int(atRest(part, state)))
		for _, step := range v.offered(part, state) {
			v.try(at, n, step)
		}
	}
	for ; known.tried[n] < len(known.inbox); known.tried[n]++ {
		if message := known.inbox[known.tried[n]]; takes(part, state, message) {
			v.try(at, n, message)
		}
	}
}

func (v *survey) try(at, n int, input *sim.Input) {
	outcome, exit := v.apply(v.parts[at], v.known[at].states[n], input)
	if exit != nil {
		v.exits = append(v.exits, exit)
	}
	v.note(at, n, int(outcome.Marks>>32), int(uint32(outcome.Marks)))
	v.noteInput(input)
	if outcome.Marks&v.endsAt != 0 {
		return
	}
	v.noteState(at, outcome.Next)
	v.noteSent(outcome.Sends)
	v.noteSent(outcome.Signals)
}

func (v *survey) note(numbers ...int) { v.transcript = append(v.transcript, numbers...) }

func (v *survey) noteState(at int, state sim.StateID) {
	known := &v.known[at]
	if _, met := known.numbers[state]; !met {
		known.numbers[state] = len(known.states)
		known.states = append(known.states, state)
	}
	v.note(known.numbers[state])
}

// noteInput says whether the input is new.
func (v *survey) noteInput(input *sim.Input) bool {
	_, met := v.numbers[input]
	if !met {
		admitInput(input)
		v.numbers[input] = len(v.numbers)
		v.note(int(input.Kind), input.Fault, bit(input.Droppable), bit(input.Together), bit(optional(input)))
	}
	v.note(v.numbers[input])
	return !met
}

func (v *survey) noteSent(inputs []*sim.Input) {
	v.note(len(inputs))
	for _, input := range inputs {
		to := v.place(input.To[0])
		if to < 0 {
			refuse(v.bound, "one of them can reach another")
		}
		v.note(to)
		if v.noteInput(input) {
			v.known[to].inbox = append(v.known[to].inbox, input)
		}
	}
}

func (v *survey) alike(other *survey) bool { return slices.Equal(v.transcript, other.transcript) }

// planner returns what the survey of a generation knows of its planner.
func (v *survey) planner() partSurvey { return v.known[v.place(v.window.planner)] }

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
