package harness

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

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
	// stories has one for each listing.
	stories []story
	// byDelay has the scenario's table under each delay that the search for the threshold has tried.
	byDelay map[time.Duration]*sim.Table
}

// explain adds the cause to each counterexample. A limit leaves the verdict alone, and is noted.
func (c Checker) explain(ctx context.Context, result *reports.Result, scenario Scenario, table *sim.Table, found sim.Result) error {
	if len(result.Listings) == 0 || found.Cheapest == nil {
		return nil
	}
	c.Engine = "auto" // the engine that was asked for may not cope with the hardest scenario
	c.uncounted = true
	c.fragility = cmp.Or(c.fragility, new(sync.Map))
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

// searchesAtOnce is how many searches an explanation runs side by side. Each may need as much memory as the check.
const searchesAtOnce = 2

// seek finds each listing's race, the threshold, and the changes of design that keep each property.
func (e *explainer) seek(ctx context.Context, table *sim.Table) (err error) {
	defer sim.Recover(&err)
	trials := e.trials()
	for i, listing := range e.listings {
		e.listings[i].Race = findRace(ctx, e.scenario, table, listing)
		e.stories = append(e.stories, newStory(ctx, table, listing.StepNames()))
	}
	var group errgroup.Group
	group.SetLimit(searchesAtOnce)
	if e.scenario.Delay != nil {
		group.Go(func() error { return e.findThreshold(ctx, table) })
	}
	// The slowest go first. They tend to be listed last, and a return to a default needs no second search.
	for _, toDefault := range []bool{false, true} {
		for _, t := range slices.Backward(trials) {
			if t.isDefault == toDefault {
				group.Go(func() error { return e.try(ctx, t) })
			}
		}
	}
	err = group.Wait()
	for _, t := range trials {
		for _, name := range t.kept {
			e.explanations[name].Fixes = append(e.explanations[name].Fixes, t.fix)
		}
	}
	return err
}

// A trial is one change of design. It is a fix for the properties that it is found to keep.
type trial struct {
	fix       reports.Fix
	isDefault bool
	kept      []string
}

// trials lists the changes to try, and notes in each explanation that fixes are sought.
func (e *explainer) trials() (trials []*trial) {
	if e.scenario.Fixes == nil {
		return nil
	}
	for _, explanation := range e.explanations {
		explanation.Fixes = []reports.Fix{}
	}
	for _, choice := range e.scenario.Choices() {
		for _, value := range choice.Values {
			if value != choice.Value {
				trials = append(trials, &trial{fix: reports.Fix{Choice: choice.Key, Value: value}, isDefault: value == choice.Default})
			}
		}
	}
	return trials
}

// try checks one change. Only a completed search at the scenario's own bounds can make it a fix.
func (e *explainer) try(ctx context.Context, t *trial) (err error) {
	defer sim.Recover(&err)
	fix := &t.fix
	assignment := e.scenario.Prefix + fix.Choice + "=" + fix.Value
	changed, err := e.scenario.With(assignment)
	if err != nil {
		return err
	}
	system := changed.Build(Checking)
	defer system.Close()
	table := system.Table
	options := sim.Options{
		NoPaths: true, Impatient: true,
		Needs:    table.Breakable() | table.Marks(e.scenario.Fixes.Read...),
		Progress: e.progress(fmt.Sprintf("%s: trying %s=%s", changed.Name, fix.Choice, fix.Value)),
	}
	kept, marks, err := e.keeping(ctx, changed, table, options)
	if err != nil || kept == nil {
		return err
	}

	fix.Untested = len(changed.Account(table, marks, TheScenario).Untested) > 0
	for place := range (marks & table.Breakable()).All() {
		if name := table.Properties[place].Name; e.explanations[name] != nil {
			fix.Leaves = append(fix.Leaves, name)
		} else {
			fix.Breaks = append(fix.Breaks, name)
		}
	}
	if !t.isDefault && !fix.Untested && fix.Breaks == nil {
		fix.Fragile, err = e.fragile(ctx, assignment, changed, options)
		if err != nil {
			return err
		}
	}
	t.kept = kept
	return nil
}

// keeping names the broken properties that a changed model keeps and, if there are any, gives the marks
// of a completed search. A model that does not declare a property has done away with its subject.
func (e *explainer) keeping(ctx context.Context, changed Scenario, table *sim.Table, options sim.Options) (kept []string, marks sim.Marks, err error) {
	broken := e.broken(table)
	options.Known = e.retell(ctx, table, broken)
	for complete := false; !complete; {
		options.Until = broken &^ options.Known
		if e.kept(table, options.Until) == nil {
			return nil, 0, nil
		}
		system := changed.lean(table, options.Needs&^options.Known)
		found, _, err := e.searchOrArgue(ctx, changed.Argument, system.Table, options)
		system.Close()
		if err != nil {
			return nil, 0, err
		}
		options.Known |= found.Marks
		complete = found.Marks&options.Until == 0
	}
	marks, err = e.unproved(ctx, changed, table, options.Known)
	return e.kept(table, broken&^marks), marks, err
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

// broken returns the broken properties that a changed model declares.
func (e *explainer) broken(table *sim.Table) (properties sim.Marks) {
	for place, property := range table.Properties {
		if e.explanations[property.Name] != nil {
			properties |= 1 << place
		}
	}
	return properties
}

// fragile says whether a fix's value breaks anything in the hardest scenario. The design's other
// choices stay out of it, as several unsound ones together could make that search far larger than the check.
func (e *explainer) fragile(ctx context.Context, assignment string, checked Scenario, options sim.Options) (bool, error) {
	hard, err := e.scenario.Fixes.Hardest(assignment)
	if err != nil || reflect.DeepEqual(hard.Setup, checked.Setup) {
		return false, err // the fix says already what breaks there
	}
	if fragile, known := e.fragility.Load(string(hard.Saved)); known {
		return fragile.(bool), nil
	}
	system := hard.Build(Checking)
	defer system.Close()
	options.Until = system.Table.Breakable()
	options.Needs = options.Until
	lean := hard.lean(system.Table, options.Needs)
	defer lean.Close()
	found, _, err := e.search(ctx, lean.Table, options)
	fragile := found.Marks&options.Until != 0
	if err == nil {
		e.fragility.Store(string(hard.Saved), fragile)
	}
	return fragile, err
}

// lean builds the smallest model that can decide some marks of the scenario's table. It may end in sim.Abort.
func (s Scenario) lean(table *sim.Table, wanted sim.Marks) System {
	if s.Lean == nil {
		return s.Build(Checking)
	}
	var names []string
	for place := range wanted.All() {
		names = append(names, table.Properties[place].Name)
	}
	return s.Lean(names)
}
