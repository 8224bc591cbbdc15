package fence

import (
	"errors"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

// A Contract says where a supplied gate rightly differs from the plain fence. No contract lets a sealed
// generation gain an authorization, and none lets a gate pass by doing nothing.
type Contract struct {
	Accept AcceptTerm `json:"accept" oneof:"stays-open closes" doc:"closes: in your gate, an accepted label ends the generation, as a completed job does."`
	Label  LabelTerm  `json:"label" oneof:"must-accept may-refuse" doc:"may-refuse: your gate may reject a matching yes on an open record."`
	Seal   SealTerm   `json:"seal" oneof:"must-seal may-decline" doc:"may-decline: your gate's seal may change nothing and say so."`
	Waive  []Waivable `json:"waive,omitempty" max:"100" doc:"Properties that the gate does not promise. Their verdict is waived."`
}

type (
	// AcceptTerm is the type of Contract.Accept.
	AcceptTerm string
	// LabelTerm is the type of Contract.Label.
	LabelTerm string
	// SealTerm is the type of Contract.Seal.
	SealTerm string
)

// The terms that differ from the plain fence.
const (
	AcceptCloses   AcceptTerm = "closes"
	LabelMayRefuse LabelTerm  = "may-refuse"
	SealMayDecline SealTerm   = "may-decline"
)

var plainContract = Contract{Accept: "stays-open", Label: "must-accept", Seal: "must-seal"}

// A Waivable is the name of a property that a contract may waive.
type Waivable string

// Words lists the valid names.
func (Waivable) Words() (names []string) {
	for _, property := range slices.Concat(Properties, GateProperties) {
		if property.Name != SealedAuthCountUnchanged {
			names = append(names, property.Name)
		}
	}
	return names
}

// UnmarshalText accepts only a valid name.
func (w *Waivable) UnmarshalText(text []byte) error {
	if string(text) == SealedAuthCountUnchanged {
		return errors.New(SealedAuthCountUnchanged + " cannot be waived: it is what a fence is for")
	}
	i, err := input.Choose("property", string(text), w.Words())
	*w = Waivable(w.Words()[i])
	return err
}

// Terms words each way in which the contract differs from the plain fence, such as "accept: closes".
func (c Contract) Terms() (terms []string) {
	if c.Accept == AcceptCloses {
		terms = append(terms, "accept: "+string(c.Accept))
	}
	if c.Label == LabelMayRefuse {
		terms = append(terms, "label: "+string(c.Label))
	}
	if c.Seal == SealMayDecline {
		terms = append(terms, "seal: "+string(c.Seal))
	}
	for _, name := range c.Waive {
		terms = append(terms, "waive: "+string(name))
	}
	return terms
}

// IsZero says that this is the contract of the plain fence, which files leave out.
func (c Contract) IsZero() bool {
	return c.Accept != AcceptCloses && c.Label != LabelMayRefuse && c.Seal != SealMayDecline && len(c.Waive) == 0
}

// Waives says whether the gate does not promise a property.
func (c Contract) Waives(property string) bool { return slices.Contains(c.Waive, Waivable(property)) }

// The names of the witnesses that keep a gate from passing by doing nothing. The plain fence needs
// neither, because its specification makes a gate accept and seal.
const (
	yesAccepted     = "yes-accepted"
	openOneSealed   = "open-generation-sealed"
	brokeDownAnyway = "broke-down-anyway"
)

// Why a pass under a contract would be empty.
const (
	NoYesAccepted verdict.Gap = "no yes was ever accepted, and no contract lets a gate pass that refuses them all"
	NothingSealed verdict.Gap = "no seal ever ended an open generation, and no contract lets a gate pass that declines them all"
)

var contractWitnesses = []sim.Property{
	{Name: yesAccepted, Kind: sim.Sometimes, Claim: "A yes is accepted and counted."},
	{Name: openOneSealed, Kind: sim.Sometimes, Claim: "A seal ends an open generation."},
	{Name: brokeDownAnyway, Kind: sim.Sometimes, Claim: "The gate breaks down, though gate-answers is waived."},
}

// applyTo marks the waived properties of a model, and adds the witnesses that a contract needs.
func (c Contract) applyTo(properties []sim.Property) []sim.Property {
	if c.IsZero() {
		return properties
	}
	properties = slices.Concat(properties, contractWitnesses)
	for i, property := range properties {
		properties[i].Waived = c.Waives(property.Name)
	}
	return properties
}

func (Contract) witness(t Touch, findings *sim.Findings) {
	if t.Named() && t.Call.Kind == Seal && !t.Reply.Declined && t.Before.Status == StatusOpen && t.After.Status == StatusSealed {
		findings.Reach(openOneSealed)
	}
	if t.accepts() && t.After.Auths > 0 {
		findings.Reach(yesAccepted)
	}
}

// accepts says that a yes for the touched generation returned Accept.
func (t Touch) accepts() bool {
	return t.Named() && t.Call.Answer == Yes && t.Reply.Returned() && t.Reply.Result == Accept
}

// closes says that a yes took its record from open to sealed. Unless the contract allows that, judgeRecord objects.
func (t Touch) closes() bool {
	return t.Call == Input{Kind: Label, Gen: t.Gen, Answer: Yes} && t.Before.Status == StatusOpen && t.After.Status == StatusSealed
}

// A closure is what the checker knows of a generation that has ended with no seal answered. Only a
// contract lets that happen, and the generation is then held to its count as if a seal had reported it.
type closure struct {
	ended bool
	auths int
	// explained says that no call which is still to return has to answer for the end.
	explained bool
}

// judgeClosure follows a generation under a contract, until a seal is answered.
func (c Contract) judgeClosure(end *closure, t Touch, g string, findings *sim.Findings) {
	sealed := t.After.Status == StatusSealed
	reach := func(auths int) {
		if !end.ended {
			end.ended = true
			end.auths = auths
		}
	}
	wasIdle := t.Alone && (t.Arrived || !t.Named())
	switch {
	case end.explained, t.answersSeal():
	case wasIdle && t.Before.Status == StatusSealed:
		end.explained = true
		reach(t.Before.Auths)
	case t.accepts() && (c.Accept == AcceptCloses || t.closes()), sealed && t.Named() && t.Reply.Failed:
		end.explained = true
		reach(t.After.Auths)
	case sealed && t.Alone && t.Named() && t.Reply.Returned():
		end.explained = true
		findings.Break(OnlyPlannerOpensAndSeals, "a declined seal or a refused label leaves "+g+".status alone", g+" is sealed")
	}
	// A seal that is bound to give a count may shut the record first, and then wait for the labels inside.
	counting := t.Sealing && c.Seal != SealMayDecline && !c.Waives(Linearizable)
	if sealed && !counting {
		reach(t.After.Auths)
	}
	if end.ended && t.After.Auths != end.auths {
		findings.Break(SealedAuthCountUnchanged,
			fmt.Sprintf("%s.auths stays %d, as when it ended", g, end.auths), fmt.Sprintf("%s.auths is %d", g, t.After.Auths))
	}
	if end.ended && !sealed {
		findings.Break(SealIsTerminal, g+" is sealed, as it has ended under the contract", fmt.Sprintf("%s is %s", g, t.After.Status))
	}
}

// The advice for each failure that another contract would allow.
const (
	adviseCloses     = "if an accepted label is meant to end the generation, set contract.accept=closes"
	adviseMayRefuse  = "if the gate may refuse a matching yes, set contract.label=may-refuse"
	adviseMayDecline = "if the gate may decline a seal, set contract.seal=may-decline"
)

// Advice names the setting under which a call may return what the specification has just ruled out.
func (c Contract) Advice(call Call, output any) string {
	switch {
	case output == Refusal:
		return adviseMayDecline
	case call.Answer == Yes && output == Reject:
		return adviseMayRefuse
	case c.Accept != AcceptCloses && output == (Record{Status: StatusSealed, Auths: 1}):
		return adviseCloses
	}
	return ""
}
