package harness

import (
	"errors"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// maxPath ends a random history in which calls keep failing and being sent again.
const maxPath = 2000

// Walk plays one history and judges it. Draw returns a number below n, and decides every step.
// A violation is cut down to the steps that it needs, and confirmed on a fresh gate.
func Walk(scenario scenarios.Scenario, draw func(n int) int) (_ reports.Result, err error) {
	defer sim.Recover(&err)
	system := scenario.System(fence.ToPlay)
	defer system.Close()
	table := system.Model().Table()
	path, marks := randomPath(table, draw, table.Breakable())

	result := newResult(scenario)
	result.Witnesses = witnesses(table, marks)
	judge(&result, table, marks, fence.OneHistory, system.Gate.Gaps()...)
	for property := range (marks & table.Breakable()).All() {
		steps := make([]timed.Step, len(path))
		for i, step := range path {
			steps[i].Step = step
		}
		if steps, err = timed.Shrink(table, steps, property); err != nil {
			return result, err
		}
		trace := scenarios.NewTrace(scenario, nil)
		for _, step := range steps {
			trace.Steps = append(trace.Steps, table.Name(step.Step))
		}
		result, err = Replay(trace)
		if _, misfit := errors.AsType[*sim.ImpossibleStep](err); misfit || err == nil && result.Verdict != reports.Violated {
			err = notConfirmed(trace)
		}
		return result, err
	}
	return result, nil
}

// randomPath draws a history, up to its end or to the first of the marks in until. Each step keeps
// one weight throughout, so that some are late for long. Even odds would also spend every fault at
// the start, and seal before the lane can answer.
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
			if left -= weights[step]; left < 0 {
				path, marks = append(path, step), marks|state.Do(step, nil)
				break
			}
		}
	}
	return path, marks
}
