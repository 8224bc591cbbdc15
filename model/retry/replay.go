package retry

import (
	"context"
	"fmt"
	"time"
)

// DefaultTimeBox is the real time that a candidate has for one replay.
const DefaultTimeBox = 90 * time.Minute

// A Candidate is retry code on trial.
type Candidate interface {
	// Run performs the operation once against the partner, and returns soon after ctx ends.
	// An error means that the candidate could not be tried at all.
	Run(ctx context.Context, partner *Partner) error
}

// An Outcome is the answer to "may this ship?".
type Outcome string

const (
	Ship         Outcome = "ship"
	Kill         Outcome = "kill"
	Inconclusive Outcome = "inconclusive" // an interrupt or a limit came first
)

// A Verdict is what one replay showed.
type Verdict struct {
	Outcome   Outcome
	Kills     []Breach // each broken rule once, in the order in which they broke
	Clock     Clock
	Charges   int    // how many times the partner carried the operation out
	Recovered bool   // some attempt succeeded
	Stopped   bool   // the candidate did not end by itself
	Failure   string // the error or exit code that the candidate ended with
	Output    string // the end of what it printed

	script    []*Response
	attempts  []attempt
	after     wait   // since the last call
	overtime  string // why the time box broke
	backedOff bool   // the candidate has waited of its own accord
}

// Replay runs a candidate against a trace and judges it. The time box is in real time.
func Replay(ctx context.Context, trace *Trace, candidate Candidate, timeBox time.Duration) (*Verdict, error) {
	script := make([]*Response, len(trace.Responses))
	for i := range script {
		script[i] = &trace.Responses[i]
	}
	return play(ctx, trace, script, candidate, timeBox)
}

// play is Replay with other responses than the trace's own.
func play(ctx context.Context, trace *Trace, script []*Response, candidate Candidate, timeBox time.Duration) (*Verdict, error) {
	verdict := &Verdict{Clock: Frozen, script: script, attempts: make([]attempt, 0, len(script))}
	partner := &Partner{Key: trace.Key, Budget: trace.Budget, verdict: verdict}
	boxed, cancel := context.WithTimeout(ctx, timeBox)
	defer cancel()
	if err := candidate.Run(boxed, partner); err != nil && boxed.Err() == nil {
		return nil, err
	}
	interrupted := ctx.Err() != nil
	if interrupted {
		partner.Stop("")
	} else if boxed.Err() != nil {
		partner.Stop(fmt.Sprintf("it was still running after %v of real time", timeBox))
	}
	partner.note(func(*Verdict) { partner.closed = true })

	verdict.judge(trace)
	switch {
	case len(verdict.Kills) > 0:
		verdict.Outcome = Kill
	case verdict.Stopped:
		verdict.Outcome = Inconclusive
	default:
		verdict.Outcome = Ship
	}
	return verdict, nil
}

// Calls is the number of attempts that the candidate made.
func (v *Verdict) Calls() int { return len(v.attempts) }

// Elapsed is the time on the verdict's clock at the end.
func (v *Verdict) Elapsed() time.Duration {
	timeline := v.Timeline()
	if len(timeline) == 0 {
		return 0
	}
	last := timeline[len(timeline)-1]
	return add(last.At, max(last.Lasted, 0))
}

// An Event is a call or, if it has no Response, a wait.
type Event struct {
	At, Lasted time.Duration
	Attempt    int
	Key        string
	Response   *Response
}

// Timeline lists the calls and waits on the verdict's clock. Sleeps in a row are one wait.
func (v *Verdict) Timeline() []Event {
	var events []Event
	var now time.Duration
	record := func(event Event) {
		if event.Response != nil || event.Lasted != 0 {
			event.At, now = now, add(now, max(event.Lasted, 0))
			events = append(events, event)
		}
	}
	for i, a := range v.attempts {
		record(Event{Lasted: v.shown(a.before)})
		record(Event{Lasted: v.shown(a.hung), Attempt: i + 1, Key: a.Key, Response: a.response})
	}
	record(Event{Lasted: v.shown(v.after)})
	return events
}

func (v *Verdict) shown(w wait) time.Duration {
	if v.Clock == Real {
		return w.passed
	}
	return w.slept
}
