package fence

import "github.com/fencesim/fencesim/sim"

// clock returns the model's time, or nil if nothing in it has a limit. A supplied gate keeps its own
// timers, and the model only limits the jumps of its clock.
func (s *System) clock() *sim.Time[Input] {
	_, builtIn := s.Gate.(builtInGate)
	expires := builtIn && s.Design.TombstoneTTL.Duration() > 0
	if !expires && s.Bounds.MaxDelay == NoLimit {
		return nil
	}
	clock := &sim.Time[Input]{MaxDelay: s.Bounds.MaxDelay.Duration()}
	for attempt := 1; (expires || !builtIn) && attempt <= s.Bounds.Attempts; attempt++ {
		for number := 1; number <= s.Bounds.Generations; number++ {
			clock.Races = append(clock.Races, s.expiryRace(Generation{attempt, number}))
		}
	}
	return clock
}

// expiryRace has what can write a record again after its seal: an open or a seal that is still on its
// way, and the reply without which a planner that restarts sends its seal again.
func (s *System) expiryRace(g Generation) sim.Race[Input] {
	return sim.Race[Input]{
		Among: []sim.Address{s.address(Planner, g), s.address(Log, g)},
		Picks: func(in Input) bool {
			sealWaits := in.Kind == Resume && (s.Design.Compensation == CompensateBeforeSeal || s.Design.Compensation == CompensateAfterSeal)
			return in == waitTimer || in.Gen == g && (in.Kind == Expire || in.Kind == Open || in.Kind == Seal || in.Kind == Sealed || sealWaits)
		},
	}
}

// callTimer names the timer of the call at a place among those of a generation that are running.
func callTimer(g Generation, place int) Input { return Input{Kind: Resume, Gen: g, N: place} }

// withDeadlines has each running call end within bounds.max-delay of its arrival.
func (l *logPart) withDeadlines(steps []sim.OwnStep[Input]) []sim.OwnStep[Input] {
	for i, step := range steps {
		if in := step.Input; in.Kind == Append || in.Kind == Resume {
			steps[i].Within = l.deadline
			steps[i].Timer = callTimer(in.Gen, in.N)
		}
	}
	return steps
}

// passOnTimers follows a step of the call at a place, among so many that were running. The call keeps
// its deadline if it goes on. If it ends, those behind it move up with theirs.
func (l *logPart) passOnTimers(touch Touch, place, running int, out *effects) {
	if g := touch.Reply.Renews; g != (Generation{}) && l.Design.TombstoneTTL.Duration() > 0 {
		out.Reset(Input{Kind: Expire, Gen: g})
	}
	if l.deadline > 0 && touch.Reply.Rewinds {
		out.Reset(waitTimer)
	}
	if l.deadline == 0 || place == running {
		return
	}
	g := touch.Call.Gen
	if touch.Reply.Paused {
		out.Keep(callTimer(g, place), callTimer(g, place))
		return
	}
	for ; place+1 < running; place++ {
		out.Keep(callTimer(g, place), callTimer(g, place+1))
	}
}
