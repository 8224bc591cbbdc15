package harness

import (
	"context"
	"sort"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// A Delay is the setting that limits how late anything can be, in whole milliseconds.
type Delay struct {
	// Key is as --set takes it.
	Key string
	// Longest is the scenario's own value or, if it has no limit, the highest that can be set.
	Longest time.Duration
}

// findThreshold gives each broken property that a shorter delay would keep the delay from which the
// first of them breaks.
//
// A longer delay only adds histories. So a counterexample shows that the threshold is no higher than the
// least delay under which it plays, and a search just below that either holds or gives a better one.
func (e *explainer) findThreshold(ctx context.Context, table *sim.Table) error {
	delay := e.scenario.Delay
	var broken sim.Marks
	for name := range e.explanations {
		broken |= table.Marks(name)
	}
	options := sim.Options{NoPaths: true, Progress: e.progress(e.scenario.Name + ": looking for the longest " + delay.Key)}
	late, _, err := e.holding(ctx, Argument{}, e.under(time.Millisecond), broken, options)
	if err != nil || late == 0 {
		return err
	}

	breaksFrom := delay.Longest
	for _, listing := range e.listings {
		if table.Marks(listing.Breaches[0].Property)&late != 0 {
			breaksFrom = e.leastDelay(listing.StepNames(), breaksFrom)
		}
	}
	for {
		below := e.under(breaksFrom - time.Millisecond)
		found, _, err := e.search(ctx, below, sim.Options{Until: late, Progress: options.Progress})
		if err != nil {
			return err
		}
		if found.Marks&late == 0 {
			break
		}
		for _, path := range found.Paths {
			breaksFrom = e.leastDelay(below.Names(path), breaksFrom)
		}
	}
	if !e.breaksUnder(breaksFrom) { // it takes a longer delay than can be set
		return nil
	}
	threshold := &reports.Threshold{Key: delay.Key, HoldsUpTo: spans.Text(breaksFrom - time.Millisecond), BreaksFrom: spans.Text(breaksFrom)}
	for place := range late.All() {
		e.explanations[table.Properties[place].Name].Threshold = threshold
	}
	return nil
}

// breaksUnder is false for the highest delay that can be set if no listing plays under it.
func (e *explainer) breaksUnder(delay time.Duration) bool {
	for _, listing := range e.listings {
		if e.plays(listing.StepNames(), delay) {
			return true
		}
	}
	return delay < e.scenario.Delay.Longest
}

// leastDelay returns the least delay under which the steps can happen, or most if that is less.
func (e *explainer) leastDelay(steps []string, most time.Duration) time.Duration {
	delayAt := func(i int) time.Duration { return time.Duration(i+1) * time.Millisecond }
	return delayAt(sort.Search(int(most.Milliseconds())-1, func(i int) bool { return e.plays(steps, delayAt(i)) }))
}

func (e *explainer) plays(steps []string, delay time.Duration) bool {
	_, err := e.under(delay).Start().Play(steps)
	return err == nil
}

// under compiles the scenario with another delay. It may end in sim.Abort.
func (e *explainer) under(delay time.Duration) *sim.Table {
	changed, err := e.scenario.With(e.scenario.Delay.Key + "=" + spans.Text(delay))
	if err != nil {
		sim.Abort(err)
	}
	return changed.Build(Checking).Table
}
