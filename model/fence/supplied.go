package fence

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A Supply makes gates out of a user's code.
type Supply interface {
	// Straight returns a fresh gate that runs every history call by call, and so needs no dump.
	Straight(Config) Gate
	// Merging returns a fresh gate that takes equal dumps as one state, which makes a search finite.
	// If the code gives no dump, it is a straight one.
	Merging(Config) Gate
	// Command is what --gate was given, or empty for a gate that is not a command.
	Command() string
}

// The names of the witnesses that say how much of a supplied gate was seen.
const (
	CompensationsShown = "compensations-shown"
	OutcomeShown       = "outcome-shown"
	RestartDeclined    = "restart-declined"
	StepSkipped        = "step-skipped"
)

var gateWitnesses = []sim.Property{
	{Name: CompensationsShown, Kind: sim.Sometimes, Claim: "A record has a count of compensations."},
	{Name: OutcomeShown, Kind: sim.Sometimes, Claim: "A record has an outcome."},
	{Name: RestartDeclined, Kind: sim.Sometimes, Claim: "The gate declines a restart."},
	{Name: StepSkipped, Kind: sim.Sometimes, Claim: "A step is not tried, as the gate keeps breaking down."},
}

// A Turn is the fact that a supplied gate took an input.
type Turn struct {
	Input Input
	Reply Reply
}

// Turns picks the turns among facts.
func Turns(facts []any) (turns []Turn) {
	for _, fact := range facts {
		if turn, ok := fact.(Turn); ok {
			turns = append(turns, turn)
		}
	}
	return turns
}

func (s System) supplied() bool {
	_, builtIn := s.Gate.(builtInGate)
	return !builtIn
}

// Close ends what a supplied gate has running.
func (s System) Close() {
	if gate, ok := s.Gate.(interface{ Close() }); ok {
		gate.Close()
	}
}

// Wiring returns the design with the choices that describe the built-in gate at their defaults.
func (d Design) Wiring() Design {
	wiring := Default().Design
	wiring.Seal, wiring.Advice, wiring.Writers = d.Seal, d.Advice, d.Writers
	return wiring
}

// judgeTurn ends the history where a supplied gate cannot go on.
func (l *logPart) judgeTurn(in Input, touch Touch, out *effects) {
	if !l.supplied() {
		return
	}
	out.Note(Turn{in, touch.Reply})
	switch {
	case touch.Reply.Error != "":
		out.Break(GateAnswers, l.Bounds.InputName(touch.Call)+" is answered", touch.Reply.Error)
	case touch.Reply.Skipped && touch.Reply.Declined:
		out.Reach(RestartDeclined)
	case touch.Reply.Skipped:
		out.Reach(StepSkipped)
	default:
		return
	}
	out.Halt()
}

func witnessShown(r Reading, out *effects) {
	if r.Compensates {
		out.Reach(CompensationsShown)
	}
	if r.Outcome != "" {
		out.Reach(OutcomeShown)
	}
}

// Supplied says whether a table is that of a supplied gate.
func Supplied(table *sim.Table) bool {
	return slices.ContainsFunc(table.Properties, func(p sim.Property) bool { return p.Name == GateAnswers })
}
