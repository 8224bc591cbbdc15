// Package live makes a pure fence.Gate out of a user's running code. It reaches a state by a reset
// and the shortest known calls, and checks all along that the code is what its dumps claim.
package live

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/fencesim/fencesim/model/fence"
)

// A Driver talks to one instance of a user's gate.
type Driver interface {
	// Exchange answers requests in order. It stops after a response with an Error, and then expects
	// a reset. With an error of its own, it returns the responses that came before. Ahead allows it
	// to send a request before the last is answered.
	Exchange(requests []Request, ahead bool) ([]Response, error)
	Close()
}

// Stopped is a driver's error that no call is to blame for, such as an interrupt.
type Stopped struct{ Cause error }

func (s Stopped) Error() string { return s.Cause.Error() }
func (s Stopped) Unwrap() error { return s.Cause }

// An Op is what a request asks for.
type Op string

// The ops.
const (
	Reset      Op = "reset"
	Open       Op = "open"
	Label      Op = "label"
	Seal       Op = "seal"
	Resume     Op = "resume"
	Read       Op = "read"
	Restart    Op = "restart"
	Background Op = "background"
	Dump       Op = "dump"
	// Act, Invariant and AtRest are only sent to a gate that has named them.
	Act       Op = "action"
	Invariant Op = "invariant"
	AtRest    Op = "at_rest"
	// Advance is only sent to a gate that CanClock.
	Advance Op = "advance"
	// Settle is only sent by a driver, to a gate that CanSettle.
	Settle Op = "settle"
	// Abandon is only sent by a driver, to a gate that CanAbandon.
	Abandon Op = "abandon"
	// Overdue is only sent by a driver, to a gate that CanOverdue.
	Overdue Op = "overdue"
	// Patience and TimeOut are only sent by a driver, to a gate that CanTimeOut.
	Patience Op = "patience"
	TimeOut  Op = "time_out"
)

// A Request is one line of the gate protocol.
type Request struct {
	Op         Op     `json:"op"`
	Call       int    `json:"call,omitempty"`
	Attempt    string `json:"attempt,omitempty"`
	Generation int    `json:"generation,omitempty"`
	Hash       string `json:"hash,omitempty"`
	Label      string `json:"label,omitempty"`
	Name       string `json:"name,omitempty"`
	// Millis is how far an advance moves the clock.
	Millis int64 `json:"ms,omitempty"`
	// Now is the Unix time, in milliseconds, to which an advance sets the clock of a gate on a store.
	Now int64 `json:"now,omitempty"`
	// Vain, in a reset, has all that responses have named so, for the driver to forget.
	Vain string `json:"-"`
	// Afresh, in a reset, has a driver really run what follows, though it could infer that from like steps.
	Afresh bool `json:"-"`
	// Choice, from 0, is what a resume tells a call that paused with Choices. Chosen says that there is one.
	Choice int  `json:"-"`
	Chosen bool `json:"-"`
	// Timeout, in the resume of a call that is Impatient, has its client give up on its statement.
	Timeout fence.Timeout `json:"-"`
}

// maxChoices limits the ways in which one choice can go.
const maxChoices = 1000

// The hash of the error being judged, and that of another.
const (
	rightHash = "9f2c41d7"
	wrongHash = "03be86a5"
)

func naming(op Op, g fence.Generation) Request {
	return Request{Op: op, Attempt: "a" + strconv.Itoa(g.Attempt), Generation: g.Number}
}

// request is what a gate is sent for an input that is no resume.
func request(in fence.Input) (r Request) {
	switch in.Kind {
	case fence.Open:
		r = naming(Open, in.Gen)
		r.Hash = rightHash
	case fence.Seal, fence.RogueSeal:
		r = naming(Seal, in.Gen)
	case fence.Label:
		r = naming(Label, in.Gen)
		r.Hash = rightHash
		r.Label = string(in.Answer)
		if in.Answer == fence.Misstamped {
			r.Hash = wrongHash
			r.Label = string(fence.Yes)
		}
	case fence.Wait:
		r = Request{Op: Advance, Millis: in.Span.Milliseconds()}
	case fence.Act:
		r = naming(Act, in.Gen)
		r.Name = in.Action
	default:
		r.Op = Op(in.Kind)
	}
	return r
}

func (r Request) String() string {
	switch {
	case r.Op == Advance:
		return fmt.Sprintf("advance(%d ms)", r.Millis)
	case r.Attempt == "":
		return string(r.Op)
	case r.Hash == wrongHash:
		return fmt.Sprintf("label(%s, %d, yes with another hash)", r.Attempt, r.Generation)
	case r.Op == Act:
		return fmt.Sprintf("%s(%s, %d)", r.Name, r.Attempt, r.Generation)
	case r.Op == Label:
		return fmt.Sprintf("label(%s, %d, %s)", r.Attempt, r.Generation, r.Label)
	}
	return fmt.Sprintf("%s(%s, %d)", r.Op, r.Attempt, r.Generation)
}

// A Response is a gate's answer to a request.
type Response struct {
	Result, Status       string
	Auths, Compensations Count
	// State and Outcome are JSON in which equal values are equal text.
	State, Outcome string
	// Saw is a digest of all that this step of an unfinished call could have read. It spares the call
	// from being known by the whole dump. A State, which is all that it remembers, goes before it.
	Saw string
	// Choices is the number of ways in which a paused call can go on, if it leaves that to the search.
	// A choice is no pause: nothing else gets in before it is made.
	Choices int
	// Busy is for a choice among instances with no memory, of which some are free. That many come before those.
	Busy int
	// Gap says what the gate cannot vouch for. It makes a pass inconclusive.
	Gap string
	// Can is what a gate names in its reply to a reset.
	Can Abilities
	// Actions are the names in that reply, with a space between.
	Actions string
	// Broken says how an invariant or an at_rest fails.
	Broken string
	// Declined says that a seal has changed nothing.
	Declined bool
	// Clock says that the request read the clock.
	Clock bool
	// Traffic is a digest of all that a step has exchanged with a store. It includes the time if the store has read that.
	Traffic string
	// Glanced says that a call has paused only because it read the clock, and has done nothing else in this step.
	Glanced bool
	// Impatient says that the call waits for a statement on which its client library may give up.
	Impatient bool
	// Vain names the lines of a round that the call has repeated to no effect, with a space between.
	// Forgot says that such rounds have just been dropped from its State.
	Vain   string
	Forgot bool
	// Timers, in a dump, has the time that is left on each of them. JoinTimers words it.
	Timers string
	// Call is the call that the reply belongs to, from a gate that CanOverlap. Only drivers read it.
	Call int

	Paused, Blocked, Failed, Unsupported bool
	// Marked says that the call passed a pause which its gate left out, because no other call could tell.
	Marked bool

	Error string
	// Crashed and Hung say that the Error cost a new process, or a long wait.
	Crashed, Hung bool
	// Killed says that a signal caused the crash, so it may have come from outside.
	Killed bool
	// Did words what the gate did, for the reader of a trace.
	Did string
}

// Abilities is a set of the additions to the protocol that a gate understands.
type Abilities uint16

// The abilities.
const (
	CanChoose Abilities = 1 << iota
	CanOverlap
	CanSettle
	CanAbandon
	CanInvariant
	CanAtRest
	CanClock
	CanOverdue
	CanTimeOut
	// KeepsRealClock is for a driver whose jumps reach the gate's store, but perhaps not its process.
	KeepsRealClock
	// HidesReadings is for a driver that cannot tell whether the clock was read, and so always says that it was.
	HidesReadings
)

// Has says whether the set holds an ability.
func (a Abilities) Has(ability Abilities) bool { return a&ability != 0 }

// A Count is a number that a response may leave out.
type Count struct {
	N     int
	Given bool
}

func (r Response) running() bool { return r.Paused || r.Blocked }

// fits says what is wrong with a response. For a resume, op is that of the call.
func (r Response) fits(op Op) error {
	isCall := op == Open || op == Label || op == Seal || op == Background || op == Act
	_, isStatus := statuses[r.Status]
	var expected string
	switch {
	case r.Error != "", r.Unsupported && (op == Restart || op == Background || op == Dump || op == Advance):
	case r.Unsupported:
		return fmt.Errorf("the gate declined %s, but only restart, background and dump are optional", op)
	case (r.running() || r.Failed) && !isCall:
		return fmt.Errorf("%s cannot pause, block or fail", op)
	case r.Declined && (op != Seal || r.Failed || r.Auths.Given):
		return fmt.Errorf(`only a seal can be declined, and it then gives no "auths", but this was the reply to %s`, op)
	case r.Broken != "" && op != Invariant && op != AtRest:
		return fmt.Errorf(`"broken" answers only an invariant or an at_rest, not %s`, op)
	case r.running() && (r.Failed || r.Declined || r.Result != "" || r.Auths.Given):
		return fmt.Errorf("the reply to %s both pauses the call and ends it", op)
	case r.Choices != 0 && (!r.Paused || r.Blocked || r.Choices < 0 || r.Choices > maxChoices):
		return fmt.Errorf(`"choices" goes with "paused", and is a whole number from 1 to %d`, maxChoices)
	case r.running(), r.Failed, r.Declined:
	case op == Label && r.Result != string(fence.Accept) && r.Result != string(fence.Duplicate) && r.Result != string(fence.Reject):
		expected = `a "result" of accept, duplicate or reject`
	case op == Read && !isStatus:
		expected = `a "status" of absent, open or sealed`
	case (op == Seal || op == Read) && (!r.Auths.Given || r.Auths.N < 0):
		expected = `"auths", a whole number from 0`
	case op == Dump && r.State == "":
		expected = `a "state"`
	}
	if expected != "" {
		return fmt.Errorf("the reply to %s needs %s, but it %s", op, expected, r)
	}
	return nil
}

var statuses = map[string]fence.Status{"absent": fence.StatusAbsent, "open": fence.StatusOpen, "sealed": fence.StatusSealed}

func (r Response) reading() fence.Reading {
	return fence.Reading{
		Record:  fence.Record{Status: statuses[r.Status], Auths: r.Auths.N, Compensations: r.Compensations.N},
		Outcome: r.Outcome, Compensates: r.Compensations.Given,
	}
}

// String words what a caller sees of a response. Two that read alike are the same answer.
func (r Response) String() string {
	switch {
	case r.Error != "":
		return "broke down: " + r.Error
	case r.Unsupported, r.Declined:
		return "was declined"
	case r.Broken != "":
		return "was false: " + r.Broken
	case r.Blocked:
		return "was blocked"
	case r.Choices > 0:
		return fmt.Sprintf("asked for a choice among %d", r.Choices)
	case r.Paused:
		return "paused"
	case r.Failed:
		return "failed"
	case r.Status != "":
		return fmt.Sprintf("gave status %s, auths %d, compensations %d, outcome %s", r.Status, r.Auths.N, r.Compensations.N, cmp.Or(r.Outcome, "null"))
	case r.Result != "":
		return "returned " + r.Result
	case r.Auths.Given:
		return fmt.Sprintf("returned %d", r.Auths.N)
	}
	return "returned nothing"
}
