package harness

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
)

// An explainer finds out why the properties of one completed check broke, and what would keep them.
type explainer struct {
	Checker
	scenario scenarios.Scenario
	broken   sim.Marks
	// counterexamples are replayed first, as most changes fail on one of them.
	counterexamples [][]string
	explanations    map[int]*reports.Explanation // by the property's place
}

// explain adds the cause to each counterexample. A limit leaves the verdict alone, and is noted.
func (c Checker) explain(ctx context.Context, result *reports.Result, scenario scenarios.Scenario, table *sim.Table, found sim.Result) error {
	c.Engine = "auto" // the engine that was asked for may not cope with the default scenario
	e := explainer{Checker: c, scenario: scenario, broken: found.Marks & table.Breakable(), explanations: map[int]*reports.Explanation{}}
	if e.broken == 0 || found.Cheapest == nil {
		return nil
	}
	for _, listing := range result.Listings {
		e.counterexamples = append(e.counterexamples, stepNames(listing))
		for i, breach := range listing.Breaches {
			for place := range table.Marks(breach.Property).All() {
				e.explanations[place] = fewestFaults(table, found.Cheapest[place])
				listing.Breaches[i].Explanation = e.explanations[place]
			}
		}
	}
	err := addRaces(table, result.Listings)
	if err == nil && scenario.Gate == nil { // the choices describe the built-in gate
		err = e.tryChanges(ctx)
	}
	if err != nil && !isLimit(ctx, err) {
		return fmt.Errorf("%s: %w", scenario.Source, err)
	}
	for _, explanation := range e.explanations {
		slices.SortStableFunc(explanation.Fixes, reports.Fix.Compare)
		if err != nil {
			explanation.CutShort = err.Error()
		}
	}
	return nil
}

func fewestFaults(table *sim.Table, spent []int) *reports.Explanation {
	explanation := &reports.Explanation{Spent: map[string]int{}}
	for budget, n := range spent {
		if explanation.FewestFaults += n; n > 0 {
			explanation.Spent[table.Faults[budget].Name] = n
		}
	}
	return explanation
}

func (e *explainer) tryChanges(ctx context.Context) error {
	for _, explanation := range e.explanations {
		explanation.Fixes = []reports.Fix{}
	}
	for _, choice := range e.scenario.Design.Choices() {
		for _, value := range choice.Values {
			if value == choice.Value {
				continue
			}
			if err := e.try(ctx, choice, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// try checks one change. Only a completed search at the scenario's own bounds can make it a fix.
func (e *explainer) try(ctx context.Context, choice fence.Choice, value string) error {
	changed := e.scenario
	changed.Design = changed.Design.With(choice.Key, value)
	options := sim.Options{MaxMemory: e.MaxMemory, NoPaths: true}
	if e.Progress != nil {
		options.Progress = func(text string) {
			e.Progress(fmt.Sprintf("%s: trying %s=%s: %s", changed.Name, choice.Key, value, text))
		}
	}

	table := changed.System(fence.ToCover).Model().Table()
	kept := e.broken
	for _, names := range e.counterexamples {
		state := table.Start()
		marks, _ := playWhatFits(table, state, names)
		kept &^= marks | runOn(table, state, nil)
	}
	kept, marks, err := e.holding(ctx, table, kept, options)
	if err != nil || kept == 0 {
		return err
	}

	fix := reports.Fix{Choice: choice.Key, Value: value, Untested: marks&table.Marks(fence.LateYesArrives) == 0}
	for place := range (marks & table.Breakable()).All() {
		if name := table.Properties[place].Name; e.broken.Has(place) {
			fix.Leaves = append(fix.Leaves, name)
		} else {
			fix.Breaks = append(fix.Breaks, name)
		}
	}
	if value != choice.Values[0] && !fix.Untested && fix.Breaks == nil {
		if fix.Fragile, err = e.fragile(ctx, fix, changed.Config, options); err != nil {
			return err
		}
	}
	for place := range kept.All() {
		e.explanations[place].Fixes = append(e.explanations[place].Fixes, fix)
	}
	return nil
}

// fragile says whether a fix's value breaks anything in the default scenario. It may hold here only
// because this one lacks the fault or the generation that it takes. The design's other choices stay
// out of it, as several unsound ones together could make that search far larger than the check.
func (e *explainer) fragile(ctx context.Context, fix reports.Fix, checked fence.Config, options sim.Options) (bool, error) {
	hard := fence.Default()
	if hard.Design = hard.Design.With(fix.Choice, fix.Value); reflect.DeepEqual(hard, checked) {
		return false, nil // the fix says already what breaks there
	}
	table := fence.System{Config: hard}.Model().Table()
	options.Until = table.Breakable()
	found, _, err := e.search(ctx, table, options)
	return found.Marks&options.Until != 0, err
}

// holding returns those of the properties that hold and, if there are any, the marks of a completed search.
func (e *explainer) holding(ctx context.Context, table *sim.Table, properties sim.Marks, options sim.Options) (held, marks sim.Marks, err error) {
	for properties != 0 {
		options.Until = properties
		found, _, err := e.search(ctx, table, options)
		if err != nil || found.Marks&properties == 0 {
			return properties, found.Marks, err
		}
		properties &^= found.Marks
	}
	return 0, 0, nil
}
