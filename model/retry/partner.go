package retry

import (
	"bytes"
	"crypto/sha256"
	"io"
	"math"
	"mime"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	// runawayCalls past the budget, a candidate is stopped: it is killed already, and may never stop itself.
	runawayCalls = 100
	maxBodyBytes = 64 << 20
)

// A Clock says which time a verdict shows.
type Clock string

const (
	Frozen Clock = "frozen" // moves only when the candidate sleeps, and by exactly that much
	Real   Clock = "real"
)

// A Partner answers a candidate's calls from a trace and notes all that the candidate does.
// It is safe for concurrent use.
type Partner struct {
	Key    string // the idempotency key that every attempt must carry
	Budget int

	mutex   sync.Mutex
	closed  bool
	verdict *Verdict
}

// A Request is one call as the partner sees it.
type Request struct {
	Key string
	Now time.Time // on the candidate's own calendar
	// bodySize and bodySum stand for a body that is compared but never kept.
	bodySize int
	bodySum  [sha256.Size]byte
}

// ReadRequest consumes an HTTP request. A body that breaks off counts as far as it got.
func ReadRequest(r *http.Request, now time.Time) Request {
	request := Request{Key: r.Header.Get("Idempotency-Key"), Now: now}
	if r.Body == nil {
		return request
	}
	defer r.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes))
	sum := sha256.New()
	if _, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); params["boundary"] != "" {
		sum.Write(bytes.ReplaceAll(body, []byte(params["boundary"]), nil)) // clients draw a new one each time
	} else {
		sum.Write(body)
	}
	rest, _ := io.Copy(sum, r.Body)
	if request.bodySize = len(body) + int(rest); request.bodySize > 0 {
		sum.Sum(request.bodySum[:0])
	}
	return request
}

// An attempt is one call and the wait that led up to it.
type attempt struct {
	Request
	before   wait
	response *Response
	demand   time.Duration // what its Retry-After asked for
	hung     wait          // how long the candidate waited for an answer that never came
}

// A wait is a stretch of time in which the candidate made no call.
type wait struct {
	slept  time.Duration // on the frozen clock; below zero if that is all the candidate asked for
	passed time.Duration // on the real clock
}

func (w wait) total() time.Duration { return add(max(w.slept, 0), w.passed) }

// add sums two durations of zero or more without overflow.
func add(a, b time.Duration) time.Duration { return a + min(b, math.MaxInt64-a) }

// note changes the verdict unless the replay is over, and says whether it goes on.
func (p *Partner) note(change func(*Verdict)) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed {
		return false
	}
	change(p.verdict)
	return true
}

// Call makes one attempt. If ok is false the replay is over, and the candidate must be stopped.
func (p *Partner) Call(request Request) (answer Answer, ok bool) {
	if strings.HasPrefix(request.Key, `"`) && request.Key == `"`+p.Key+`"` {
		request.Key = p.Key // the IETF draft sends the key as a quoted string
	}
	ok = p.note(func(v *Verdict) {
		answer = Answer{&exhausted, len(v.attempts) + 1, request.Now}
		if answer.Attempt <= len(v.script) {
			answer.Response = v.script[answer.Attempt-1]
		}
		v.attempts = append(v.attempts, attempt{request, v.after, answer.Response, answer.demand(), wait{}})
		v.after = wait{}
		if answer.Attempt >= p.Budget+runawayCalls {
			v.Stopped, p.closed = true, true
		}
	})
	return answer, ok
}

// Sleep moves the frozen clock. Its result is that of Call.
func (p *Partner) Sleep(d time.Duration) (ok bool) {
	return p.note(func(v *Verdict) {
		v.Clock = Frozen
		if v.after.slept <= 0 {
			v.after.slept = d
		} else {
			v.after.slept = add(v.after.slept, max(d, 0))
		}
	})
}

// Pass notes real time in which a candidate that we cannot freeze made no call.
func (p *Partner) Pass(d time.Duration) {
	p.note(func(v *Verdict) { v.after.passed += d })
}

// Hang notes how long the candidate waited on an attempt before it timed out.
func (p *Partner) Hang(attempt int, clock Clock, d time.Duration) {
	hung := wait{slept: d}
	if clock == Real {
		hung = wait{passed: d}
	}
	p.note(func(v *Verdict) { v.attempts[attempt-1].hung = hung })
}

// UseClock says which clock the verdict shows until the candidate calls Sleep. The default is Frozen.
func (p *Partner) UseClock(clock Clock) {
	p.note(func(v *Verdict) { v.Clock = clock })
}

// Fail notes that the candidate reported a failure to its own caller, as by an error or an exit code.
func (p *Partner) Fail(how string) {
	p.note(func(v *Verdict) { v.Failure = how })
}

// Stop ends the replay before the candidate has. With a reason, that breaks the time box.
func (p *Partner) Stop(reason string) {
	p.note(func(v *Verdict) { v.Stopped, v.overtime, p.closed = true, reason, true })
}

// Attach keeps the end of the candidate's own output for the report.
func (p *Partner) Attach(output string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.verdict.Output = output
}
