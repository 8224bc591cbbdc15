package harness

import (
	"fmt"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// Replay runs a trace again and judges that one history.
func Replay(trace *scenarios.Trace) (reports.Result, error) {
	result := newResult(trace.Scenario)
	replayed, err := play(trace)
	if err != nil {
		return result, err
	}
	result.Engine, result.Listings = "replay", []reports.Listing{replayed.listing}
	judge(&result, replayed.table, replayed.marks, fence.OneHistory, replayed.gaps...)
	for i := range result.Properties {
		property := &result.Properties[i]
		if replayed.table.Properties[i].Kind == sim.AtRest && property.Verdict == reports.Holds && !replayed.quiet {
			property.Verdict = reports.NotChecked
		}
		for _, breach := range replayed.listing.Breaches {
			if breach.Property == property.Name {
				property.Steps, property.Trace = breach.Step, scenarios.NewTrace(trace.Scenario, trace.Steps[:breach.Step])
			}
		}
	}
	return result, nil
}

// A playback is a trace that has been run on a fresh model.
type playback struct {
	table   *sim.Table
	listing reports.Listing
	marks   sim.Marks
	quiet   bool
	gaps    []verdict.Gap
}

func play(trace *scenarios.Trace) (_ playback, err error) {
	defer sim.Recover(&err)
	if trace.SuppliedGate && trace.Scenario.Gate == nil {
		return playback{}, fmt.Errorf("%s: this is a trace of a supplied gate; give the gate's command with --gate", trace.Scenario.Source)
	}
	system := trace.Scenario.System(fence.ToPlay)
	defer system.Close()
	replayed, err := playOn(system.Model().Table(), trace)
	replayed.gaps = system.Gate.Gaps()
	return replayed, err
}

func playOn(table *sim.Table, trace *scenarios.Trace) (playback, error) {
	p := playback{table: table}
	state := p.table.Start()
	events, err := state.Play(trace.Steps)
	if err != nil {
		return p, fmt.Errorf("%s: %w", trace.Scenario.Source, err)
	}
	p.quiet = state.Quiet()

	var calls linear.History
	names := make([]string, len(events)) // as the model spells them, whatever was typed
	p.listing.Steps = make([]reports.Step, len(events))
	for i, event := range events {
		calls.Record(event.Facts)
		names[i], p.listing.Steps[i] = event.Step, reports.Step{Event: event, Did: fence.Did(event.Facts), Returns: fence.Returns(event.Facts)}
		if len(trace.TimesMS) == len(events) { // not once steps were added or removed by hand
			p.listing.Steps[i].TimeMS = &trace.TimesMS[i]
		}
		p.addBreaches(event, i+1)
	}
	p.listing.Command = scenarios.NewTrace(trace.Scenario, names).Command()
	if monitor := p.marks&p.table.Marks(fence.Linearizable) == 0; monitor != calls.Linearizable(fence.Specification) {
		return p, fmt.Errorf("a fault in fencesim: its monitor and porcupine disagree on this history:\n%s", p.listing.Command)
	}
	if p.marks&p.table.Marks(fence.Linearizable) != 0 {
		p.listing.Calls = unlinearizable(calls, events)
	}
	return p, nil
}

func (p *playback) addBreaches(event sim.Event, number int) {
	for i := range (event.Marks &^ p.marks & p.table.Breakable()).All() {
		property := p.table.Properties[i]
		for _, finding := range event.Findings {
			if finding.Property == property.Name {
				p.listing.Breaches = append(p.listing.Breaches, reports.Breach{
					Property: property.Name, Promise: property.Claim, Step: number, Expected: finding.Expected, Observed: finding.Observed,
				})
				break
			}
		}
	}
	p.marks |= event.Marks
}
