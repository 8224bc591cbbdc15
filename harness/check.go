// Package harness runs scenarios: it picks the engine, applies the limits, and turns what the
// engines find into results.
package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
)

// maxChecked is the limit on attempts times generations for an exhaustive check.
const maxChecked = 256

// A Checker covers every history of a scenario. The zero value picks the engine and has no limits.
type Checker struct {
	// Engine is one of Engines.
	Engine string
	// Count asks for the number of histories at any size.
	Count bool
	// NoExplain leaves out the cause of each counterexample, which takes further searches.
	NoExplain bool
	MaxMemory int64
	Progress  func(string)
}

// CheckAll checks scenarios in turn. Once the context has ended, the rest are inconclusive.
func (c Checker) CheckAll(ctx context.Context, all []scenarios.Scenario) (reports.Report, error) {
	report := reports.Report{Format: reports.Format}
	for _, scenario := range all {
		result, err := c.Check(ctx, scenario)
		if err != nil {
			return report, err
		}
		report.Results = append(report.Results, result)
	}
	return report, nil
}

// Check gives the verdict on one scenario. A limit or an interrupt is no error: the result says so.
func (c Checker) Check(ctx context.Context, scenario scenarios.Scenario) (reports.Result, error) {
	if err := scenario.Within(maxChecked, "a check; simulate takes more"); err != nil {
		return reports.Result{}, err
	}
	// Nothing is held against a gate that took shortcuts: after an error, the check starts again without.
	for {
		system := scenario.System(fence.ToCover)
		result, err := c.check(ctx, scenario, system)
		system.Close()
		if err == nil || !system.Gate.SlowDown() {
			return result, err
		}
	}
}

func (c Checker) check(ctx context.Context, scenario scenarios.Scenario, system fence.System) (reports.Result, error) {
	table := system.Model().Table()
	result := newResult(scenario)
	if ctx.Err() != nil { // a gate that starts now could not be stopped
		judge(&result, table, 0, fence.OneHistory, cutShort(context.Cause(ctx)))
		return result, nil
	}
	options := sim.Options{MaxMemory: c.MaxMemory}
	if c.Progress != nil {
		options.Progress = func(text string) { c.Progress(scenario.Name + ": " + text) }
	}
	found, engine, stopped := c.search(ctx, table, options)

	result.Engine = engine
	if found.States.Sign() > 0 {
		result.States = found.States.String()
	}
	if stopped == nil {
		stopped = verifyGate(ctx, system.Gate, table, found)
	}
	gaps := system.Gate.Gaps()
	if stopped == nil && len(gaps)+len(fence.AccountFor(table, found.Marks, fence.OneHistory).Gaps) == 0 {
		result.Acceptance, stopped = c.acceptance(ctx, system, table, found)
	}
	if stopped != nil && !isLimit(ctx, stopped) {
		return result, fmt.Errorf("%s: %w", scenario.Source, stopped)
	}
	if counts := found.Counts; counts != nil && counts.Unbounded {
		result.Histories = "unbounded"
	} else if counts != nil {
		result.Histories = counts.Histories.String()
	}
	result.Witnesses = witnesses(table, found.Marks)

	if stopped == nil {
		judge(&result, table, found.Marks, fence.TheGate, gaps...)
	} else {
		judge(&result, table, found.Marks, fence.OneHistory, append(gaps, cutShort(stopped))...)
	}
	system.Close()
	if err := addCounterexamples(&result, scenario, table, found.Paths); err != nil {
		return result, err
	}
	requireLateYes(&result, table, found.Marks)
	if stopped != nil {
		return result, nil
	}
	if result.Verdict == reports.Holds {
		result.Assumes = system.Gate.Assumes()
	}
	if !scenario.Changed {
		result.Expect = expectation(scenario.Expect, result)
	}
	if err := addOrders(ctx, &result, scenario); err != nil || c.NoExplain {
		return result, err
	}
	err := c.explain(ctx, &result, scenario, table, found)
	return result, err
}

func cutShort(cause error) verdict.Gap {
	return verdict.Gap("the search was cut short: " + cause.Error())
}

func isLimit(ctx context.Context, err error) bool {
	_, gap := errors.AsType[verdict.Gap](err)
	return gap || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) ||
		errors.Is(err, sim.ErrMemory) || errors.Is(err, explicit.ErrTooManyStates)
}

func (c Checker) acceptance(ctx context.Context, system fence.System, table *sim.Table, found sim.Result) (*reports.Acceptance, error) {
	has := func(name string) bool { return found.Marks&table.Marks(name) != 0 }
	var acceptance reports.Acceptance
	below := has(fence.RatioBelowOne)
	if counts := found.Counts; counts != nil && !counts.Unbounded {
		acceptance.Numerator, acceptance.Denominator = counts.Numerator.String(), counts.Denominator.String()
		below = counts.Numerator.Cmp(counts.Denominator) < 0
	} else if !below && has(fence.LateLabel) && has(fence.SealedAuthCountUnchanged) {
		// Both happen, but never in one step. Only a search that remembers them can tell if in one history.
		system.RememberLate = true
		table = system.Model().Table()
		var err error
		if found, _, err = c.search(ctx, table, sim.Options{MaxMemory: c.MaxMemory, Until: table.Marks(fence.RatioBelowOne), NoPaths: true}); err != nil {
			return nil, err
		}
		below = has(fence.RatioBelowOne)
	}
	acceptance.Ratio = ratio(has(fence.LateLabel), below)
	return &acceptance, nil
}

// expectation is nil where the scenario expects what every scenario does: that nothing breaks.
func expectation(expect scenarios.Expect, result reports.Result) *reports.Expectation {
	if len(expect.Violated) == 0 {
		return nil
	}
	var expected []string
	for _, name := range scenarios.PropertyName("").Words() {
		if slices.Contains(expect.Violated, scenarios.PropertyName(name)) {
			expected = append(expected, name)
		}
	}
	return &reports.Expectation{Violated: expected, Met: slices.Equal(expected, result.Named(reports.Violated))}
}
