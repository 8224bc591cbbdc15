package fence

import (
	"slices"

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
)

// SuppliedProperties are what a supplied gate brings: GateProperties, and the witnesses that
// AccountFor reads.
var SuppliedProperties = slices.Concat(GateProperties, []sim.Property{
	{Name: compensationsShown, Kind: sim.Sometimes, Claim: "A record has a count of compensations."},
	{Name: outcomeShown, Kind: sim.Sometimes, Claim: "A record has an outcome."},
	{Name: restartDeclined, Kind: sim.Sometimes, Claim: "The gate declines a restart."},
	{Name: stepSkipped, Kind: sim.Sometimes, Claim: "A step is not tried, as the gate keeps breaking down."},
})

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
func AccountFor(table *sim.Table, marks sim.Marks, _ Extent) (account Account) {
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
		account.Unchecked = append(account.Unchecked, AtMostOneCompensation)
	}
	if missed[outcomeShown] {
		account.Unchecked = append(account.Unchecked, SealedOutcomeUnchanged)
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
