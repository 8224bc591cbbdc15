package harness

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// Replay runs a trace again and judges that one history. If the context ends first, the result is
// of the steps that were played, and no pass.
func Replay(ctx context.Context, trace Trace) (reports.Result, error) {
	replayed, err := play(ctx, trace)
	if isLimit(ctx, err) {
		replayed.gaps = append(replayed.gaps, verdict.Gap("the replay was cut short: "+err.Error()))
	} else if err != nil {
		return trace.Scenario.heading(), trace.Scenario.fault(err)
	}
	return replayed.result(trace.Scenario), nil
}

// A playback is a trace that has been run on a fresh model.
type playback struct {
	findings
	listing reports.Listing
}

func (p playback) result(scenario Scenario) reports.Result {
	result := scenario.heading()
	result.Engine = reports.EngineReplay
	result.Listings = []reports.Listing{p.listing}
	scenario.judge(&result, p.findings)
	for _, breach := range p.listing.Breaches {
		property := result.Property(breach.Property)
		property.Steps = breach.Step
		property.Trace = Trace{Scenario: scenario, Steps: p.listing.Trace.Steps[:breach.Step]}.file()
	}
	return result
}

func play(ctx context.Context, trace Trace) (playback, error) {
	scenario := trace.Scenario
	if scenario.Foresee != nil {
		scenario.Build = scenario.Foresee(trace.Steps)
	}
	system, err := scenario.build(Replaying)
	if err != nil {
		return playback{}, err
	}
	defer system.Close()
	replayed, err := playOn(ctx, system.Table, trace)
	replayed.gaps = slices.Clone(system.Gaps())
	return replayed, err
}

// playOn tells the steps of a trace. With an error, the playback has those before it.
func playOn(ctx context.Context, table *sim.Table, trace Trace) (p playback, err error) {
	defer sim.Recover(&err)
	p.table = table
	scenario := trace.Scenario
	if len(trace.TimesMS) != len(trace.Steps) { // steps were added or removed by hand
		trace.TimesMS = nil
	}
	state := table.Start()
	events, err := tell(ctx, state, trace.Steps)
	p.restless = restlessUnless(state.Quiet())
	times := state.Times()
	p.listing.Steps = make([]reports.Step, len(events))
	for i, event := range events {
		step := &p.listing.Steps[i]
		step.Event = event
		if scenario.Tell != nil {
			step.Did, step.Returns = scenario.Tell(event.Facts)
		}
		if scenario.Subject != nil {
			step.Subject = scenario.Subject(event.Value)
		}
		// Where steps wait for timers, only the model's own times fit a history that was shrunk or edited.
		if times != nil {
			step.TimeMS = new(float64(times[i]) / float64(time.Millisecond))
			step.Elapsed = spans.Text(times[i])
		} else if trace.TimesMS != nil {
			step.TimeMS = &trace.TimesMS[i]
		}
		p.addBreaches(event, i+1)
	}

	trace.Steps = p.listing.StepNames() // as the model spells them, whatever was typed
	p.listing.Trace = trace.file()
	p.listing.Command = trace.command()
	p.listing.Stage = scenario.stage(table)
	p.noteResent()
	if err == nil {
		table.Recheck(ctx)
	}
	if err == nil && scenario.Calls != nil {
		err = scenario.Calls.confirm(&p.listing, events)
	}
	return p, err
}

// tell is State.Play for as long as the context lasts.
func tell(ctx context.Context, state *sim.State, names []string) (events []sim.Event, err error) {
	for i := range names {
		if ctx.Err() != nil {
			return events, context.Cause(ctx)
		}
		told, err := state.Play(names[i : i+1])
		if misfit, ok := errors.AsType[*sim.ImpossibleStep](err); ok {
			misfit.Number = i + 1
		}
		if err != nil {
			return events, err
		}
		events = append(events, told...)
	}
	return events, nil
}

// noteResent gives each restart and recovery those of its messages that had been sent before.
func (p *playback) noteResent() {
	sent := map[string]bool{}
	for _, message := range p.listing.Stage.InFlight {
		sent[message] = true
	}
	for i := range p.listing.Steps {
		step := &p.listing.Steps[i]
		comesUp := step.Kind == sim.Restart.String() || step.Kind == sim.Recovery.String()
		for _, message := range step.Sends {
			if comesUp && sent[message] {
				step.Resent = append(step.Resent, message)
			}
			sent[message] = true
		}
	}
}

// addBreaches notes the properties that this step is the first to break.
func (p *playback) addBreaches(event sim.Event, number int) {
	for i := range (event.Marks &^ p.marks & p.table.Breakable()).All() {
		property := p.table.Properties[i]
		for _, finding := range event.Findings {
			if finding.Property == property.Name {
				p.listing.Breaches = append(p.listing.Breaches, reports.Breach{
					Property: property.Name, Promise: cmp.Or(property.Claim, property.Name), Step: number,
					Expected: finding.Expected, Observed: finding.Observed,
				})
				break
			}
		}
	}
	p.marks |= event.Marks
}
