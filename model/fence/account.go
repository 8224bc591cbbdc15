package fence

import (
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

// The names of the witnesses that say how much of a supplied gate was seen. They are marks like any
// other, so they add up over the steps of a search, and over the shards of a simulation.
const (
	compensationsShown = "compensations-shown"
	outcomeShown       = "outcome-shown"
	restartDeclined    = "restart-declined"
	stepSkipped        = "step-skipped"
	callsAreWhole      = "calls-are-whole"
	oneAtATime         = "one-at-a-time"
	backgroundRan      = "background-ran"
)

// SuppliedProperties are what a supplied gate brings: GateProperties, and the witnesses that
// AccountFor reads.
var SuppliedProperties = slices.Concat(GateProperties, []sim.Property{
	{Name: compensationsShown, Kind: sim.Sometimes, Claim: "A record has a count of compensations."},
	{Name: outcomeShown, Kind: sim.Sometimes, Claim: "A record has an outcome."},
	{Name: restartDeclined, Kind: sim.Sometimes, Claim: "The gate declines a restart."},
	{Name: stepSkipped, Kind: sim.Sometimes, Claim: "A step is not tried, as the gate keeps breaking down."},
	{Name: callsAreWhole, Kind: sim.Sometimes, Claim: "The user states that calls never overlap."},
	{Name: oneAtATime, Kind: sim.Sometimes, Claim: "The bounds let no call overlap another."},
	{Name: backgroundRan, Kind: sim.Sometimes, Claim: "The gate runs its background job."},
	{Name: pausedIn(Open), Kind: sim.Sometimes, Claim: "An open pauses."},
	{Name: pausedIn(Label), Kind: sim.Sometimes, Claim: "A label pauses."},
	{Name: pausedIn(Seal), Kind: sim.Sometimes, Claim: "A seal pauses."},
	{Name: pausedIn(Background), Kind: sim.Sometimes, Claim: "The background job pauses."},
})

// pausedIn names the witness that a kind of call paused. To the gate, a rogue seal is a seal.
func pausedIn(kind Kind) string {
	if kind == RogueSeal {
		kind = Seal
	}
	return "paused-in-" + string(kind)
}

// NeverPaused is the gap of a gate in which no race could have shown.
const NeverPaused verdict.Gap = "no call ever paused, so no race inside the gate could show; mark where another request can get in, " +
	"or state that calls never overlap with --whole-calls or fencetest.WholeCalls()"

// An Account says what some histories showed of a gate, and what they did not.
type Account struct {
	// Gaps make a pass inconclusive.
	Gaps []verdict.Gap
	// Unchecked names the properties whose subject the gate never showed.
	Unchecked []string
	// Provided has the conditions of a pass that belong on the verdict's own line.
	Provided []string
}

// An Extent is how much a verdict speaks for.
type Extent uint8

// The extents.
const (
	// OneHistory is a verdict on steps that the user gave, as in a replay.
	OneHistory Extent = iota
	// TheGate is a verdict on the gate itself, as in a check or a simulation.
	TheGate
)

// AccountFor reads the marks of the histories that were covered. The built-in gate has none of the
// witnesses that it looks for, so its account is empty.
func AccountFor(table *sim.Table, marks sim.Marks, extent Extent) (account Account) {
	reached := map[string]bool{}
	missed := map[string]bool{}
	for i, property := range table.Properties {
		reached[property.Name] = marks.Has(i)
		missed[property.Name] = !marks.Has(i)
	}
	if reached[restartDeclined] {
		account.Gaps = append(account.Gaps, "the gate declines a restart, which the scenario asks for; give it one, or set faults.restarts.log=0")
	}
	if reached[stepSkipped] {
		account.Gaps = append(account.Gaps, "the gate hung or kept crashing, so no further calls were tried")
	}
	if missed[compensationsShown] {
		account.Unchecked = append(account.Unchecked, AtMostOneCompensation, EverySealCompensated)
	}
	if missed[outcomeShown] {
		account.Unchecked = append(account.Unchecked, SealedOutcomeUnchanged)
	}
	if extent == OneHistory {
		return account
	}

	var unmarked []string
	for _, kind := range []Kind{Open, Label, Seal} {
		if missed[pausedIn(kind)] {
			unmarked = append(unmarked, string(kind))
		}
	}
	noMarks := len(unmarked) == 3
	if reached[backgroundRan] && missed[pausedIn(Background)] {
		unmarked = append(unmarked, string(Background))
	}
	switch {
	case reached[oneAtATime], noMarks && reached[callsAreWhole]:
		account.Provided = []string{"calls never overlap"}
		return account
	case noMarks:
		account.Gaps = append(account.Gaps, NeverPaused)
	case len(unmarked) == 1:
		account.Provided = []string{unmarked[0] + " is atomic (it never paused)"}
	case len(unmarked) > 1:
		last := len(unmarked) - 1
		account.Provided = []string{strings.Join(unmarked[:last], ", ") + " and " + unmarked[last] + " are atomic (they never paused)"}
	}
	return account
}

// judgeTurn marks what a step showed of the gate, and ends the history where the gate cannot go on.
func (l *logPart) judgeTurn(in Input, touch Touch, out *effects) {
	reply := touch.Reply
	if !reply.Live {
		return
	}
	out.Note(Turn{in, reply})
	if reply.Whole {
		out.Reach(callsAreWhole)
	}
	if l.Bounds.Overlap == 1 {
		out.Reach(oneAtATime)
	}
	if in.Kind == Background {
		out.Reach(backgroundRan)
	}
	if isCall := in.Kind != Restart; isCall && (reply.Paused && !reply.Chooses || reply.Marked) {
		out.Reach(pausedIn(touch.Call.Kind))
	}
	switch {
	case reply.Error != "":
		out.Break(GateAnswers, l.Bounds.InputName(touch.Call)+" is answered", reply.Error)
	case reply.Skipped && reply.Declined:
		out.Reach(restartDeclined)
	case reply.Skipped:
		out.Reach(stepSkipped)
	default:
		return
	}
	out.Halt()
}

func witnessShown(r Reading, out *effects) {
	if r.Compensates {
		out.Reach(compensationsShown)
	}
	if r.Outcome != "" {
		out.Reach(outcomeShown)
	}
}
