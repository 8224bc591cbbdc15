package fence

import (
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// The limits on running a gate until it has nothing left to do. A job may have one note to relay in
// each run, so it gets a run for each generation, and these spare ones.
const (
	spareRuns    = 8
	mostOwnSteps = 1000
)

// A ledger judges every-seal-compensated. Gates rightly differ in which generations they compensate,
// such as only those with no auth, so it asks the gate itself: it rehearses a generation with no
// fault and no overlap, and the compensations that this ends with are due.
type ledger struct {
	*System
	rehearsed map[rehearsal]GateState
}

// A rehearsal is a generation's open, label and seal, one after another. The first two are optional.
type rehearsal struct {
	gen    Generation
	opened bool
	label  Answer
}

// newLedger returns nil if the gate does not make the promise.
func (s *System) newLedger() *ledger {
	if !slices.Contains(s.Gate.Properties(), sealsCompensated) {
		return nil
	}
	return &ledger{s, map[rehearsal]GateState{}}
}

// judge holds a generation that is sealed at rest to its due, once the background job has run out.
func (l *ledger) judge(g Generation, seal sealMemory, state GateState, findings *sim.Findings) {
	record := seal.ghost.judged(l.Gate.Read(state, g))
	if record.Status != StatusSealed {
		return
	}
	due := l.due(g, !seal.neverOpened, record)
	has := func(state GateState) int { return seal.ghost.judged(l.Gate.Read(state, g)).Compensations }
	paid := func(state GateState) bool { return has(state) >= due }
	if last := l.runJob(state, paid); !paid(last) {
		name := l.Bounds.GenerationName(g)
		findings.Break(EverySealCompensated,
			fmt.Sprintf("%s.compensations ends at %d, as it does when nothing fails", name, due),
			fmt.Sprintf("%s.compensations is %d, and nothing that is left to run raises it", name, has(last)))
	}
}

// due is the least that a rehearsal gets which ends in a record like this one.
func (l *ledger) due(g Generation, opened bool, record Reading) int {
	plain := rehearsal{gen: g, opened: opened}
	if record.Auths > 0 {
		plain = rehearsal{g, true, Yes}
	}
	usual := l.rehearse(plain)
	if usual.Status != StatusSealed || usual.Compensations == 0 && usual.Outcome == record.Outcome {
		return 0
	}
	var dues []int
	for _, r := range l.alike(plain) {
		if end := l.rehearse(r); end.Status == StatusSealed && end.Auths == record.Auths && end.Outcome == record.Outcome {
			dues = append(dues, end.Compensations)
		}
	}
	if dues == nil {
		return usual.Compensations
	}
	return slices.Min(dues)
}

// alike adds to a rehearsal with no label those whose label should not authorize.
func (l *ledger) alike(plain rehearsal) []rehearsal {
	all := []rehearsal{plain}
	for _, answer := range l.Bounds.Answers {
		if plain.opened && plain.label == "" && answer != Yes && answer != Rogue {
			all = append(all, rehearsal{plain.gen, true, answer})
		}
	}
	return all
}

// openingMatters says that a generation which is sealed before its open has another due. Only then
// does the checker remember which it was, since that adds states.
func (l *ledger) openingMatters(g Generation) bool {
	return l.rehearse(rehearsal{gen: g}).Compensations != l.rehearse(rehearsal{gen: g, opened: true}).Compensations
}

func (l *ledger) rehearse(r rehearsal) Reading { return l.Gate.Read(l.after(r), r.gen) }

// after returns the gate's state at the end of a rehearsal.
func (l *ledger) after(r rehearsal) GateState {
	if state, known := l.rehearsed[r]; known {
		return state
	}
	scope := l.scopeOf(r.gen)
	state := l.Gate.Empty(scope)
	if previous := (Generation{r.gen.Attempt, r.gen.Number - 1}); slices.Contains(scope, previous) {
		state = l.after(rehearsal{previous, true, Yes})
	}
	if r.opened {
		state = l.runWhole(state, Input{Kind: Open, Gen: r.gen})
	}
	if r.label != "" {
		state = l.runWhole(state, Input{Kind: Label, Gen: r.gen, Answer: r.label})
	}
	state = l.runWhole(state, Input{Kind: Seal, Gen: r.gen})
	l.rehearsed[r] = l.runJob(state, func(GateState) bool { return false })
	return l.rehearsed[r]
}

// runJob runs the background job and the timers, whatever their budgets, until it is enough or
// nothing changes any more.
func (s *System) runJob(state GateState, enough func(GateState) bool) GateState {
	for range s.Bounds.Attempts*s.Bounds.Generations + spareRuns {
		if !s.Gate.HasBackground() || enough(state) {
			break
		}
		next := s.runWhole(state, Input{Kind: Background})
		if next == state {
			var shows bool
			next, shows = s.runTimer(state)
			if !shows {
				return next
			}
		}
		state = next
	}
	return state
}

// runWhole gives the gate an input, and takes the own steps that follow. No record expires meanwhile,
// and a call that asks for a choice gets the first.
func (s *System) runWhole(state GateState, in Input) GateState {
	follows := func(step sim.OwnStep[Input]) bool {
		needless := step.Input.Kind == Wait && s.Gate.Load(state).Unfinished == 0
		return step.Fault == "" && step.Input.Kind != Expire && !needless
	}
	for range mostOwnSteps {
		next, reply := s.Gate.Do(state, in)
		if reply.Skipped || reply.Error != "" {
			break
		}
		state = next
		steps := s.Gate.Steps(state)
		first := slices.IndexFunc(steps, follows)
		if first < 0 {
			break
		}
		in = steps[first].Input
	}
	return state
}
