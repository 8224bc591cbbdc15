package scenarios

import "github.com/fencesim/fencesim/model/fence"

// This file has the scenarios that a supplied gate meets when none is named.

// A Narrowing lets a check tighten the bounds, where a gate has too many states without.
// The zero value forbids that.
type Narrowing struct {
	// States is how many states of the gate a search may meet before it is given up for a narrower one.
	// That is with any overlap, and NarrowStates with one above the least.
	States, NarrowStates int
	// Least is the bounds.overlap that is searched to the end, however many states that takes.
	Least int
	// AfterJumps is how many states a search may meet after a jump, before it is given up for one with
	// bounds.jumps-between-calls. It does not go with the others.
	AfterJumps int
}

// Narrower returns the scenario with fewer jumps, or with the next lower overlap: one above the least, and then the least.
func (s Scenario) Narrower() Scenario {
	if s.Narrowing.AfterJumps > 0 {
		s.Bounds.JumpsBetweenCalls = true
		s.Narrowing = Narrowing{}
		return s
	}
	if s.Bounds.Overlap == 0 {
		s.Bounds.Overlap = s.Narrowing.Least + 1
		s.Narrowing.States = s.Narrowing.NarrowStates
		return s
	}
	s.Bounds.Overlap = s.Narrowing.Least
	s.Narrowing = Narrowing{}
	return s
}

// ForGates returns what a supplied gate meets when no scenario is named, with the assignments applied.
// The small ones come first, so an easy fault shows at once, and a timeout still leaves verdicts.
// They are also where calls always overlap, however many pauses a gate has. The large ones are for
// faults that take a long history, and a gate with many pauses meets them with less overlap.
func ForGates(assignments []string) ([]Scenario, error) {
	yes := []fence.Answer{fence.Yes}
	smallNarrowing := Narrowing{States: 4000, NarrowStates: 4000, Least: 2}
	small := []Scenario{
		forGate("one-generation", fence.Bounds{Attempts: 1, Generations: 1, Retries: 1, Answers: yes},
			fence.Faults{Duplicates: 1, Restarts: fence.Restarts{Log: 1}}, smallNarrowing),
		forGate("every-answer", fence.Bounds{Attempts: 1, Generations: 1, Answers: fence.Default().Bounds.Answers},
			fence.Faults{Strays: 1}, smallNarrowing),
		forGate("two-generations", fence.Bounds{Attempts: 1, Generations: 2, Retries: 1, Answers: yes},
			fence.Faults{}, smallNarrowing),
	}
	return assignToGate(append(small, largeForGates()...), assignments)
}

// ForRandomHistories is ForGates without the small scenarios, whose histories the default one has too.
func ForRandomHistories(assignments []string) ([]Scenario, error) {
	return assignToGate(largeForGates(), assignments)
}

// largeForGates allows the default scenario the fewest states, because all its faults multiply each.
func largeForGates() []Scenario {
	pair := forGate("two-attempts", fence.Bounds{Attempts: 2, Generations: 1, Answers: []fence.Answer{fence.Yes, fence.No}},
		fence.Faults{}, Narrowing{States: 2000, NarrowStates: 6000, Least: 1})
	pair.Design.Advice = fence.NoAdvice
	return []Scenario{
		pair,
		forGate("three-generations", fence.Bounds{Attempts: 1, Generations: 3, Answers: []fence.Answer{fence.Yes}},
			fence.Faults{Duplicates: 2}, Narrowing{States: 1000, NarrowStates: 4000, Least: 1}),
		forGate("default", fence.Default().Bounds, fence.Default().Faults, Narrowing{States: 500, NarrowStates: 800, Least: 1}),
	}
}

func forGate(name string, bounds fence.Bounds, faults fence.Faults, narrowing Narrowing) Scenario {
	s := Default()
	s.Name = name
	s.Source = "the scenario " + name
	s.Bounds = bounds
	s.Faults = faults
	s.Faults.Background = 1
	s.Faults.Actions = 1
	s.Narrowing = narrowing
	s.Rung = true
	// Without the advice, no generation ever follows one that was sealed with no auth.
	s.Design.Advice = fence.AdviseLateYes
	return s
}

// assignToGate is assign, after which an overlap or a number of jumps that the user has set is never narrowed.
func assignToGate(all []Scenario, assignments []string) ([]Scenario, error) {
	// Even a 0 counts, so only a value that nobody can assign shows whether there was an assignment.
	const unassigned = -1
	probe := Default()
	probe.Bounds.Overlap = unassigned
	probe, _ = probe.With(assignments...) // An error comes again from assign.
	for i := range all {
		if probe.Bounds.Overlap != unassigned || probe.Bounds.Jumps > 0 && all[i].Narrowing.AfterJumps > 0 {
			all[i].Narrowing = Narrowing{}
		}
	}
	return assign(all, assignments)
}

// ForDatabases is ForGates for a gate whose every statement is a step. The work grows fast with the
// calls that run at once, so races are looked for in small scenarios, and long histories in ones whose
// calls take turns. The first is the least that shows the usual race, which is then found in seconds.
// Time may always pass during the calls of the first two, and during those of the others while that is cheap.
func ForDatabases(assignments []string) ([]Scenario, error) {
	yes := []fence.Answer{fence.Yes}
	timely := Narrowing{AfterJumps: 500}
	logRestart := fence.Restarts{Log: 1}
	threeCalls := forGate("three-calls", fence.Bounds{Attempts: 1, Generations: 1, Retries: 1, Answers: yes, Overlap: 3}, fence.Faults{}, timely)
	threeCalls.Design.Seal = fence.SealAfterOpen
	twoAttempts := forGate("two-attempts", fence.Bounds{Attempts: 2, Generations: 1, Answers: yes, Overlap: 1}, fence.Faults{}, timely)
	twoAttempts.Design.Advice = fence.NoAdvice
	inTurn := fence.Default().Bounds
	inTurn.Overlap = 1
	return assignToGate([]Scenario{
		forGate("every-answer", fence.Bounds{Attempts: 1, Generations: 1, Answers: fence.Default().Bounds.Answers, Overlap: 2}, fence.Faults{Strays: 1}, Narrowing{}),
		forGate("one-generation", fence.Bounds{Attempts: 1, Generations: 1, Retries: 1, Answers: yes, Overlap: 2}, fence.Faults{Duplicates: 1, Restarts: logRestart, Timeouts: 1}, Narrowing{}),
		threeCalls,
		forGate("two-generations", fence.Bounds{Attempts: 1, Generations: 2, Answers: yes, Overlap: 2}, fence.Faults{}, Narrowing{AfterJumps: 5000}),
		twoAttempts,
		forGate("default", inTurn, fence.Default().Faults, timely),
		forGate("three-generations", fence.Bounds{Attempts: 1, Generations: 3, Answers: yes, Overlap: 1}, fence.Faults{Duplicates: 2}, timely),
	}, assignments)
}
