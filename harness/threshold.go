package harness

import (
	"cmp"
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
func (e *explainer) findThreshold(ctx context.Context, table *sim.Table) (err error) {
	defer sim.Recover(&err)
	delay := e.scenario.Delay
	e.byDelay = map[time.Duration]*sim.Table{}
	known := leastDelays{}
	for _, listing := range e.listings {
		least := e.leastDelay(listing.StepNames())
		for _, breach := range listing.Breaches {
			known.add(table.Marks(breach.Property), least)
		}
	}
	options := sim.Options{AnyPath: true, Impatient: true, Progress: e.progress(e.scenario.Name + ": looking for the longest " + delay.Key)}
	for {
		late, breaksFrom := known.late()
		if late == 0 {
			return nil
		}
		holdsUpTo := breaksFrom - shortestDelay
		below := e.under(holdsUpTo).lean(table, late).Table
		options.Until = late
		options.Needs = late
		found, _, err := e.search(ctx, below, options)
		if err != nil {
			return err
		}
		for place, path := range found.Paths {
			known.add(1<<place, e.leastDelay(below.Names(path)))
		}
		if found.Marks&late != 0 {
			continue
		}
		if breaksFrom > delay.Longest { // it takes a longer delay than can be set
			return nil
		}
		threshold := &reports.Threshold{Key: delay.Key, HoldsUpTo: spans.Text(holdsUpTo), BreaksFrom: spans.Text(breaksFrom)}
		for place := range late.All() {
			e.explanations[table.Properties[place].Name].Threshold = threshold
		}
		return nil
	}
}

// shortestDelay is the least that can be set, and the step from one to the next.
const shortestDelay = time.Millisecond

// leastDelays has, for each broken property, the least delay under which it is known to break.
type leastDelays map[sim.Marks]time.Duration

func (l leastDelays) add(property sim.Marks, delay time.Duration) {
	l[property] = min(delay, cmp.Or(l[property], delay))
}

// late returns the properties that a shorter delay may yet keep, and the least of their delays.
func (l leastDelays) late() (properties sim.Marks, least time.Duration) {
	for property, delay := range l {
		if delay > shortestDelay {
			properties |= property
			least = min(delay, cmp.Or(least, delay))
		}
	}
	return properties, least
}

// leastDelay returns the least delay under which the steps can happen. If there is none up to the
// longest, it returns the next after that.
func (e *explainer) leastDelay(steps []string) time.Duration {
	delayAt := func(i int) time.Duration { return time.Duration(i+1) * shortestDelay }
	return delayAt(sort.Search(int(e.scenario.Delay.Longest/shortestDelay), func(i int) bool { return e.plays(steps, delayAt(i)) }))
}

func (e *explainer) plays(steps []string, delay time.Duration) bool {
	if e.byDelay[delay] == nil {
		e.byDelay[delay] = e.under(delay).Build(Checking).Table
	}
	_, err := e.byDelay[delay].Start().Play(steps)
	return err == nil
}

// under returns the scenario with another delay. It may end in sim.Abort.
func (e *explainer) under(delay time.Duration) Scenario {
	changed, err := e.scenario.With(e.scenario.Delay.Key + "=" + spans.Text(delay))
	if err != nil {
		sim.Abort(err)
	}
	return changed
}
