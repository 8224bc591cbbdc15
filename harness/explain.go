package harness

import (
	"cmp"
	"context"
	"fmt"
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
func (c Checker) explain(ctx context.Context, result *reports.Result, scenario scenarios.Scenario, table *sim.Table, found sim.Result) (err error) {
	defer sim.Recover(&err)
	e := explainer{Checker: c, scenario: scenario, broken: found.Marks & table.Breakable(), explanations: map[int]*reports.Explanation{}}
	if e.broken == 0 || found.Cheapest == nil {
		return nil
	}
	for i := range result.Listings {
		listing := &result.Listings[i]
		listing.Race = findRace(table, *listing)
		e.counterexamples = append(e.counterexamples, stepNames(*listing))
		for j, breach := range listing.Breaches {
			for place := range table.Marks(breach.Property).All() {
				e.explanations[place] = fewestFaults(table, found.Cheapest[place])
				listing.Breaches[j].Explanation = e.explanations[place]
			}
		}
	}
	err = e.tryChanges(ctx)
	for _, explanation := range e.explanations {
		slices.SortStableFunc(explanation.Fixes, func(a, b reports.Fix) int { return cmp.Compare(len(a.Drawbacks()), len(b.Drawbacks())) })
		if isLimit(ctx, err) {
			explanation.CutShort = err.Error()
		}
	}
	if err != nil && !isLimit(ctx, err) {
		return fmt.Errorf("%s: %w", scenario.Source, err)
	}
	return nil
}

func fewestFaults(table *sim.Table, spent []int) *reports.Explanation {
	explanation := &reports.Explanation{Spent: map[string]int{}, Fixes: []reports.Fix{}}
	for budget, n := range spent {
		if explanation.FewestFaults += n; n > 0 {
			explanation.Spent[table.Faults[budget].Name] = n
		}
	}
	return explanation
}

func (e *explainer) tryChanges(ctx context.Context) error {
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

	table := changed.System().Model().Table()
	kept := e.broken
	for _, names := range e.counterexamples {
		state := table.Start()
		marks, _ := playWhatFits(table, state, names)
		kept &^= marks | settle(table, state)
	}
	if kept == 0 {
		return nil
	}
	found, _, err := e.search(ctx, table, options)
	if kept &^= found.Marks; err != nil || kept == 0 {
		return err
	}

	fix := reports.Fix{Choice: choice.Key, Value: value, Untested: found.Marks&table.Marks(fence.LateYesArrives) == 0}
	for place := range (found.Marks & table.Breakable() &^ e.broken).All() {
		fix.Breaks = append(fix.Breaks, table.Properties[place].Name)
	}
	// A choice that is not the sound one may hold only because the scenario lacks the fault that breaks it.
	robust := kept
	if harsher := withDefaultFaults(changed); value != choice.Values[0] && harsher.Faults != changed.Faults {
		if robust, err = e.holding(ctx, harsher, kept, options); err != nil {
			return err
		}
	}
	for place := range kept.All() {
		fix.Fragile = !robust.Has(place)
		e.explanations[place].Fixes = append(e.explanations[place].Fixes, fix)
	}
	return nil
}

// holding returns those of the properties that hold in a scenario, and searches no more than that takes.
func (e *explainer) holding(ctx context.Context, scenario scenarios.Scenario, properties sim.Marks, options sim.Options) (sim.Marks, error) {
	table := scenario.System().Model().Table()
	for properties != 0 {
		options.Until = properties
		found, _, err := e.search(ctx, table, options)
		if err != nil || found.Marks&properties == 0 {
			return properties, err
		}
		properties &^= found.Marks
	}
	return 0, nil
}

func withDefaultFaults(scenario scenarios.Scenario) scenarios.Scenario {
	f, least := &scenario.Faults, fence.Default().Faults
	f.Duplicates, f.Strays = max(f.Duplicates, least.Duplicates), max(f.Strays, least.Strays)
	f.Restarts = fence.Restarts{
		Planner: max(f.Restarts.Planner, least.Restarts.Planner), Lane: max(f.Restarts.Lane, least.Restarts.Lane),
		Server: max(f.Restarts.Server, least.Restarts.Server), Log: max(f.Restarts.Log, least.Restarts.Log),
	}
	return scenario
}
