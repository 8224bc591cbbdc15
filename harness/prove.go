package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// An Argument decides a scenario whose model is too large to search, or infinite.
type Argument struct {
	// Prove is set if the model is infinite. It calls check for what finite instances break.
	Prove func(ctx context.Context, options sim.Options, check func(Scenario) (broken []string, err error)) (Proof, error)
	// Shortcut, if set, may give what a search of the scenario's table would find, but for the counts.
	Shortcut func(context.Context, *sim.Table, sim.Options, Search) (found sim.Result, ok bool, err error)
	// Unproved is set in the instance of a Proof, and in what With makes of that. It names the
	// properties that may break in the infinite model, which include those that the instance breaks.
	Unproved func(ctx context.Context, options sim.Options, broken []string) ([]string, error)
}

// A Proof says which properties hold in an infinite model. Every counterexample and every witness
// comes from a check of the finite Instance.
type Proof struct {
	// Setup is what the proof covers, with the bounds that it Kept.
	Setup reports.Setup
	Kept  []reports.KeptBound
	// Holds names the properties that it proves, and Why is the gap that any other is left with.
	Holds []string
	Why   verdict.Gap
	// Gaps keep every property from holding. Provided has conditions of a pass, which the instance may not show.
	Gaps     []verdict.Gap
	Provided []string

	Instance Scenario
	// Whole says that so many bounds were kept that the instance is all there is to cover. Inside says
	// that it is no wider than those bounds, so that it cannot break what holds.
	Whole, Inside bool
	// Roomy is a finite scenario with the named orders, and with room for each.
	Roomy Scenario
}

// prove gives the verdict on an infinite model: that of its instance, less what is not proved.
func (c Checker) prove(ctx context.Context, scenario Scenario) (reports.Result, error) {
	if c.Count {
		return reports.Result{}, scenario.fault(errors.New("--count needs a number for every bound and budget"))
	}
	c.uncounted = true
	checked := map[string]reports.Result{}
	var failed error // It names the scenario already.
	check := func(instance Scenario) (reports.Result, error) {
		result, known := checked[string(instance.Saved)]
		if !known {
			result, failed = c.Check(ctx, instance)
			checked[string(instance.Saved)] = result
		}
		return result, failed
	}

	options := sim.Options{MaxMemory: c.MaxMemory, Progress: c.progress(scenario.Name)}
	proof, err := scenario.Argument.Prove(ctx, options, func(instance Scenario) ([]string, error) {
		result, err := check(instance)
		return result.Named(verdict.Violated), err
	})
	switch {
	case failed != nil:
		return reports.Result{}, failed
	case isLimit(ctx, err):
		proof.Why = cutShort(err)
	case err != nil:
		return reports.Result{}, scenario.fault(err)
	}
	result, err := check(proof.Instance)
	if err != nil {
		return result, err
	}
	if err := proof.extend(&result); err != nil {
		return result, scenario.fault(err)
	}
	if !result.Complete {
		return result, nil
	}
	err = addOrders(ctx, &result, proof.Roomy)
	grade(&result)
	return result, scenario.fault(err)
}

// extend makes the result of the instance speak for all that the proof covers.
func (p Proof) extend(result *reports.Result) error {
	result.Setup = p.Setup
	result.Kept = p.Kept
	if !p.Whole {
		if err := p.judge(result); err != nil {
			return err
		}
	}
	conditions := slices.Clone(p.Provided)
	for _, kept := range p.Kept {
		conditions = append(conditions, kept.Bound)
	}
	for _, condition := range conditions {
		if result.Verdict != verdict.Violated && !slices.Contains(result.Provided, condition) {
			result.Provided = append(result.Provided, condition)
		}
	}
	return nil
}

// judge takes back each pass of the instance that the proof does not bear out.
func (p Proof) judge(result *reports.Result) error {
	for i := range result.Properties {
		property := &result.Properties[i]
		proved := slices.Contains(p.Holds, property.Name)
		if proved && p.Inside && property.Verdict == verdict.Violated {
			return fmt.Errorf("a fault in fencesim: it proved %s, which a finite history breaks", property.Name)
		}
		evidence := verdict.Evidence{Gaps: slices.Clone(p.Gaps)}
		if !proved {
			evidence.Miss(p.Why)
		}
		// A subject that the instance never showed may still show in a larger one, and break there.
		passed := property.Verdict == verdict.Holds || property.Verdict == verdict.NotChecked
		if !passed || evidence.Verdict() == verdict.Holds {
			continue
		}
		property.Verdict = evidence.Verdict()
		result.Complete = false
		for _, gap := range evidence.Gaps {
			missOnce(result, gap)
		}
	}

	result.Engine = reports.EngineProof
	result.States = ""
	result.Histories = ""
	if !result.Complete { // What a scenario expects is a claim about every property.
		result.Expect = nil
		result.Graded = ""
		result.Assumes = nil
	}
	// The instance's terms are not the model's, and only a pass shows that its ratio of 1 lasts.
	if acceptance := result.Acceptance; acceptance != nil {
		result.Acceptance = &reports.Acceptance{Ratio: acceptance.Ratio}
		if result.Verdict != verdict.Holds && acceptance.Ratio != reports.RatioBelowOne {
			result.Acceptance = nil
		}
	}
	return nil
}

// searchOrArgue is search for a scenario's own table, which its Shortcut may spare.
func (c Checker) searchOrArgue(ctx context.Context, argument Argument, table *sim.Table, options sim.Options) (sim.Result, reports.Engine, error) {
	if shortcut := argument.Shortcut; shortcut != nil && !c.Count && (c.Engine == "" || c.Engine == "auto") {
		small := c
		small.uncounted = true
		options.MaxMemory = c.MaxMemory
		found, ok, err := shortcut(ctx, table, options, small.searcher(ctx))
		if ok || err != nil {
			return found, reports.EngineProof, err
		}
	}
	return c.search(ctx, table, options)
}

// searcher lends the check's engine and limits to a protocol.
func (c Checker) searcher(ctx context.Context) Search {
	return func(table *sim.Table, options sim.Options) (sim.Result, error) {
		found, _, err := c.search(ctx, table, options)
		return found, err
	}
}

// unproved adds to the marks of a completed search of an instance the properties that a larger one may break.
func (c Checker) unproved(ctx context.Context, instance Scenario, table *sim.Table, marks sim.Marks) (sim.Marks, error) {
	if instance.Argument.Unproved == nil {
		return marks, nil
	}
	var broken []string
	for place := range (marks & table.Breakable()).All() {
		broken = append(broken, table.Properties[place].Name)
	}
	open, err := instance.Argument.Unproved(ctx, sim.Options{MaxMemory: c.MaxMemory}, broken)
	return marks | table.Marks(open...), err
}
