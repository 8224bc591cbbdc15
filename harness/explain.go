package harness

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// An explainer finds out why the properties of one completed check broke, and what would keep them.
// It knows properties by name, since another design may list them in another order.
type explainer struct {
	Checker
	scenario     Scenario
	listings     []reports.Listing
	explanations map[string]*reports.Explanation
}

// explain adds the cause to each counterexample. A limit leaves the verdict alone, and is noted.
func (c Checker) explain(ctx context.Context, result *reports.Result, scenario Scenario, table *sim.Table, found sim.Result) error {
	if len(result.Listings) == 0 || found.Cheapest == nil {
		return nil
	}
	c.Engine = "auto" // the engine that was asked for may not cope with the hardest scenario
	e := explainer{Checker: c, scenario: scenario, listings: result.Listings, explanations: map[string]*reports.Explanation{}}
	for place, spent := range found.Cheapest {
		e.explanations[table.Properties[place].Name] = fewestFaults(table, spent)
	}
	for _, listing := range result.Listings {
		for i, breach := range listing.Breaches {
			listing.Breaches[i].Explanation = e.explanations[breach.Property]
		}
	}
	err := e.seek(ctx, table)
	if err != nil && !isLimit(ctx, err) {
		return err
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
		if n > 0 {
			explanation.FewestFaults += n
			explanation.Spent[table.Faults[budget].Name] = n
		}
	}
	return explanation
}

// seek finds each listing's race, and then the changes of design that keep each property.
func (e *explainer) seek(ctx context.Context, table *sim.Table) (err error) {
	defer sim.Recover(&err)
	var choices []reports.Choice
	if e.scenario.Fixes != nil {
		choices = e.scenario.Choices()
		for _, explanation := range e.explanations {
			explanation.Fixes = []reports.Fix{}
		}
	}
	for i, listing := range e.listings {
		e.listings[i].Race = findRace(ctx, table, listing, !e.scenario.JudgedWhereItRaces)
	}
	if e.scenario.Delay != nil {
		if err := e.findThreshold(ctx, table); err != nil {
			return err
		}
	}
	for _, choice := range choices {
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
func (e *explainer) try(ctx context.Context, choice reports.Choice, value string) error {
	assignment := e.scenario.Prefix + choice.Key + "=" + value
	changed, err := e.scenario.With(assignment)
	if err != nil {
		return err
	}
	system := changed.Build(Checking)
	defer system.Close()
	table := system.Table
	options := sim.Options{NoPaths: true, Progress: e.progress(fmt.Sprintf("%s: trying %s=%s", changed.Name, choice.Key, value))}
	kept, marks, err := e.keeping(ctx, changed, table, options)
	if err != nil || kept == nil {
		return err
	}

	fix := reports.Fix{Choice: choice.Key, Value: value, Untested: len(changed.Account(table, marks, TheScenario).Untested) > 0}
	for place := range (marks & table.Breakable()).All() {
		if name := table.Properties[place].Name; e.explanations[name] != nil {
			fix.Leaves = append(fix.Leaves, name)
		} else {
			fix.Breaks = append(fix.Breaks, name)
		}
	}
	if value != choice.Default && !fix.Untested && fix.Breaks == nil {
		fix.Fragile, err = e.fragile(ctx, assignment, changed, options)
		if err != nil {
			return err
		}
	}
	for _, name := range kept {
		explanation := e.explanations[name]
		explanation.Fixes = append(explanation.Fixes, fix)
	}
	return nil
}

// keeping names the broken properties that a changed model keeps and, if there are any, gives the marks
// of a completed search. A model that does not declare a property has done away with its subject.
func (e *explainer) keeping(ctx context.Context, changed Scenario, table *sim.Table, options sim.Options) (kept []string, marks sim.Marks, err error) {
	held, marks, err := e.holding(ctx, changed.Argument, table, e.surviving(ctx, table), options)
	if err == nil && held == 0 && e.kept(table, 0) != nil {
		var found sim.Result
		found, _, err = e.searchOrArgue(ctx, changed.Argument, table, options)
		marks = found.Marks
	}
	if err != nil || e.kept(table, held) == nil {
		return nil, 0, err
	}
	marks, err = e.unproved(ctx, changed, table, marks)
	return e.kept(table, held&^marks), marks, err
}

// kept names the broken properties that are among those held in a table, or that it does not declare.
func (e *explainer) kept(table *sim.Table, held sim.Marks) (names []string) {
	for name := range e.explanations {
		place := slices.IndexFunc(table.Properties, func(p sim.Property) bool { return p.Name == name })
		if place < 0 || held.Has(place) {
			names = append(names, name)
		}
	}
	return names
}

// surviving returns the broken properties that no counterexample breaks in a changed model. Most
// changes fail on one of those, which costs far less than a search.
func (e *explainer) surviving(ctx context.Context, table *sim.Table) (kept sim.Marks) {
	for place, property := range table.Properties {
		if e.explanations[property.Name] != nil {
			kept |= 1 << place
		}
	}
	for _, listing := range e.listings {
		p := newPlayer(ctx, table)
		kept &^= p.playWhatFits(listing.StepNames()...).marks
		kept &^= p.runOn(nil)
	}
	return kept
}

// fragile says whether a fix's value breaks anything in the hardest scenario. The design's other
// choices stay out of it, as several unsound ones together could make that search far larger than the check.
func (e *explainer) fragile(ctx context.Context, assignment string, checked Scenario, options sim.Options) (bool, error) {
	hard, err := e.scenario.Fixes.Hardest(assignment)
	if err != nil || reflect.DeepEqual(hard.Setup, checked.Setup) {
		return false, err // the fix says already what breaks there
	}
	if fragile, known := e.fragility[string(hard.Saved)]; known {
		return fragile, nil
	}
	system := hard.Build(Checking)
	defer system.Close()
	options.Until = system.Table.Breakable()
	found, _, err := e.search(ctx, system.Table, options)
	fragile := found.Marks&options.Until != 0
	if err == nil && e.fragility != nil {
		e.fragility[string(hard.Saved)] = fragile
	}
	return fragile, err
}

// holding returns those of the properties that hold and, if there are any, the marks of a completed search.
func (e *explainer) holding(ctx context.Context, argument Argument, table *sim.Table, properties sim.Marks, options sim.Options) (held, marks sim.Marks, err error) {
	for properties != 0 {
		options.Until = properties
		found, _, err := e.searchOrArgue(ctx, argument, table, options)
		if err != nil || found.Marks&properties == 0 {
			return properties, found.Marks, err
		}
		properties &^= found.Marks
	}
	return 0, 0, nil
}
