package harness

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
)

// This file gathers the evidence of every command for package verdict, which alone says "holds".

// heading is a result with only what the scenario says.
func (s Scenario) heading() reports.Result {
	return reports.Result{Scenario: s.Name, About: s.About, Setup: s.Setup}
}

// findings are what some histories of a table showed.
type findings struct {
	table  *sim.Table
	marks  sim.Marks
	extent Extent
	// restless is set if none of them came to rest, where the sim.AtRest properties are judged.
	restless verdict.Gap
	// gaps are those that the marks do not show, such as a timeout.
	gaps []verdict.Gap
}

// judge gives each property its verdict, and the result its own.
func (s Scenario) judge(result *reports.Result, f findings) {
	account := s.Account(f.table, f.marks, f.extent)
	var shared verdict.Evidence
	shared.Miss(slices.Concat(f.gaps, account.Gaps)...)
	whole := verdict.Evidence{Broken: f.marks&f.table.Breakable() != 0, Gaps: slices.Clone(shared.Gaps)}

	result.Properties = []reports.Property{}
	for i := range f.table.Breakable().All() {
		declared := f.table.Properties[i]
		property := reports.Property{Name: declared.Name, Claim: declared.Claim}
		if declared.Waived {
			property.Verdict = verdict.Waived
			result.Properties = append(result.Properties, property)
			continue
		}
		own := verdict.Evidence{Broken: f.marks.Has(i), Gaps: slices.Clone(shared.Gaps)}
		unjudged := declared.Kind == sim.AtRest && f.restless != "" && own.Verdict() == verdict.Holds
		if unjudged && f.extent != SomeHistories {
			own.Miss(f.restless)
			whole.Miss(f.restless)
		}
		property.Verdict = own.Verdict()
		// One history may end anywhere, so it is no gap if it ends before it rests.
		if unjudged && f.extent == SomeHistories || !own.Broken && len(f.gaps) == 0 && slices.Contains(account.Unchecked, declared.Name) {
			property.Verdict = verdict.NotChecked
		}
		result.Properties = append(result.Properties, property)
	}

	untested := f.extent != SomeHistories && len(account.Untested) > 0
	if untested && whole.Verdict() == verdict.Holds {
		whole.Miss(account.Untested...)
	}
	result.Verdict = whole.Verdict()
	result.Reason = whole.Reason()
	if untested {
		result.MarkUntested()
	}
	if !whole.Broken {
		result.Provided = account.Provided
	}
}

// restlessUnless is findings.restless for histories that were drawn or played.
func restlessUnless(rested bool) verdict.Gap {
	if rested {
		return ""
	}
	return "no history came to rest, so what should hold at rest was never judged"
}

// witnesses says which of the orders that a result shows were met.
func (s Scenario) witnesses(table *sim.Table, marks sim.Marks) (all []reports.Witness) {
	for i, property := range table.Properties {
		shown := s.Witnesses == nil || slices.Contains(s.Witnesses, property)
		if property.Kind == sim.Sometimes && shown {
			all = append(all, reports.Witness{Name: property.Name, Order: cmp.Or(property.Claim, property.Name), Reached: marks.Has(i)})
		}
	}
	return all
}

// miss adds a gap to a result that is already judged.
func miss(result *reports.Result, gap verdict.Gap) {
	evidence := verdict.Evidence{Broken: result.Verdict == verdict.Violated}
	if result.Reason != "" {
		evidence.Miss(verdict.Gap(result.Reason))
	}
	evidence.Miss(gap)
	result.Verdict = evidence.Verdict()
	result.Reason = evidence.Reason()
}

// missOnce is miss for a gap that the result may have already.
func missOnce(result *reports.Result, gap verdict.Gap) {
	if !strings.Contains(result.Reason, string(gap)) {
		miss(result, gap)
	}
}

// expectation is nil where the scenario expects what every scenario does: that nothing breaks.
func expectation(expected []string, result reports.Result) *reports.Expectation {
	if len(expected) == 0 {
		return nil
	}
	expect := &reports.Expectation{Met: true}
	for _, property := range result.Properties {
		shouldBreak := slices.Contains(expected, property.Name)
		if shouldBreak {
			expect.Violated = append(expect.Violated, property.Name)
		}
		expect.Met = expect.Met && shouldBreak == (property.Verdict == verdict.Violated)
	}
	for _, name := range expected {
		if !slices.Contains(expect.Violated, name) { // the model has no such property
			expect.Violated = append(expect.Violated, name)
			expect.Met = false
		}
	}
	return expect
}

// grade holds a check against what its scenario expects of the properties and of the named orders.
func grade(result *reports.Result) {
	outcomes := []verdict.Verdict{result.Verdict}
	if result.Expect != nil {
		outcomes[0] = verdict.Evidence{Broken: !result.Expect.Met}.Verdict()
	}
	for _, order := range result.Orders {
		if order.Verdict != verdict.NotChecked {
			outcomes = append(outcomes, order.Verdict)
		}
	}
	result.Graded = ""
	if result.Expect != nil || len(outcomes) > 1 {
		result.Graded = verdict.Worst(outcomes...)
	}
}

func cutShort(cause error) verdict.Gap {
	return verdict.Gap("the search was cut short: " + cause.Error())
}

// isLimit tells work that had to stop, which makes a result inconclusive, from work that went wrong.
func isLimit(ctx context.Context, err error) bool {
	_, gap := errors.AsType[verdict.Gap](err)
	return gap || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) ||
		errors.Is(err, sim.ErrMemory) || errors.Is(err, explicit.ErrTooManyStates)
}
