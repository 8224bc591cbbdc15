package harness

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// confirm replays a counterexample on a fresh model, so that nothing is shown on an engine's word
// alone. What was found before a limit is still worth showing, so it has a short grace of its own.
func confirm(ctx context.Context, trace Trace, property string) (playback, error) {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	replayed, err := play(ctx, trace)
	_, misfit := errors.AsType[*sim.ImpossibleStep](err)
	breach, breaks := replayed.listing.Breach(property)
	switch {
	case err != nil && ctx.Err() != nil:
		return replayed, errNoGrace
	case err != nil && !misfit:
		return replayed, err
	case !misfit && breaks && breach.Step == len(trace.Steps):
		return replayed, nil
	case trace.Scenario.Setup.SuppliedGate:
		return replayed, fmt.Errorf("the gate answers the same calls differently: these steps broke a property, but not on a fresh gate:\n%s", strings.Join(trace.Steps, "; "))
	}
	return replayed, fmt.Errorf("a counterexample to %s does not break it when it is replayed, so a handler is not pure or fencesim is at fault:\n%s", property, trace.command())
}

// grace is how long a counterexample may still take to be made ready after a timeout or an interrupt.
const grace = 5 * time.Second

const errNoGrace verdict.Gap = "there was no time left to replay the counterexample"

// withGrace returns a context that ends a little after this one.
func withGrace(ctx context.Context) (_ context.Context, cancel func()) {
	if ctx.Value(errNoGrace) != nil { // several phases share one grace
		return ctx, func() {}
	}
	later, end := context.WithCancelCause(context.WithValue(context.WithoutCancel(ctx), errNoGrace, true))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { end(errNoGrace) }) })
	return later, func() {
		stop()
		end(nil)
	}
}

// confirmPaths adds the shortest paths of a search to its result.
func confirmPaths(ctx context.Context, result *reports.Result, scenario Scenario, table *sim.Table, paths map[int][]sim.Step) error {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	traces := map[string]Trace{}
	lengths := map[string]int{}
	for place, path := range paths {
		name := table.Properties[place].Name
		traces[name] = Trace{Scenario: scenario, Steps: table.Names(path)}
		lengths[name] = len(path)
	}
	err := addCounterexamples(result, lengths, func(property string) (reports.Listing, error) {
		replayed, err := confirm(ctx, traces[property], property)
		return replayed.listing, err
	})
	if errors.Is(err, errNoGrace) {
		miss(result, errNoGrace)
		return nil
	}
	return err
}

// addCounterexamples gives each broken property a listing, given the length of its own counterexample.
// One listing stands for all the properties that its last step breaks no later than their own would.
func addCounterexamples(result *reports.Result, lengths map[string]int, listingOf func(property string) (reports.Listing, error)) error {
	for i := range result.Properties {
		name := result.Properties[i].Name
		if _, found := lengths[name]; !found || result.Properties[i].Trace != nil {
			continue
		}
		listing, err := listingOf(name)
		if err != nil {
			return err
		}
		steps := len(listing.Steps)
		var shown []reports.Breach
		for _, breach := range listing.Breaches {
			property := result.Property(breach.Property)
			if property != nil && property.Trace == nil && breach.Step == steps && lengths[property.Name] >= steps {
				property.Steps = steps
				property.Trace = listing.Trace
				shown = append(shown, breach)
			} else {
				listing.AlsoBreaks = append(listing.AlsoBreaks, breach)
			}
		}
		listing.Breaches = shown
		result.Listings = append(result.Listings, listing)
	}
	return nil
}
