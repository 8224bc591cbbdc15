package harness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
)

// A gateGap is why a supplied gate was not met in every history. Like a limit, it is no error.
type gateGap string

func (g gateGap) Error() string { return string(g) }

const (
	restartDeclined gateGap = "the gate declines a restart, which the scenario asks for; give it one, or set faults.restarts.log=0"
	stepsSkipped    gateGap = "the gate hung or kept crashing, so no further calls were tried"
)

// checkGate is Check for a supplied gate.
func (c Checker) checkGate(ctx context.Context, scenario scenarios.Scenario) (result reports.Result, err error) {
	// Nothing is held against a gate that was hurried: after an error, the check starts again without.
	for {
		system := scenario.SearchSystem()
		gate := system.Gate.(*live.Gate)
		if ctx.Err() != nil { // a gate that starts now could not be stopped
			result = newResult(scenario)
			result.Reason = cutShort(context.Cause(ctx))
			judge(&result, system.Model().Table(), 0, reports.Inconclusive)
			return result, nil
		}
		gate.NeedsDump = true
		gate.Hurry()
		if result, err = c.check(ctx, scenario, system); result.Verdict == reports.Holds {
			result.Assumes = gate.Assumptions()
		}
		if gate.Close(); err == nil || !gate.SlowDown() {
			return result, err
		}
	}
}

// verifyGate puts what a completed search took from a supplied gate's dumps to the test.
func verifyGate(ctx context.Context, system fence.System, table *sim.Table, found sim.Result) (err error) {
	gate, supplied := system.Gate.(*live.Gate)
	if !supplied {
		return nil
	}
	defer sim.Recover(&err)
	var paths [][]sim.Step
	for property := range (found.Marks & table.Breakable()).All() {
		paths = append(paths, found.Paths[property])
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range gate.Histories() {
		path, _ := randomPath(table, random.IntN, 0)
		paths = append(paths, path)
	}
	histories := make([][]fence.Turn, len(paths))
	for i, path := range paths {
		state := table.Start()
		for _, step := range path {
			state.Do(step, func(outcome *sim.Outcome) { histories[i] = append(histories[i], fence.Turns(outcome.Facts)...) })
		}
	}
	if err := gate.Verify(ctx, histories); err != nil {
		return err
	}
	return gapIn(table, found.Marks)
}

func notConfirmed(trace *scenarios.Trace) error {
	return fmt.Errorf("the gate answers the same calls differently: these steps broke a property, but not on a fresh gate:\n%s", strings.Join(trace.Steps, "; "))
}

func gapIn(table *sim.Table, marks sim.Marks) error {
	switch {
	case marks&table.Marks(fence.RestartDeclined) != 0:
		return restartDeclined
	case marks&table.Marks(fence.StepSkipped) != 0:
		return stepsSkipped
	}
	return nil
}

// judgeGate takes back the verdicts that a supplied gate gave no ground for.
func judgeGate(result *reports.Result, table *sim.Table, marks sim.Marks) {
	gap := gapIn(table, marks)
	if gap != nil && result.Reason == "" {
		result.Reason = gap.Error()
	}
	if gap != nil && result.Verdict == reports.Holds {
		result.Verdict = reports.Inconclusive
	}
	shownBy := map[string]string{fence.AtMostOneCompensation: fence.CompensationsShown, fence.SealedOutcomeUnchanged: fence.OutcomeShown}
	for i, property := range result.Properties {
		switch witness := shownBy[property.Name]; {
		case property.Verdict != reports.Holds:
		case witness != "" && marks&table.Marks(witness) == 0:
			result.Properties[i].Verdict = reports.NotChecked
		case gap != nil:
			result.Properties[i].Verdict = reports.Inconclusive
		}
	}
}

// did words what a supplied gate did in the step that noted these facts.
func did(facts []any) string {
	turns := fence.Turns(facts)
	if len(turns) == 0 {
		return ""
	}
	reply := turns[0].Reply
	return strings.Join(slices.DeleteFunc([]string{reply.Did, reply.Error}, func(s string) bool { return s == "" }), "; ")
}
