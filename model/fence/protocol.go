// Package fence is the fence protocol, written once for every command to run.
//
// A planner opens a generation of an attempt, asks a slow side lane whether a retry is allowed, and
// seals the generation on its own clock. The lane's label may come late, twice or never. A sealed
// generation must not gain an authorization.
//
//	planner --open, seal--> log        log --opened, sealed, late-yes, decided--> planner
//	planner --classify--> lane --infer--> server --answer--> lane --label--> log
package fence

import (
	"fmt"
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/spans"
)

// The four nodes.
const (
	Planner = "planner"
	Lane    = "lane"
	Server  = "server"
	Log     = "log"
)

// Nodes lists them, in the order in which a diagram shows them.
var Nodes = []string{Planner, Lane, Server, Log}

// Of returns the budget of one of the Nodes.
func (r *Restarts) Of(node string) *int {
	return map[string]*int{Planner: &r.Planner, Lane: &r.Lane, Server: &r.Server, Log: &r.Log}[node]
}

// A Generation is one try of one attempt. Both count from 1.
type Generation struct{ Attempt, Number int }

// An Answer is what the server says about a retry.
type Answer string

// The answers. Only Yes should authorize.
const (
	Yes     Answer = "yes"
	No      Answer = "no"
	Unknown Answer = "unknown"
	// Misstamped is a yes whose hash is not that of the error being judged.
	Misstamped Answer = "misstamped"
	// Rogue is a bug in the lane: in place of a label it sends a seal of its own.
	Rogue Answer = "rogue"
)

// An Input is a message, or a step that a node takes by itself.
type Input struct {
	Kind   Kind
	Gen    Generation
	Answer Answer
	// N is the auth count in a Sealed, and the place among the running calls in an Append, a Resume or a TimeOut.
	N int
	// Of is the kind of call that a Resume or a TimeOut goes on with.
	Of Kind
	// How is the way in which a TimeOut goes.
	How Timeout
	// Choice is one more than the number that a Resume gives to a call that asked for a choice, and otherwise 0.
	Choice int
	// Span is how far a Wait moves the clock.
	Span time.Duration
	// Action is the gate's name for an Act, also in the Ask and the Resume of one.
	Action string
}

// A Timeout is a way in which a client library gives up on a statement.
type Timeout string

// The ways. In all but the last, the statement still lands.
const (
	// Once lets the client's next try through.
	Once Timeout = "once"
	// OnEveryTry loses each further try of the same statement.
	OnEveryTry Timeout = "on every try"
	// WithNoEffect loses the first try too.
	WithNoEffect Timeout = "with no effect"
)

// Kind is the word by which an input is known.
type Kind string

// The messages.
const (
	Open      Kind = "open"
	Opened    Kind = "opened"
	Classify  Kind = "classify"
	Infer     Kind = "infer"
	Answered  Kind = "answer"
	Label     Kind = "label"
	Seal      Kind = "seal"
	RogueSeal Kind = "rogue-seal"
	Sealed    Kind = "sealed"
	LateYes   Kind = "late-yes"
	Decided   Kind = "decided"
	// Declined answers a seal that changed nothing, under SealMayDecline.
	Declined Kind = "declined"
	// Act is one of a supplied gate's own requests.
	Act Kind = "action"
)

// The own steps.
const (
	RetryTimer Kind = "retry-timer"
	SealTimer  Kind = "seal-timer"
	Decide     Kind = "decide"
	Stray      Kind = "stray"
	Append     Kind = "append"
	Flush      Kind = "flush"
	Restart    Kind = "restart"
	// Relay makes the outside call for a note in the outbox, and Clear then removes the note.
	Relay Kind = "relay"
	Clear Kind = "clear"
	// Expire forgets a sealed record whose time is up.
	Expire Kind = "expire"
	// Wait makes the clock of a supplied gate jump.
	Wait Kind = "wait"
	// Resume takes a running call a step further, as Append does with a label of the built-in gate.
	Resume     Kind = "resume"
	Background Kind = "background"
	// TimeOut has the client library of a running call give up on its statement.
	TimeOut Kind = "time-out"
	// Ask puts an Act in flight.
	Ask Kind = "send"
	// SealAgain and GiveUp are the planner's two ways to go on after a declined seal.
	SealAgain Kind = "seal-again"
	GiveUp    Kind = "give-up"
)

// IsCall says that an input of this kind starts a call of the gate.
func (k Kind) IsCall() bool {
	return slices.Contains(CallKinds, k)
}

// CallKinds are the kinds that start a call.
var CallKinds = []Kind{Open, Label, Seal, RogueSeal, Background, Act}

// Route returns the sender and the receiver of a message.
func (k Kind) Route() (from, to string) {
	switch k {
	case Open, Seal:
		return Planner, Log
	case Classify:
		return Planner, Lane
	case Infer:
		return Lane, Server
	case Answered:
		return Server, Lane
	case Label, RogueSeal, Act:
		return Lane, Log
	}
	return Log, Planner
}

// GenerationName is "g2", or "a1.g2" where there are several attempts.
func (b Bounds) GenerationName(g Generation) string {
	if b.Attempts == 1 {
		return fmt.Sprintf("g%d", g.Number)
	}
	return fmt.Sprintf("%s.g%d", b.attemptName(g.Attempt), g.Number)
}

// attemptName is empty where there is only one.
func (b Bounds) attemptName(attempt int) string {
	if b.Attempts == 1 {
		return ""
	}
	return fmt.Sprintf("a%d", attempt)
}

// resumed is the call that a Resume or a TimeOut goes on with.
func (in Input) resumed() Input {
	return Input{Kind: in.Of, Gen: in.Gen, Answer: in.Answer, N: in.N, Action: in.Action}
}

// InputName words an input. Saved traces hold these names, so they must not change.
func (b Bounds) InputName(in Input) string {
	g := b.GenerationName(in.Gen)
	switch {
	case in.Choice > 0:
		choice := in.Choice - 1
		in.Choice = 0
		return fmt.Sprintf("%s with choice %d", b.InputName(in), choice)
	case in.Kind == Wait:
		return fmt.Sprintf("%s(%s)", Wait, spans.Text(in.Span))
	case in.Kind == Resume:
		return "resume " + b.InputName(in.resumed())
	case in.Kind == TimeOut:
		return fmt.Sprintf("time out %s %s", b.InputName(in.resumed()), in.How)
	case in.Kind == Ask:
		return "send " + b.InputName(Input{Kind: Act, Gen: in.Gen, Action: in.Action})
	case in.Kind == Act && in.N == 0:
		return fmt.Sprintf("%s(%s)", in.Action, g)
	case in.Gen == Generation{} && in.N == 0:
		return string(in.Kind)
	case in.Kind == Sealed:
		return fmt.Sprintf("%s(%s, %d)", in.Kind, g, in.N)
	case in.N > 0:
		return fmt.Sprintf("%s #%d", b.InputName(Input{Kind: in.Kind, Gen: in.Gen, Answer: in.Answer, Action: in.Action}), in.N+1)
	case in.Answer != "":
		return fmt.Sprintf("%s(%s, %s)", in.Kind, g, in.Answer)
	}
	return fmt.Sprintf("%s(%s)", in.Kind, g)
}
