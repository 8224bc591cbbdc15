// Package partner answers a candidate's calls from a script, and records all that the candidate does.
package partner

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/verdict"
)

const (
	// RunawayCalls past the budget, a candidate is stopped: it is killed already, and may never stop itself.
	RunawayCalls = 100
	// DefaultMaxIdle is the real time that code on the frozen clock has to get from one call to the next.
	DefaultMaxIdle = 10 * time.Second
)

// A Zone is a time zone, in hours east of UTC.
type Zone int

// Code that takes an HTTP date for local time comes back hours early in the east, and hours late in the west.
const (
	East Zone = 9
	West Zone = -5
)

// A Partner serves one run. It is safe for concurrent use.
type Partner struct {
	Trace  *incident.Trace
	script []*incident.Response
	zone   Zone

	mutex    sync.Mutex
	record   Record
	wait     Wait // since the last call
	hanging  int  // the attempt that the candidate is waiting on, if any
	returned bool
	closed   bool
}

// New makes a partner that takes its terms from the trace and its answers from the script.
func New(trace *incident.Trace, script []*incident.Response, zone Zone) *Partner {
	return &Partner{Trace: trace, script: script, zone: zone, record: Record{Clock: Frozen, Attempts: make([]Attempt, 0, len(script))}}
}

// note changes the record unless the run is over, and says whether the run goes on.
func (p *Partner) note(change func(*Record)) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed {
		return false
	}
	change(&p.record)
	return true
}

// Call makes one attempt. If ok is false the run is over, and the candidate must be stopped.
func (p *Partner) Call(request Request) (answer Answer, ok bool) {
	if incident.Unquote(request.Key) == p.Trace.Key {
		request.Key = p.Trace.Key
	}
	ok = p.note(func(r *Record) {
		answer = Answer{incident.Exhausted, len(r.Attempts) + 1, request.Now}
		if answer.Attempt <= len(p.script) {
			answer.Response = p.script[answer.Attempt-1]
		}
		r.Attempts = append(r.Attempts, Attempt{Request: request, Response: answer.Response, Before: p.wait})
		r.After = Wait{}
		p.wait = Wait{}
		p.hanging = 0
		if answer.Attempt >= p.Trace.Budget+RunawayCalls {
			r.Stopped = true
			p.closed = true
		}
	})
	return answer, ok
}

// Sleep moves the frozen clock. Its result is that of Call.
func (p *Partner) Sleep(d time.Duration) (ok bool) {
	return p.note(func(r *Record) {
		r.Clock = Frozen
		if p.wait.Slept <= 0 {
			p.wait.Slept = d
		} else {
			p.wait.Slept = Add(p.wait.Slept, d)
		}
	})
}

// Pass notes time in which the candidate made no call. While it waits for an answer, that time is
// no part of its backoff.
func (p *Partner) Pass(clock Clock, d time.Duration) {
	p.note(func(r *Record) {
		wait := &p.wait
		if p.hanging > 0 {
			wait = &r.Attempts[p.hanging-1].Hung
		}
		if clock == Real {
			wait.Passed += d
		} else if d > 0 {
			wait.Slept = Add(max(wait.Slept, 0), d)
		}
	})
}

// UseClock says which clock the verdict shows until the candidate calls Sleep. The default is Frozen.
func (p *Partner) UseClock(clock Clock) {
	p.note(func(r *Record) { r.Clock = clock })
}

// SendsADate says whether a response of this run has a Retry-After in the form of a date.
func (p *Partner) SendsADate() bool {
	return slices.ContainsFunc(p.script, func(r *incident.Response) bool { return r.RetryAfter().Form == incident.AsDate })
}

// UseZone gives the time zone for a candidate that can be put in one.
func (p *Partner) UseZone() Zone {
	p.note(func(r *Record) { r.Zone = p.zone })
	return p.zone
}

// Return notes that the candidate has returned to its caller, with a failure or with "". What it
// left running may still call, but nobody waits for that, so time counts only if a call follows.
func (p *Partner) Return(failure string) {
	p.note(func(r *Record) {
		r.Failure = failure
		r.After = p.wait
		p.returned = true
	})
}

// Miss notes something that could not be run or seen, so that the run is no ship.
func (p *Partner) Miss(gap verdict.Gap) {
	p.note(func(r *Record) { r.Gaps = append(r.Gaps, gap) })
}

// Stop ends the run before the candidate has. With a reason, that breaks the time box.
func (p *Partner) Stop(reason string) {
	p.note(func(r *Record) {
		r.Stopped = true
		r.Overtime = reason
		p.closed = true
	})
}

// Attach keeps the end of the candidate's own output for the report.
func (p *Partner) Attach(output string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.record.Output = output
}

// Close ends the run and gives its record.
func (p *Partner) Close() Record {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.closed = true
	if !p.returned {
		p.record.After = p.wait
	}
	return p.record
}

// Watch gives a context that ends, with the run stopped, once a candidate on the frozen clock has
// made no call for maxIdle of real time. Its sleeps take no real time, so it is spinning or stuck.
func (p *Partner) Watch(ctx context.Context, maxIdle time.Duration) (context.Context, context.CancelFunc) {
	const ticks = 10
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		var calls, idle int
		for tick := time.Tick(max(maxIdle/ticks, 1)); idle < ticks; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			idle++
			p.note(func(r *Record) {
				if len(r.Attempts) > calls || r.Clock == Real || p.hanging > 0 {
					idle = 0
				}
				calls = len(r.Attempts)
			})
		}
		p.Stop(fmt.Sprintf("it made no call for %v of real time, though its sleeps take none; if it is only slow, raise --max-idle or Case.MaxIdle", maxIdle))
	}()
	return ctx, cancel
}
