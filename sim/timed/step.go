package timed

import "github.com/fencesim/fencesim/sim"

func (s *Simulator) cell(copy, part int) *cell { return &s.cells[copy*len(s.starts)+part] }

func (s *Simulator) happen(q *queue, e *event) {
	a := e.action
	copy := int(e.copy)
	kind := e.kind
	if kind != cancelled && a.spell.down && (e.deadline == 0 || e.due < e.deadline) {
		e.due = by(e.deadline, a.spell.turn)
		q.push(e)
		return
	}
	s.now = e.due
	s.cancel(e)
	switch {
	case kind == cancelled:
	case a.held:
		s.release(e)
	case kind == arrival:
		s.deliver(a, copy, e.deadline)
	default:
		s.cell(copy, a.part).take(func(other *event) bool { return other == e })
		s.expire(a, copy)
	}
	q.recycle(e)
}

func (s *Simulator) deliver(message *action, copy int, deadline Time) {
	kind := s.fate(message)
	if kind == sim.Duplicate {
		s.dispatch(message, copy, s.now+s.dice.delay(&s.redelivery), deadline)
	}
	s.step(kind, message.input, copy)
	if kind != sim.Drop {
		s.apply(copy, message.part, message.input)
	}
}

// dispatch lets a message arrive at a time, or at its deadline if that is sooner.
func (s *Simulator) dispatch(message *action, copy int, at, deadline Time) *event {
	e := s.schedule(arrival, message, copy, max(0, by(deadline, at)-s.now))
	e.deadline = deadline
	return e
}

// fate draws what becomes of a message that its receiver would take.
func (s *Simulator) fate(message *action) sim.StepKind {
	switch {
	case message.input.Droppable && s.strikes(s.table.Drops, s.plan.Drops):
		return sim.Drop
	case s.strikes(s.table.Duplicates, s.plan.Duplicates):
		return sim.Duplicate
	}
	return sim.Deliver
}

func (s *Simulator) strikes(fault int, chance float64) bool {
	return fault != sim.NoFault && s.left[fault] > 0 && s.dice.strikes(fault, chance)
}

// step counts a step and spends its budget.
func (s *Simulator) step(kind sim.StepKind, input *sim.Input, copy int) {
	step := sim.Step{Kind: kind, Input: input}
	if fault := s.table.Spends(step); fault != sim.NoFault {
		s.left[fault]--
		s.history.Spent[fault]++
	}
	s.history.Steps++
	s.lastCopy = copy
	if s.listen != nil {
		s.listen(Step{step, s.now, copy})
	}
}

func (s *Simulator) apply(copy, part int, input *sim.Input) {
	c := s.cell(copy, part)
	m := s.move(c.at, input)
	c.at = m.to
	if m.shift != nil {
		s.shiftAges(copy, part, *m.shift)
	}
	if c.timers != nil || len(m.to.offers) > 0 {
		s.setTimers(c, copy)
	}
	s.mark(m.marks, copy)
	for _, watcher := range m.watchers {
		watcher(copy, s.now)
	}
	for _, message := range m.sends {
		s.send(message, copy)
	}
	for _, signal := range m.signals {
		s.apply(copy, signal.To[0].Index, signal)
	}
}

func (s *Simulator) mark(marks sim.Marks, copy int) {
	s.history.ByCopy[copy] |= marks
	if fresh := marks &^ s.history.Marks; fresh != 0 {
		for property := range fresh.All() {
			s.history.Breaks[property] = Break{s.history.Steps, copy}
		}
		s.history.Marks |= fresh
	}
}

// afterStep judges the state that a step of one copy, or of Every one, has led to.
func (s *Simulator) afterStep(copy int) {
	switch {
	case !s.holding && len(s.table.Always) == 0:
	case copy != Every:
		s.review(copy)
	default:
		for copy := range s.plan.Copies {
			s.review(copy)
		}
	}
	if s.busy+s.outages == 0 {
		s.rest()
	}
}

// rest judges a state in which no event is due but those of faults.
func (s *Simulator) rest() {
	if s.history.Marks&sim.Halt != 0 || s.table.Persistent && s.redeliverable() {
		return
	}
	s.history.Rested = true
	for copy := range s.plan.Copies {
		for part := range s.starts {
			at := s.cell(copy, part).at
			if at.atRest == nil {
				at.atRest = at.part.AtRest(at.state)
			}
			s.mark(at.atRest.Marks, copy)
		}
		for _, check := range s.table.AtRest {
			s.mark(check.Judge(s.partStates(copy)).Marks, copy)
		}
	}
}
