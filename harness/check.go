package harness

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// A Checker covers every history of a scenario. The zero value picks the engine and has no limits.
type Checker struct {
	// Engine is one of Engines.
	Engine string
	// Count asks for the number of histories at any size.
	Count bool
	// NoExplain leaves out the cause of each counterexample, which takes further searches.
	NoExplain bool
	// MaxMemory is a limit in bytes on the whole process.
	MaxMemory int64
	// Progress, if set, is told now and then how far the work is, by more than one goroutine.
	Progress func(string)
	// Finished, if set, gets each result of CheckAll as soon as it is known.
	Finished func(reports.Result)

	// fragility remembers which of the hardest scenarios break, as the fixes of many checks ask about the same ones.
	fragility *sync.Map
	// toFirstViolation leaves the other properties open once one is broken.
	toFirstViolation bool
	// uncounted spares a search whose counts nobody will see the work of counting histories.
	uncounted bool
}

// Check gives the verdict on one scenario. A limit or an interrupt is no error: the result says so.
func (c Checker) Check(ctx context.Context, scenario Scenario) (reports.Result, error) {
	if err := scenario.fits(Checking); err != nil {
		return reports.Result{}, err
	}
	if scenario.Argument.Prove != nil {
		return c.prove(ctx, scenario)
	}
	if scenario.Narrowing != nil {
		return c.narrowing(ctx, scenario)
	}
	return c.checkAsItIs(ctx, scenario)
}

func (c Checker) checkAsItIs(ctx context.Context, scenario Scenario) (reports.Result, error) {
	// Nothing is held against code that was run with shortcuts: after an error, the check starts again without.
	for {
		system, err := scenario.build(Checking)
		if err != nil {
			return reports.Result{}, scenario.fault(err)
		}
		result, err := c.check(ctx, scenario, system)
		system.Close()
		if err == nil || errors.Is(err, ErrTooWide) || !system.SlowDown() {
			return result, scenario.fault(err)
		}
	}
}

func (c Checker) check(ctx context.Context, scenario Scenario, system System) (reports.Result, error) {
	result := scenario.heading()
	table := system.Table
	if ctx.Err() != nil { // a user's code that starts now could not be stopped
		scenario.judge(&result, findings{table: table, gaps: []verdict.Gap{cutShort(context.Cause(ctx))}})
		return result, nil
	}
	found, stopped := c.cover(ctx, scenario, system, &result)
	if stopped != nil && !isLimit(ctx, stopped) {
		scenario.judge(&result, findings{table: table, marks: found.Marks, gaps: []verdict.Gap{cutShort(stopped)}})
		return result, stopped
	}

	showed := findings{table: table, marks: found.Marks, extent: TheScenario, gaps: system.Gaps()}
	if found.Unjudged != 0 {
		showed.restless = table.NeverAtRest()
	}
	if stopped != nil {
		showed.extent = SomeHistories
		showed.gaps = append(slices.Clip(showed.gaps), cutShort(stopped))
	}
	scenario.judge(&result, showed)
	result.Witnesses = scenario.witnesses(table, found.Marks)
	system.Close() // before a replay starts another
	if err := confirmPaths(ctx, &result, scenario, table, found.Paths); err != nil || stopped != nil {
		return result, err
	}

	if result.Verdict == reports.Holds {
		result.Assumes = system.Assumes()
	}
	if !scenario.Changed {
		result.Expect = expectation(scenario.Expect, result)
	}
	if err := addOrders(ctx, &result, scenario); err != nil {
		return result, err
	}
	grade(&result)
	if c.NoExplain {
		return result, nil
	}
	err := c.explain(ctx, &result, scenario, table, found)
	return result, err
}

// cover searches every history, and notes in the result how much that was. An error is why it stopped.
func (c Checker) cover(ctx context.Context, scenario Scenario, system System, result *reports.Result) (sim.Result, error) {
	options := sim.Options{Progress: c.progress(scenario.Name)}
	system.OnProgress(options.Progress)
	found, engine, err := c.searchWhileItPays(ctx, scenario, system.Table, options)
	result.Engine = engine
	if found.States != nil && found.States.Sign() > 0 {
		result.States = found.States.String()
	}
	if counts := found.Counts; counts != nil && counts.Unbounded {
		result.Histories = reports.Unbounded
	} else if counts != nil {
		result.Histories = counts.Histories.String()
	}
	if found.Unjudged != 0 && errors.Is(err, system.Table.NeverAtRest()) {
		err = nil // the search was complete, and the other properties are judged
	}
	if err == nil {
		err = verify(ctx, system, found)
	}
	if err != nil || len(system.Gaps())+len(scenario.Account(system.Table, found.Marks, SomeHistories).Gaps) > 0 {
		return found, err
	}
	if scenario.Acceptance != nil {
		result.Acceptance, err = scenario.Acceptance(system.Table, found, c.searcher(ctx))
	}
	result.Complete = err == nil
	return found, err
}

const errEndedEarly verdict.Gap = "it ended at the first violation, as it would have been long"

// searchWhileItPays searches all of a table, unless the first violation is to end that.
func (c Checker) searchWhileItPays(ctx context.Context, scenario Scenario, table *sim.Table, options sim.Options) (sim.Result, reports.Engine, error) {
	if !c.toFirstViolation && scenario.TooLong == nil {
		return c.searchOrArgue(ctx, scenario.Argument, table, options)
	}
	first := options
	first.Until = table.Breakable()
	found, engine, err := c.searchOrArgue(ctx, scenario.Argument, table, first)
	broken := found.Marks&first.Until != 0
	switch {
	case err != nil, c.toFirstViolation && !broken:
		return found, engine, err
	case broken && (c.toFirstViolation || scenario.TooLong()):
		return found, engine, errEndedEarly
	}
	// The table remembers what the user's code did, so this repeats only the engine's work.
	return c.searchOrArgue(ctx, scenario.Argument, table, options)
}

// progress starts each report of a search with what it is about.
func (c Checker) progress(subject string) func(string) {
	if c.Progress == nil {
		return nil
	}
	return func(text string) { c.Progress(subject + ": " + text) }
}

// verify lets a user's code test what a completed search took on trust.
func verify(ctx context.Context, system System, found sim.Result) (err error) {
	defer sim.Recover(&err)
	return system.Verify(ctx, func(random int) (paths [][]sim.Step) {
		for property := range (found.Marks & system.Table.Breakable()).All() {
			paths = append(paths, found.Paths[property])
		}
		dice := rand.New(rand.NewPCG(1, 1))
		for range random {
			path, _ := randomPath(system.Table, dice.IntN, 0)
			paths = append(paths, path)
		}
		return paths
	})
}
