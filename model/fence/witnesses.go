package fence

import (
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

// The names of the witnesses.
const (
	LabelThenSeal         = "label-then-seal"
	SealThenLabel         = "seal-then-label"
	LateYesArrives        = "late-yes"
	DuplicateYesAfterSeal = "duplicate-yes-after-seal"
	RestartAsksAgain      = "duplicate-yes-then-planner-restart"
	LaneRestartInFlight   = "lane-restart-in-flight"
	ServerRestartInFlight = "server-restart-in-flight"
	LogRestartInFlight    = "log-restart-in-flight"

	LateLabel     = "late-label"
	RatioBelowOne = "ratio-below-one"
)

// NoLateYes is why a pass that never reached LateYesArrives is none.
const NoLateYes verdict.Gap = "no sealed generation ever got a late yes, so the fence was never put to the test"

// Witnesses are the orders that a pass must have met to mean much.
var Witnesses = []sim.Property{
	{Name: LabelThenSeal, Kind: sim.Sometimes, Claim: "A yes is accepted, and then the seal counts it."},
	{Name: SealThenLabel, Kind: sim.Sometimes, Claim: "A label arrives after the seal."},
	{Name: LateYesArrives, Kind: sim.Sometimes, Claim: "A yes arrives or is appended after the seal."},
	{Name: DuplicateYesAfterSeal, Kind: sim.Sometimes, Claim: "A yes is counted by the seal, and another arrives after it."},
	{Name: RestartAsksAgain, Kind: sim.Sometimes, Claim: "After that, the planner restarts and sends classify again."},
	{Name: LaneRestartInFlight, Kind: sim.Sometimes, Claim: "The lane restarts while it waits for an answer."},
	{Name: ServerRestartInFlight, Kind: sim.Sometimes, Claim: "The server restarts while it is busy."},
	{Name: LogRestartInFlight, Kind: sim.Sometimes, Claim: "The log restarts during a call."},
}

// ratioWitnesses tell the acceptance ratio apart from 1, and its denominator from 0, without counting.
var ratioWitnesses = []sim.Property{
	{Name: LateLabel, Kind: sim.Sometimes, Claim: "A label arrives or is appended after the seal."},
	{Name: RatioBelowOne, Kind: sim.Sometimes, Claim: "A generation gets a late label, and its count changes."},
}

// witness needs no memory beyond the seal's, so it adds no states.
func (seal *sealMemory) witness(t Touch, findings *sim.Findings) {
	late := seal.answered && t.Named() && t.Call.Kind == Label
	yes := t.Call.Answer == Yes
	seal.late = seal.late || late
	for _, w := range []struct {
		name    string
		reached bool
	}{
		{LabelThenSeal, !seal.answered && t.answersSeal() && t.Reply.Auths > 0},
		{LateLabel, late},
		{LateYesArrives, late && yes},
		{SealThenLabel, late && t.Arrived},
		{DuplicateYesAfterSeal, late && t.Arrived && yes && seal.count > 0},
	} {
		if w.reached {
			findings.Reach(w.name)
		}
	}
}

// A cue is a fact for the one witness that spans two nodes.
type cue struct {
	gen  Generation
	kind int
}

const (
	yesRepeated = iota
	askedAgain
)

func (s *System) restartWitness(g Generation) sim.Observer[bool, cue] {
	return sim.Observer[bool, cue]{
		Watches: []sim.Address{s.address(Log, g), s.address(Planner, g)},
		Hears:   func(c cue) bool { return c.gen == g },
		Observe: func(repeated bool, c cue, findings *sim.Findings) bool {
			if repeated && c.kind == askedAgain {
				findings.Reach(RestartAsksAgain)
			}
			return c.kind == yesRepeated
		},
	}
}
