package fence

import (
	"cmp"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// The limits on running a gate until it has nothing left to do. A job may have one note to relay in
// each run, so it gets a run for each generation, and these spare ones.
const (
	spareRuns    = 8
	mostOwnSteps = 1000
)

func (s *System) mostRuns() int {
	if !s.Gate.HasBackground() {
		return 0
	}
	return s.Bounds.Attempts*s.Bounds.Generations + spareRuns
}

// runJob runs the background job and the timers, whatever their budgets, until nothing changes any more.
func (s *System) runJob(state GateState) GateState {
	for range s.mostRuns() {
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

// runTimer lets a supplied gate's next timer run out, unless a record would expire. It says whether a
// record shows that.
func (s *System) runTimer(state GateState) (next GateState, shows bool) {
	span := s.Gate.Load(state).Timer
	if span == 0 {
		return state, false
	}
	next = s.runWhole(state, Input{Kind: Wait, Span: span})
	for _, g := range s.scopeOf(Generation{1, 1}) {
		before, after := s.Gate.Read(state, g), s.Gate.Read(next, g)
		if before.Status != after.Status {
			return state, false
		}
		shows = shows || before != after
	}
	return next, shows
}

// payOut returns a record with the most compensations that the job and the passing of time bring it, or with
// enough of them. The job may wait for a timer or for an age, and may leave it to a choice whether a call fails.
func (s *System) payOut(state GateState, read func(GateState) Reading, enough func(Reading) bool) Reading {
	best := read(state)
	take := func(in Input) (moved bool) {
		onward := slices.DeleteFunc(s.ways(state, in), func(next GateState) bool { return next == state })
		if len(onward) > 0 {
			state = slices.MaxFunc(onward, func(a, b GateState) int { return cmp.Compare(read(a).Compensations, read(b).Compensations) })
		}
		if record := read(state); record.Compensations > best.Compensations {
			best = record
		}
		return len(onward) > 0
	}
	for waits := 0; ; waits++ {
		for run := 0; run < s.mostRuns() && !enough(best); run++ {
			if !take(Input{Kind: Background}) {
				break
			}
		}
		switch load := s.Gate.Load(state); {
		case enough(best) || waits > spareRuns || !load.Timed:
			return best
		case load.Timer > 0 && waits < spareRuns:
			take(Input{Kind: Wait, Span: load.Timer})
		default:
			take(Input{Kind: Wait, Span: LongWait})
			waits = spareRuns
		}
	}
}

// runWhole is the first of the ways, in which each choice is the first.
func (s *System) runWhole(state GateState, in Input) GateState { return s.ways(state, in)[0] }

// ways gives the gate an input and takes the own steps that follow, with each choice that a call asks for.
// No record expires meanwhile.
func (s *System) ways(state GateState, in Input) (ends []GateState) {
	left := mostOwnSteps
	var follow func(GateState, Input)
	follow = func(state GateState, in Input) {
		left--
		next, reply := s.Gate.Do(state, in)
		if reply.Skipped || reply.Error != "" {
			ends = union(ends, []GateState{state})
			return
		}
		load := s.Gate.Load(next)
		var steps []sim.OwnStep[Input]
		if !reply.Live || load.Unfinished > 0 {
			steps = slices.DeleteFunc(s.Gate.Steps(next), func(step sim.OwnStep[Input]) bool { return step.Fault != "" || step.Input.Kind == Expire })
		}
		if len(steps) == 0 || left <= 0 {
			ends = union(ends, []GateState{next})
			return
		}
		if !load.Choosing {
			steps = steps[:1]
		}
		for _, step := range steps {
			follow(next, step.Input)
		}
	}
	follow(state, in)
	return ends
}
