package partner

import (
	"math"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/verdict"
)

// A Clock says which time a verdict shows.
type Clock string

// The clocks.
const (
	Frozen Clock = "frozen" // moves only when the candidate sleeps, and by exactly that much
	Real   Clock = "real"
)

// ExitAllowance is the real time that a process may take to exit before that counts as a sleep.
const ExitAllowance = 500 * time.Millisecond

// A Record is all that the partner saw of one run. It holds no judgement.
type Record struct {
	Attempts []Attempt
	After    Wait // from the last attempt until the candidate returned
	Clock    Clock
	Zone     Zone // that the candidate ran in; zero if it was given none

	Stopped  bool   // the candidate did not end by itself
	Overtime string // why it was stopped, if that was for taking too long
	Failure  string // the error or exit code that it ended with
	Output   string // the end of what it printed
	Gaps     []verdict.Gap
}

// An Attempt is one call, and the wait that led up to it.
type Attempt struct {
	Request
	Response *incident.Response
	Before   Wait
	Hung     Wait // for an answer that never came
}

// A Wait is a stretch of time in which the candidate made no call.
type Wait struct {
	Slept  time.Duration // on the frozen clock; below zero if that is all the candidate asked for
	Passed time.Duration // on the real clock
}

// Total is the time on both clocks together.
func (w Wait) Total() time.Duration { return Add(w.Passed, w.Slept) }

// Add lengthens a duration of zero or more without overflow. It takes a negative addition for zero.
func Add(d, more time.Duration) time.Duration { return d + min(max(more, 0), math.MaxInt64-d) }
