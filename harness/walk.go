package harness

import (
	"context"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// maxPath ends a random history in which calls keep failing and being sent again.
const maxPath = 2000

// A Walker plays single histories of scenarios that have the same properties.
type Walker struct {
	// together is what all of them have shown, and last the scenario of the latest.
	together findings
	last     Scenario
}

// Result judges the histories so far together, as a simulation does. There must have been one.
func (w *Walker) Result() reports.Result {
	result := w.last.heading()
	w.last.judge(&result, w.together)
	return result
}

// Walk plays one history and judges it. Draw returns a number below n, and decides every step.
// A violation is cut down to the steps that it needs, and confirmed on a fresh model.
func (w *Walker) Walk(ctx context.Context, scenario Scenario, draw func(n int) int) (_ reports.Result, err error) {
	defer sim.Recover(&err)
	system := scenario.Build(Simulating)
	defer system.Close()
	table := system.Table
	path, marks := randomPath(table, draw, table.Breakable())
	w.together = findings{table: table, marks: w.together.marks | marks, extent: ASample}
	w.last = scenario

	result := scenario.heading()
	result.Witnesses = scenario.witnesses(table, marks)
	for property := range (marks & table.Breakable()).All() {
		steps := make([]timed.Step, len(path))
		for i, step := range path {
			steps[i].Step = step
		}
		trace, err := shrink(scenario, table, steps, property)
		if err != nil {
			return result, err
		}
		replayed, err := confirm(ctx, Trace{Scenario: scenario, Steps: trace.Steps}, table.Properties[property].Name)
		if err != nil {
			return result, err
		}
		return replayed.result(scenario), nil
	}
	scenario.judge(&result, findings{table: table, marks: marks, restless: restlessUnless(len(path) < maxPath), gaps: system.Gaps()})
	return result, nil
}

// shrink cuts a path down to the steps that it needs to break the property at this place.
func shrink(scenario Scenario, table *sim.Table, path []timed.Step, property int) (Trace, error) {
	path, err := timed.Shrink(table, path, property)
	trace := Trace{Scenario: scenario}
	for _, step := range path {
		trace.Steps = append(trace.Steps, table.Name(step.Step))
		trace.TimesMS = append(trace.TimesMS, step.Time.Milliseconds())
	}
	return trace, err
}

// randomPath draws a history, up to its end or to the first of the marks in until. Each step keeps
// one weight throughout, so that some are late for long. Even odds would also spend every fault at
// the start, and fire every timer before a slow answer can come.
func randomPath(table *sim.Table, draw func(n int) int, until sim.Marks) (path []sim.Step, marks sim.Marks) {
	weights := map[sim.Step]int{}
	state := table.Start()
	for possible := state.Steps(); len(possible) > 0 && len(path) < maxPath && marks&until == 0; possible = state.AppendSteps(possible) {
		total := 0
		for _, step := range possible {
			if weights[step] == 0 && table.Spends(step) != sim.NoFault {
				weights[step] = 1 << (2 * draw(3))
			} else if weights[step] == 0 {
				weights[step] = 64 >> (2 * draw(3))
			}
			total += weights[step]
		}
		left := draw(total)
		for _, step := range possible {
			left -= weights[step]
			if left < 0 {
				path = append(path, step)
				marks |= state.Do(step, nil)
				break
			}
		}
	}
	return path, marks
}
