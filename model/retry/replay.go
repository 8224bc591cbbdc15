package retry

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/partner"
	"github.com/fencesim/fencesim/internal/verdict"
)

// DefaultTimeBox is the real time that a candidate has for one replay.
const DefaultTimeBox = 90 * time.Minute

// A Verdict is what one replay showed.
type Verdict struct {
	Outcome   Outcome
	Kills     []Breach      // each broken rule once, in the order in which they broke
	Gaps      []verdict.Gap // sentences that say what was not run or seen
	Clock     partner.Clock // "frozen" or "real"
	Charges   int           // how many times the partner carried the operation out
	Recovered bool          // some attempt succeeded
	Stopped   bool          // the candidate did not end by itself
	Failure   string        // the error or exit code that the candidate ended with
	Output    string        // the end of what it printed

	script    []*Response
	record    partner.Record
	age       time.Duration // from the first attempt to the end of the last
	backedOff bool          // the candidate has waited of its own accord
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
//
// Code that takes an HTTP date for local time can look right on one side of Greenwich, behind a
// least or a greatest wait of its own. So where time is free, a ship is tried on the other side too.
func play(ctx context.Context, trace *Trace, script []*Response, candidate Candidate, timeBox time.Duration) (*Verdict, error) {
	east, err := playIn(ctx, partner.East, trace, script, candidate, timeBox)
	if err != nil || east.Outcome != Ship || east.Clock == partner.Real || !east.mayDependOnZone() {
		return east, err
	}
	return playIn(ctx, partner.West, trace, script, candidate, timeBox)
}

func (v *Verdict) mayDependOnZone() bool {
	return v.record.Zone != 0 && slices.ContainsFunc(v.record.Attempts, func(a partner.Attempt) bool {
		return a.Response.RetryAfter().Form == incident.AsDate
	})
}

func playIn(ctx context.Context, zone partner.Zone, trace *Trace, script []*Response, candidate Candidate, timeBox time.Duration) (*Verdict, error) {
	p := partner.New(trace, script, zone)
	boxed, cancel := context.WithTimeout(ctx, timeBox)
	defer cancel()
	err := candidate.Run(boxed, p)
	switch {
	case ctx.Err() != nil:
		p.Stop("")
	case boxed.Err() != nil:
		p.Stop(fmt.Sprintf("it was still running after %v of real time", timeBox))
	case err != nil:
		return nil, err
	}
	record := p.Close()
	v := &Verdict{Clock: record.Clock, Stopped: record.Stopped, Failure: record.Failure, Output: record.Output, script: script, record: record}
	v.judge(trace)

	evidence := verdict.Evidence{Broken: len(v.Kills) > 0}
	evidence.Miss(record.Gaps...)
	if v.Stopped {
		evidence.Miss("the candidate was stopped before it ended")
	}
	v.Outcome = outcomeOf(evidence)
	v.Gaps = evidence.Gaps
	return v, nil
}

// Calls is the number of attempts that the candidate made.
func (v *Verdict) Calls() int { return len(v.record.Attempts) }

// Elapsed is the time on the verdict's clock at the end.
func (v *Verdict) Elapsed() time.Duration {
	timeline := v.Timeline()
	if len(timeline) == 0 {
		return 0
	}
	last := timeline[len(timeline)-1]
	return partner.Add(last.At, last.Lasted)
}

// An Event is a call or, if it has no Response, a wait.
type Event struct {
	At, Lasted time.Duration
	Attempt    int
	Key        string
	Response   *Response
	Resend     bool // the HTTP library sent the previous call again, which spends no budget
}

// Timeline lists the calls and waits on the verdict's clock. Sleeps in a row are one wait.
func (v *Verdict) Timeline() []Event {
	var events []Event
	var now time.Duration
	record := func(event Event) {
		if event.Response != nil || event.Lasted != 0 {
			event.At = now
			now = partner.Add(now, event.Lasted)
			events = append(events, event)
		}
	}
	for i, a := range v.record.Attempts {
		record(Event{Lasted: v.shown(a.Before)})
		record(Event{Lasted: v.shown(a.Hung), Attempt: i + 1, Key: a.Key, Response: a.Response, Resend: v.isResend(i + 1)})
	}
	record(Event{Lasted: v.shown(v.record.After)})
	return events
}

func (v *Verdict) shown(w partner.Wait) time.Duration {
	if v.Clock == partner.Real {
		return w.Passed
	}
	return w.Slept
}
