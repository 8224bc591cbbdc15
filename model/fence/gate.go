package fence

import "github.com/fencesim/fencesim/sim"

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
	Read(GateState, Generation) Reading
	// Describe gives what a trace should show of a generation besides its record and running calls.
	Describe(GateState, Generation) []sim.Field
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

	// Failed says that the gate gave the call up, which may have taken effect.
	Failed bool
	// Error says how the gate broke down: it reported an error, crashed, hung or deadlocked.
	Error string
	// Skipped says that the step was not taken, so nothing is known of what follows it.
	// Declined says that this was the gate's own choice.
	Skipped, Declined bool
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
