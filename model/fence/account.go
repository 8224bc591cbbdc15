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
	clockless          = "clockless"
	timeDecides        = "time-decides"
	dueIsChosen        = "due-is-chosen"
	invariantRan       = "invariant-ran"
	hasAtRest          = "has-at-rest"
	atRestRan          = "at-rest-ran"
	wantsActions       = "wants-actions"
	barsActions        = "bars-actions"
	actionRan          = "action-ran"
)

// SuppliedProperties are what a supplied gate brings: GateProperties, and the witnesses that
// AccountFor reads.
var SuppliedProperties = slices.Concat(GateProperties, []sim.Property{
	{Name: compensationsShown, Kind: sim.Sometimes, Claim: "A record has a count of compensations."},
	{Name: outcomeShown, Kind: sim.Sometimes, Claim: "A record has an outcome."},
	{Name: restartDeclined, Kind: sim.Sometimes, Claim: "The gate declines a restart."},
	{Name: stepSkipped, Kind: sim.Sometimes, Claim: "A step is not tried, as the gate keeps breaking down or waiting."},
	{Name: callsAreWhole, Kind: sim.Sometimes, Claim: "The user states that calls never overlap."},
	{Name: oneAtATime, Kind: sim.Sometimes, Claim: "The bounds let no call overlap another."},
	{Name: backgroundRan, Kind: sim.Sometimes, Claim: "The gate runs its background job."},
	{Name: clockless, Kind: sim.Sometimes, Claim: "The gate lets no time pass."},
	{Name: timeDecides, Kind: sim.Sometimes, Claim: "The gate has a timer, or decides by its clock."},
	{Name: dueIsChosen, Kind: sim.Sometimes, Claim: "A generation lacks a compensation that a choice may have made due."},
	{Name: invariantRan, Kind: sim.Sometimes, Claim: "The gate's invariant is run."},
	{Name: hasAtRest, Kind: sim.Sometimes, Claim: "The gate has an at_rest."},
	{Name: atRestRan, Kind: sim.Sometimes, Claim: "The gate's at_rest is run."},
	{Name: wantsActions, Kind: sim.Sometimes, Claim: "The gate has actions, and the scenario a budget for them."},
	{Name: barsActions, Kind: sim.Sometimes, Claim: "The gate has actions, but the scenario no budget for them."},
	{Name: actionRan, Kind: sim.Sometimes, Claim: "The gate takes an action."},
	{Name: pausedIn(Act), Kind: sim.Sometimes, Claim: "An action pauses."},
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
	// Untested says why a pass would be empty, though every property holds.
	Untested []verdict.Gap
	// Unchecked names the properties whose subject the gate never showed.
	Unchecked []string
	// Provided has the conditions of a pass that belong on the verdict's own line.
	Provided []string
	// Timed says that the pass also depends on which jumps of the clock were covered.
	Timed bool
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
		account.Gaps = append(account.Gaps, "some histories could not be followed to their end")
	}
	if reached[dueIsChosen] {
		account.Gaps = append(account.Gaps, "a choice decides whether a generation is compensated, so a lost compensation would not show; "+
			"show the choice in the record's outcome, or waive "+EverySealCompensated)
	}
	if missed[compensationsShown] {
		account.Unchecked = append(account.Unchecked, AtMostOneCompensation, EverySealCompensated)
	}
	if missed[outcomeShown] {
		account.Unchecked = append(account.Unchecked, SealedOutcomeUnchanged)
	}
	if reached[brokeDownAnyway] {
		account.Gaps = append(account.Gaps, "the gate broke down, and though "+GateAnswers+" is waived, nothing is known of what would follow")
	}
	if missed[invariantRan] {
		account.Unchecked = append(account.Unchecked, OwnInvariant)
	}
	if missed[atRestRan] {
		account.Unchecked = append(account.Unchecked, OwnAtRest)
	}
	if extent == OneHistory {
		return account
	}

	for _, need := range []struct {
		unmet bool
		gap   verdict.Gap
	}{
		{missed[yesAccepted], NoYesAccepted},
		{missed[openOneSealed], NothingSealed},
		{reached[hasAtRest] && missed[atRestRan], "the gate's at_rest was never run, as no history came to rest"},
		{reached[wantsActions] && missed[actionRan], "none of the gate's actions was ever sent"},
	} {
		if need.unmet {
			account.Untested = append(account.Untested, need.gap)
		}
	}
	if reached[barsActions] {
		account.Provided = []string{"no action is ever sent"}
	}

	account.Timed = reached[timeDecides]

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
	if reached[actionRan] && missed[pausedIn(Act)] {
		unmarked = append(unmarked, "each action")
	}
	switch {
	case reached[oneAtATime], noMarks && reached[callsAreWhole]:
		account.Provided = append(account.Provided, "calls never overlap")
	case noMarks:
		account.Gaps = append(account.Gaps, NeverPaused)
	case len(unmarked) == 1:
		account.Provided = append(account.Provided, unmarked[0]+" is atomic (it never paused)")
	case len(unmarked) > 1:
		last := len(unmarked) - 1
		account.Provided = append(account.Provided, strings.Join(unmarked[:last], ", ")+" and "+unmarked[last]+" are atomic (they never paused)")
	}
	if reached[clockless] {
		account.Provided = append(account.Provided, "time decides nothing (the gate's clock cannot be moved)")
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
	if reply.Clockless {
		out.Reach(clockless)
	}
	if reply.Timed {
		out.Reach(timeDecides)
	}
	if reply.Whole {
		out.Reach(callsAreWhole)
	}
	if l.Bounds.Overlap == 1 {
		out.Reach(oneAtATime)
	}
	if in.Kind == Background {
		out.Reach(backgroundRan)
	}
	l.witnessOwn(in, out)
	if isCall := in.Kind != Restart; isCall && (reply.Paused && !reply.Chooses || reply.Marked) {
		out.Reach(pausedIn(touch.Call.Kind))
	}
	switch {
	case reply.Error != "" && l.Contract.Waives(GateAnswers):
		out.Reach(brokeDownAnyway)
	case reply.Error != "":
		out.Break(GateAnswers, l.Bounds.InputName(touch.Call)+" is answered", reply.Error)
	case reply.Skipped && reply.Unsupported:
		out.Reach(restartDeclined)
	case reply.Skipped:
		out.Reach(stepSkipped)
	default:
		return
	}
	out.Halt()
}

// witnessOwn marks what the gate has of its own, and how much of that a step has run.
func (l *logPart) witnessOwn(in Input, out *effects) {
	own := l.Gate.Own()
	if own.Invariant {
		out.Reach(invariantRan)
	}
	if own.AtRest && !l.Contract.Waives(OwnAtRest) {
		out.Reach(hasAtRest)
	}
	switch {
	case in.Kind == Act:
		out.Reach(actionRan)
	case own.Actions != nil && l.Faults.Actions > 0:
		out.Reach(wantsActions)
	case own.Actions != nil:
		out.Reach(barsActions)
	}
}

func witnessShown(r Reading, out *effects) {
	if r.Compensates {
		out.Reach(compensationsShown)
	}
	if r.Outcome != "" {
		out.Reach(outcomeShown)
	}
}
