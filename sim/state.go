package sim

import (
	"fmt"
	"iter"
	"slices"
)

// A State is the whole system. Its methods are the plain meaning of a model, which the engines must match.
type State struct {
	Parts   []StateID
	Network []*Input
	// Left is what remains of each budget in Table.Faults.
	Left []int
	// Undecided are the parts that have yet to pick one of their starts. While there are any, the only
	// steps are the picks of the first, and a search does not count this as a state.
	Undecided []*Part
	Halted    bool
	table     *Table
	moment    *moment // nil unless the table is Timed
}

// Start returns the state in which every history begins.
func (t *Table) Start() *State {
	s := &State{Parts: make([]StateID, len(t.Parts)), Undecided: t.undecided, table: t}
	for _, message := range t.start {
		s.Network = t.Send(s.Network, message)
	}
	for _, fault := range t.Faults {
		s.Left = append(s.Left, fault.Limit)
	}
	if t.Timed() {
		s.moment = s.moment.then(Step{}, t.opening)
	}
	return s
}

// Clone returns a copy that steps on its own.
func (s *State) Clone() *State {
	clone := *s
	clone.Parts = slices.Clone(s.Parts)
	clone.Network = slices.Clone(s.Network)
	clone.Left = slices.Clone(s.Left)
	return &clone
}

// Key is the same for two states of one table if, and only if, they are equal.
func (s *State) Key() string {
	network := make([]int, len(s.Network))
	for i, message := range s.Network {
		network[i] = message.ID
	}
	return fmt.Sprint(s.Parts, network, s.Left, len(s.Undecided), s.Halted) + s.Ages()
}

// Picks returns the steps by which the undecided parts come to have these states, which are listed as in Parts.
func (s *State) Picks(states []StateID) (steps []Step) {
	for _, part := range s.Undecided {
		steps = append(steps, Step{Begin, part.begins[states[part.Index]]})
	}
	return steps
}

// Steps lists the possible steps.
func (s *State) Steps() []Step { return s.AppendSteps(nil) }

// AppendSteps is Steps into a slice that is reused.
func (s *State) AppendSteps(buffer []Step) []Step {
	steps := s.appendTimeless(buffer)
	if s.moment == nil {
		return steps
	}
	return slices.DeleteFunc(steps, func(step Step) bool { return !s.moment.allows(step) })
}

// appendTimeless also lists the steps that cannot have waited long enough.
func (s *State) appendTimeless(buffer []Step) []Step {
	steps := buffer[:0]
	switch {
	case s.table.err != nil:
		Abort(s.table.err)
	case s.Halted:
		return steps
	case len(s.Undecided) > 0:
		for _, input := range s.Undecided[0].begins {
			steps = append(steps, Step{Begin, input})
		}
		return steps
	}
	for message := range Heads(s.Network) {
		steps = s.table.MessageSteps(steps, message)
	}
	for i, part := range s.table.Parts {
		for _, input := range part.Steps(s.Parts[i]) {
			step := Step{input.Kind, input}
			if len(input.To) == 1 || !slices.Contains(steps, step) {
				steps = append(steps, step)
			}
		}
	}
	for _, input := range s.table.Restarts {
		steps = append(steps, Step{Restart, input})
	}
	return slices.DeleteFunc(steps, func(step Step) bool {
		fault := s.table.Spends(step)
		return fault != NoFault && s.Left[fault] == 0 || !s.allows(step)
	})
}

// allows says that no part stands in the way of a step that is on offer.
func (s *State) allows(step Step) bool {
	refuses := func(p *Part) bool {
		onlyListens := p.referee != nil && !step.Input.Unanimous
		return !onlyListens && !p.Allows(s.Parts[p.Index], step)
	}
	return step.Input.Together || !slices.ContainsFunc(step.Input.To, refuses)
}

// Quiet says that nothing but a fault can happen, so a history may end here.
func (s *State) Quiet() bool {
	if s.Halted || len(s.Undecided) > 0 {
		return false
	}
	for message := range Heads(s.Network) {
		if s.allows(Step{Deliver, message}) {
			return false
		}
	}
	// A message that could be lost needs no look: the outage that would lose it has yet to end.
	for i, part := range s.table.Parts {
		for _, input := range part.Steps(s.Parts[i]) {
			if input.Fault == NoFault && s.allows(Step{input.Kind, input}) {
				return false
			}
		}
	}
	return true
}

// Do takes a possible step and returns its marks, with those that Judge gives the state after it.
// It shows each outcome behind them to visit, which may be nil.
func (s *State) Do(step Step, visit func(*Outcome)) (marks Marks) {
	if step.Kind == Begin {
		s.Parts[s.Undecided[0].Index] = step.Input.Value.(StateID)
		s.Undecided = s.Undecided[1:]
		s.pass(step, nil)
		return s.Judge(visit)
	}
	if fault := s.table.Spends(step); fault != NoFault {
		s.Left[fault]--
	}
	s.Network = s.table.Take(s.Network, step)
	var shifts []Shift
	for _, part := range step.Input.To {
		state := s.Parts[part.Index]
		if marks&Halt != 0 || !part.Allows(state, step) {
			continue
		}
		if s.moment != nil {
			shifts = append(shifts, part.Shift(state, step))
		}
		if step.Handled() || step.Input.Watched {
			marks |= s.apply(part, part.Take(state, step), visit)
		}
	}
	s.pass(step, shifts)
	s.Halted = marks&Halt != 0
	return marks | s.Judge(visit)
}

// pass lets time go by after a step.
func (s *State) pass(step Step, shifts []Shift) {
	if s.moment != nil {
		s.moment = s.moment.then(step, shifts)
	}
}

// Try takes a step if it is possible, and returns its marks.
func (s *State) Try(step Step) (marks Marks, possible bool) {
	if !slices.Contains(s.Steps(), step) {
		return 0, false
	}
	return s.Do(step, nil), true
}

// RunOn yields the first possible step that spends no budget and that pick accepts, with its marks,
// after taking it. It goes on until there is none. A nil pick accepts all, and so runs to rest, which
// in some models is for ever.
func (s *State) RunOn(pick func(Step) bool) iter.Seq2[Step, Marks] {
	fits := func(step Step) bool { return s.table.Spends(step) == NoFault && (pick == nil || pick(step)) }
	return func(yield func(Step, Marks) bool) {
		var steps []Step
		for {
			steps = s.AppendSteps(steps)
			next := slices.IndexFunc(steps, fits)
			if next < 0 || !yield(steps[next], s.Do(steps[next], nil)) {
				return
			}
		}
	}
}

// apply gives a part its outcome, and lets the observers hear of it.
func (s *State) apply(part *Part, outcome *Outcome, visit func(*Outcome)) Marks {
	s.Parts[part.Index] = outcome.Next
	marks := show(outcome, visit)
	for _, message := range outcome.Sends {
		s.Network = s.table.Send(s.Network, message)
	}
	for _, signal := range outcome.Signals {
		observer := signal.To[0]
		marks |= s.apply(observer, observer.Apply(s.Parts[observer.Index], signal), visit)
	}
	return marks
}

// Judge returns the marks of the state itself: those of the invariants and, if it is quiet, those of
// the AtRest functions. Do includes them, so only a history's first state needs this call.
func (s *State) Judge(visit func(*Outcome)) (marks Marks) {
	if s.Halted || len(s.Undecided) > 0 {
		return 0
	}
	for _, check := range s.table.Always {
		marks |= show(check.Judge(s.Parts), visit)
	}
	if !s.Quiet() {
		return marks
	}
	for i, part := range s.table.Parts {
		marks |= show(part.AtRest(s.Parts[i]), visit)
	}
	for _, check := range s.table.AtRest {
		marks |= show(check.Judge(s.Parts), visit)
	}
	return marks
}

func show(outcome *Outcome, visit func(*Outcome)) Marks {
	if visit != nil {
		visit(outcome)
	}
	return outcome.Marks
}
