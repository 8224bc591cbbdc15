package fence

import (
	"context"
	"time"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/sim"
)

// A Gate is the code at the log's door, as a pure machine: the same state and request always give
// the same next state and reply.
type Gate interface {
	// Scope says which generations share one state.
	Scope() Scope
	// Empty is the first state of the generations in one scope.
	Empty(generations []Generation) GateState
	// Do takes an Open, Label, Seal, RogueSeal or Restart, or one of the gate's own steps.
	Do(GateState, Input) (GateState, Reply)
	// Steps lists the gate's own steps, such as the appends of its running calls.
	Steps(GateState) []sim.OwnStep[Input]
	// Running lists the unfinished calls that name a generation, oldest first. Those of a
	// background job name the zero Generation.
	Running(GateState, Generation) []Input
	// Load says how busy the gate is, which decides whether another call can start.
	Load(GateState) Load
	// Read returns a generation's record, and changes nothing.
	Read(GateState, Generation) Reading
	// Describe gives what a trace should show of a generation besides its record and running calls.
	Describe(GateState, Generation) []sim.Field

	// Own says what a supplied gate has beyond the calls of every fence. It may have to run the gate.
	Own() Own
	// Invariant and AtRest return how the gate's own promise fails in a state, or "" if it holds or is not made.
	Invariant(GateState) string
	AtRest(GateState) string

	// Properties are the gate's own promises and witnesses, beyond those of every fence.
	Properties() []sim.Property
	// HasBackground says whether the budget faults.background applies to it.
	HasBackground() bool
	// HasClients says whether it reaches a store through libraries, so that faults.timeouts applies to it.
	HasClients() bool
	// Verify tests, after a completed search, that the gate really is the pure machine it seemed.
	Verify(context.Context, Histories) error
	// Assumes words what a pass still takes on trust after that.
	Assumes() []string
	// Gaps are what the gate could not vouch for so far. AccountFor has the gaps that marks show.
	Gaps() []verdict.Gap
	// SlowDown says whether an error may be due to a shortcut that the gate took. If so, the later
	// gates of its supply do without it, and the work should start again on one of them.
	SlowDown() bool
	// OnProgress has the gate say now and then how far it is, since its steps may be far slower than an engine's.
	OnProgress(tell func(string))
	// Close ends what the gate has running. A later step starts it again.
	Close()
}

// Histories gives Verify the turns of each counterexample, and of this many random histories.
type Histories func(random int) [][]Turn

// A Load is how busy a gate is.
type Load struct {
	// Unfinished counts the running calls of one scope.
	Unfinished int
	// Choosing says that a call waits for a choice, in the middle of a step, or that only a wait can follow.
	Choosing bool
	// Barred are the kinds of call that need not start now, as other histories show the same.
	Barred []Kind
	// Timer is the time that is left on a supplied gate's next timer, or 0.
	Timer time.Duration
	// Timed says that time may decide something.
	Timed bool
	// Early says that a wait would come before the planner has started, and so would make nothing late.
	Early bool
}

// A GateState is any comparable value.
type GateState any

// Scope is how far the effects of one call can reach. The narrower it is, the faster the search.
type Scope uint8

// The scopes.
const (
	OneGeneration Scope = iota
	OneAttempt
	Everything
)

// A Record is what the log holds for a generation.
type Record struct {
	Status               Status
	Auths, Compensations int
}

// A Reading is a record as a gate shows it.
type Reading struct {
	Record
	// Outcome is JSON that must not change once the seal is answered, or empty.
	Outcome string
	// Compensates says that a supplied gate gave a count of compensations.
	Compensates bool
}

// Status is the stage of a record.
type Status uint8

// The statuses.
const (
	StatusAbsent Status = iota
	StatusOpen
	StatusSealed
)

func (s Status) String() string { return [...]string{"absent", "open", "sealed"}[s] }

// A Reply is how a step left the call that it was part of.
type Reply struct {
	// Paused says that the call is still running.
	Paused bool
	// Result is that of a label, and Auths that of a seal.
	Result Result
	Auths  int
	// Stale says that a label met the fence.
	Stale bool
	// Why gives the gate's reason, for the reader of a trace.
	Why string
	// CalledOut says that the built-in gate made an outside call to compensate.
	CalledOut bool
	// Renews names a record that was sealed once more, so that its time to live starts again.
	Renews Generation
	// Lapsed says that a sealed record which vanished in this step did so because time has passed.
	// It is then judged as sealed until something writes it again.
	Lapsed bool

	// Live says that running code gave the reply. Only such a reply has the fields below.
	Live bool
	// Chooses says that the call is Paused only to be given a choice, so no other can get in.
	Chooses bool
	// Marked says that the call passed a pause which the gate left out, because no other call could tell.
	Marked bool
	// Timed says that time may decide something, and Rewinds that the step has used the clock.
	Timed, Rewinds bool
	// Clockless says that the gate keeps the real clock, so that no time passes for it.
	Clockless bool
	// Whole says that the user vouches that calls never overlap.
	Whole bool
	// Failed says that the gate gave the call up, which may have taken effect.
	Failed bool
	// Error says how the gate broke down: it reported an error, crashed, hung or deadlocked.
	Error string
	// Skipped says that the step was not taken, so nothing is known of what follows it.
	// Unsupported says that this was the gate's own choice.
	Skipped, Unsupported bool
	// Declined says that a seal has changed nothing, and so has no count.
	Declined bool
	// Did words what a supplied gate did, such as its SQL and where it paused.
	Did string
}

// Returned says that the call has ended with an answer.
func (r Reply) Returned() bool { return !r.Paused && !r.Failed && !r.Skipped && r.Error == "" }

// A Result is what a label call returns.
type Result string

// The results.
const (
	Accept    Result = "accept"
	Duplicate Result = "duplicate"
	Reject    Result = "reject"
)
