package fence

import (
	"cmp"
	"fmt"

	"github.com/fencesim/fencesim/sim"
)

// The names of the properties.
const (
	SealedAuthCountUnchanged  = "sealed-auth-count-unchanged"
	SealIsTerminal            = "seal-is-terminal"
	AtMostOneAuth             = "at-most-one-auth"
	OnlyMatchingYesAuthorizes = "only-matching-yes-authorizes"
	AtMostOneCompensation     = "at-most-one-compensation"
	OnlyPlannerOpensAndSeals  = "only-planner-opens-and-seals"
	Linearizable              = "linearizable"
	EveryGenerationSeals      = "every-generation-seals"
	EverySealCompensated      = "every-seal-compensated"
	SealedOutcomeUnchanged    = "sealed-outcome-unchanged"
	GateAnswers               = "gate-answers"
	OwnInvariant              = "own-invariant"
	OwnAtRest                 = "own-at-rest"
)

// Properties are the promises of a fence, the gravest first.
var Properties = []sim.Property{
	{Name: SealedAuthCountUnchanged, Claim: "A sealed generation never gains or loses an authorization."},
	{Name: SealIsTerminal, Claim: "Once its seal is answered, a generation is sealed for good."},
	{Name: AtMostOneAuth, Claim: "A generation is authorized at most once."},
	{Name: OnlyMatchingYesAuthorizes, Claim: "Only a yes for that very generation and error authorizes it."},
	{Name: AtMostOneCompensation, Claim: "A generation is compensated at most once."},
	{Name: OnlyPlannerOpensAndSeals, Claim: "Only the planner's open and seal of a generation change its status."},
	{Name: Linearizable, Claim: "The log answers as a correct fence would, one call at a time."},
	{Name: EveryGenerationSeals, Kind: sim.AtRest, Claim: "Every generation that is started gets sealed."},
}

// GateProperties are the further promises of a supplied gate.
var GateProperties = []sim.Property{
	{Name: SealedOutcomeUnchanged, Claim: "Once its seal is answered, a generation's outcome never changes."},
	{Name: GateAnswers, Claim: "The gate answers every call, with no error, crash, hang or deadlock."},
	sealsCompensated,
	{Name: OwnInvariant, Claim: "What the gate's invariant states is true after every step."},
	trueAtRest,
}

var trueAtRest = sim.Property{Name: OwnAtRest, Kind: sim.AtRest, Claim: "What the gate's at_rest states is true in the end."}

// sealsCompensated is a promise of the built-in gate too, where its compensation is an outside call.
var sealsCompensated = sim.Property{
	Name: EverySealCompensated, Kind: sim.AtRest, Claim: "A sealed generation ends with the compensation that it gets when nothing fails.",
}

// sealMemory is what the checker knows of a generation's seal.
type sealMemory struct {
	answered bool
	count    int
	outcome  string
	// late and changed outlast their step only under RememberLate.
	late, changed bool
	past          past
	ghost         ghost
	closure       closure
}

// judge holds one generation to every property but linearizability.
func (s *System) judge(g Generation) sim.Observer[sealMemory, Touch] {
	observer := sim.Observer[sealMemory, Touch]{
		Watches: []sim.Address{s.address(Log, g)},
		Hears:   func(t Touch) bool { return t.Gen == g },
		Observe: func(seal sealMemory, t Touch, findings *sim.Findings) sealMemory {
			t = seal.ghost.see(t)
			if s.dues != nil {
				seal.past = s.dues.follow(seal.past, t)
			}
			seal.witness(t, findings)
			if !s.Contract.IsZero() {
				s.Contract.witness(t, findings)
			}
			if !s.Contract.IsZero() && !seal.answered {
				s.Contract.judgeClosure(&seal.closure, t, s.Bounds.GenerationName(g), findings)
			}
			seal.judge(t, s.Bounds.GenerationName(g), findings)
			s.judgeRecord(t, findings)
			if seal.late && seal.changed {
				findings.Reach(RatioBelowOne)
			}
			if !s.RememberLate {
				seal.late, seal.changed = false, false
			}
			return seal
		},
	}
	if s.dues != nil {
		observer.AtRest = func(seal sealMemory, log any, findings *sim.Findings) { s.dues.judge(g, seal, log, findings) }
	}
	return observer
}

// answersSeal says that a seal of the touched generation returned a count, whoever sent it.
func (t Touch) answersSeal() bool {
	return t.Named() && (t.Call.Kind == Seal || t.Call.Kind == RogueSeal) && t.Reply.Returned() && !t.Reply.Declined
}

func (seal *sealMemory) judge(t Touch, g string, findings *sim.Findings) {
	if !seal.answered && t.answersSeal() {
		seal.answered = true
		seal.count = t.Reply.Auths
		seal.outcome = t.After.Outcome
		seal.closure = closure{}
	}
	if seal.answered && t.After.Outcome != seal.outcome {
		findings.Break(SealedOutcomeUnchanged,
			fmt.Sprintf("%s.outcome stays %s, as at its seal", g, cmp.Or(seal.outcome, "null")),
			fmt.Sprintf("%s.outcome is %s", g, cmp.Or(t.After.Outcome, "null")))
	}
	if seal.answered && t.After.Auths != seal.count {
		seal.changed = true
		findings.Break(SealedAuthCountUnchanged,
			fmt.Sprintf("%s.auths stays %d, as its seal reported", g, seal.count), fmt.Sprintf("%s.auths is %d", g, t.After.Auths))
	}
	if seal.ghost.stands && seal.answered && t.answersSeal() && t.Reply.Auths != seal.count {
		seal.changed = true
		findings.Break(SealedAuthCountUnchanged,
			fmt.Sprintf("%s.auths stays %d, as its seal reported", g, seal.count), fmt.Sprintf("another seal reports %d", t.Reply.Auths))
	}
	if seal.answered && t.After.Status != StatusSealed {
		findings.Break(SealIsTerminal, g+" is sealed, as its seal was answered", fmt.Sprintf("%s is %s", g, t.After.Status))
	}
}

func (s *System) judgeRecord(t Touch, findings *sim.Findings) {
	g := s.Bounds.GenerationName(t.Gen)
	restart := t.Call.Kind == Restart
	byYes := t.Call == Input{Kind: Label, Gen: t.Gen, Answer: Yes}
	if t.After.Auths > 1 {
		findings.Break(AtMostOneAuth, g+".auths is at most 1", fmt.Sprintf("%s.auths is %d", g, t.After.Auths))
	}
	if t.After.Compensations > 1 {
		findings.Break(AtMostOneCompensation, g+".compensations is at most 1", fmt.Sprintf("%s.compensations is %d", g, t.After.Compensations))
	}
	if t.After.Auths > t.Before.Auths && !restart && !byYes {
		findings.Break(OnlyMatchingYesAuthorizes,
			fmt.Sprintf("only label(%s, yes) raises %s.auths", g, g), s.Bounds.InputName(t.Call)+" raised it")
	}
	byPlanner := t.Named() && (t.Call.Kind == Open || t.Call.Kind == Seal)
	allowed := byPlanner || restart && t.Before.Status != StatusAbsent || t.closes() && s.Contract.Accept == AcceptCloses
	if t.After.Status == t.Before.Status || allowed {
		return
	}
	observed := fmt.Sprintf("%s made it %s", s.Bounds.InputName(t.Call), t.After.Status)
	if t.closes() {
		observed += "; " + adviseCloses
	}
	findings.Break(OnlyPlannerOpensAndSeals, fmt.Sprintf("only the planner's open(%s) and seal(%s) change %s.status", g, g, g), observed)
}
