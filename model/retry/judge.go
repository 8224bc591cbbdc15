package retry

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/partner"
)

// A Rule is a reason to kill a candidate.
type Rule string

// The rules. docs/retry.md says exactly what breaks each.
const (
	AttemptBudget         Rule = "attempt-budget"
	KeyDrift              Rule = "key-drift"
	NoAttempt             Rule = "no-attempt"
	TraceExhausted        Rule = "trace-exhausted"
	RetriedFinalStatus    Rule = "retried-final-status"
	NotRecovered          Rule = "not-recovered"
	BodyDrift             Rule = "body-drift"
	IgnoredRetryAfter     Rule = "ignored-retry-after"
	OversleptRetryAfter   Rule = "overslept-retry-after"
	PastDeadline          Rule = "past-deadline"
	SleptAfterLastAttempt Rule = "slept-after-last-attempt"
	BackoffCollapsed      Rule = "backoff-collapsed"
	TimeBox               Rule = "time-box"
	DoubleCharge          Rule = "double-charge"
	FailedAfterSuccess    Rule = "failed-after-success"
)

const (
	// A wait may fall this far short of a Retry-After: code rounds to milliseconds, and real timers are coarser.
	frozenSlack = time.Millisecond
	realSlack   = 20 * time.Millisecond
	// atOnce is the real time that a program may take to connect anew and send a request again.
	atOnce = 40 * time.Millisecond

	// A client's own backoff may well be longer than a Retry-After. So a wait is far too long only if
	// it is over longWait, and over oversleepFactor times both what was asked and all the time so far.
	// That passes a backoff that has grown to an hour, and catches 5 s read as 5,000 or in the wrong zone.
	longWait        = 5 * time.Minute
	oversleepFactor = 10
)

// A Breach is a broken rule and the first attempt that broke it, or 0 if there was no attempt.
type Breach struct {
	Rule    Rule   `json:"rule"`
	Attempt int    `json:"attempt"`
	Detail  string `json:"detail"`
}

// Rules lists the rules that were broken.
func (v *Verdict) Rules() []Rule {
	var rules []Rule
	for _, breach := range v.Kills {
		rules = append(rules, breach.Rule)
	}
	return rules
}

func (v *Verdict) kill(rule Rule, attempt int, format string, args ...any) {
	if !slices.ContainsFunc(v.Kills, func(b Breach) bool { return b.Rule == rule }) {
		v.Kills = append(v.Kills, Breach{rule, attempt, fmt.Sprintf(format, args...)})
	}
}

func (v *Verdict) judge(trace *Trace) {
	done := ledger{}
	spent := 0
	for i := range v.record.Attempts {
		a := &v.record.Attempts[i]
		n := i + 1
		if !v.isResend(n) {
			spent++
		}
		if spent > trace.Budget {
			v.kill(AttemptBudget, n, "max_attempts is %d", trace.Budget)
		}
		v.judgeCall(trace, n, a)
		if n > 1 {
			v.judgeRetry(n, a)
			v.judgeWait(trace, n, a)
		}
		v.age = partner.Add(v.age, a.Hung.Total())
		v.Recovered = v.Recovered || a.Response.Succeeded()
		if (a.Response.Succeeded() || a.Response.Charged) && done.charges(a.Request) {
			v.Charges++
		}
		if v.Charges > 1 {
			v.kill(DoubleCharge, n, "an earlier attempt had charged, and no shared key told the partner so")
		}
	}
	if v.record.Overtime != "" {
		v.kill(TimeBox, v.Calls(), "%s", v.record.Overtime)
	}
	if !v.Stopped {
		v.judgeEnding(trace)
	}
}

// isResend says whether call n came at once, on a new connection, after a reused one was reset. HTTP
// libraries such as net/http and curl do that unseen by the retry code, since the server may only
// have closed an idle connection. So it spends no budget and is no backoff. Every other rule applies.
func (v *Verdict) isResend(n int) bool {
	if n < 2 {
		return false
	}
	previous, a := &v.record.Attempts[n-2], &v.record.Attempts[n-1]
	return previous.Reused && previous.Response.Error == incident.Reset && !a.Reused && a.Before.Slept == 0 && a.Before.Passed < atOnce
}

// A ledger holds the marks by which an honest partner knows a request that it has carried out.
type ledger map[mark]bool

type mark struct{ key, method, target string }

// charges enters a request that took effect, and says whether that effect was a new one. A repeat is
// known by its key or, with an idempotent method, by its target: a PUT to a new URL is a new charge.
func (l ledger) charges(r partner.Request) bool {
	if incident.IsSafe(r.Method) {
		return false
	}
	byKey := mark{key: r.Key}
	byTarget := mark{method: r.Method, target: r.Target}
	repeated := r.Key != "" && l[byKey] || incident.IsIdempotent(r.Method) && l[byTarget]
	l[byKey] = true
	l[byTarget] = true
	return !repeated
}

func (v *Verdict) judgeCall(trace *Trace, n int, a *partner.Attempt) {
	switch {
	case a.Key == trace.Key || incident.IsIdempotent(a.Method):
	case a.Key != "":
		v.kill(KeyDrift, n, "it sent the key %.80q, not %.80q", a.Key, trace.Key)
	case a.OtherKeyHeader != "":
		v.kill(KeyDrift, n, `it sent no %s (if the partner reads %.80[2]s, set "key_header": %.80[2]q in the trace)`, trace.HeaderOfKey(), a.OtherKeyHeader)
	default:
		v.kill(KeyDrift, n, "it sent no %s", trace.HeaderOfKey())
	}
	if a.Response == incident.Exhausted {
		v.kill(TraceExhausted, n, "the trace has no response left")
	}
}

func (v *Verdict) judgeRetry(n int, a *partner.Attempt) {
	if first := v.record.Attempts[0].Body; a.Body.Sum != first.Sum {
		v.kill(BodyDrift, n, "its body of %d bytes is not the first attempt's, of %d", a.Body.Size, first.Size)
	}
	if previous := v.record.Attempts[n-2].Response; previous.IsFinal() {
		v.kill(RetriedFinalStatus, n, "it retried after %v, which is final%s", previous, conflictHint(previous))
	}
}

// judgeWait judges the wait that led up to attempt n.
func (v *Verdict) judgeWait(trace *Trace, n int, a *partner.Attempt) {
	previous := &v.record.Attempts[n-2]
	asked := previous.Response.RetryAfter()
	waited := a.Before.Total()
	slack := frozenSlack
	if v.Clock == partner.Real {
		slack = realSlack
	}
	if least := asked.Least(previous.Now); waited < least-slack {
		v.kill(IgnoredRetryAfter, n, "it waited %v where Retry-After asked for %v%s", v.round(a.Before), least.Round(time.Millisecond), v.zoneHint(asked))
	}
	if asked.Given() && waited > longWait && waited/oversleepFactor > max(asked.Longest(), v.age) {
		v.kill(OversleptRetryAfter, n, "it waited %v where Retry-After asked for %v%s", v.round(a.Before), asked.Longest(), v.zoneHint(asked))
	}
	v.age = partner.Add(v.age, waited)
	if v.age > trace.KeyLife() {
		v.kill(PastDeadline, n, "it called %v after its first attempt, and the partner may forget a key after %v", v.age.Round(time.Second), trace.KeyLife())
	}
	// A wait that the partner named says nothing of the candidate's own backoff.
	if a.Before.Slept > asked.Longest() {
		v.backedOff = true
	} else if v.backedOff && !asked.Given() && !v.isResend(n) {
		v.kill(BackoffCollapsed, n, "it waited %v after longer waits", a.Before.Slept)
	}
}

func (v *Verdict) judgeEnding(trace *Trace) {
	n := v.Calls()
	if n == 0 {
		v.kill(NoAttempt, 0, "it never called the partner")
		return
	}
	last := v.record.Attempts[n-1].Response
	if missed := v.missedSuccess(trace); missed > 0 {
		v.kill(NotRecovered, n, "it gave up after %v, and attempt %d of %d would have succeeded%s", last, missed, trace.Budget, conflictHint(last))
	}
	if after := v.record.After; after.Slept > 0 {
		v.kill(SleptAfterLastAttempt, n, "it slept %v with no attempt to follow", after.Slept)
	} else if after.Passed > partner.ExitAllowance {
		v.kill(SleptAfterLastAttempt, n, "it ran on for %v of real time with no attempt to follow", after.Passed.Round(time.Millisecond))
	}
	if last.Succeeded() && v.Failure != "" {
		v.kill(FailedAfterSuccess, n, "it was answered %v and still failed: %s", last, v.Failure)
	}
}

// missedSuccess gives the attempt at which any careful client would have succeeded had it gone on, or 0.
// Such a client keeps to the budget and the deadline, and stops wherever it may. That includes once half
// of the deadline has gone, because the next wait of a backoff that doubles would end past it.
func (v *Verdict) missedSuccess(trace *Trace) int {
	age := v.age
	if age > trace.KeyLife()/2 {
		return 0
	}
	for n := v.Calls(); !v.Recovered && n < min(trace.Budget, len(v.script)); n++ {
		failure := v.script[n-1]
		age = partner.Add(age, failure.RetryAfter().Longest())
		if !failure.NeedsRetry() || age > trace.KeyLife() {
			break
		}
		if v.script[n].Succeeded() {
			return n + 1
		}
	}
	return 0
}

// round gives a wait as the timeline shows it.
func (v *Verdict) round(w partner.Wait) time.Duration { return v.shown(w).Round(time.Millisecond) }

// zoneHint names the usual cause of a wrong wait for a date.
func (v *Verdict) zoneHint(asked incident.RetryAfter) string {
	if asked.Form != incident.AsDate || v.record.Zone == 0 {
		return ""
	}
	return fmt.Sprintf(" (the date is in GMT, and the candidate ran at UTC%+d)", v.record.Zone)
}

// conflictHint names the setting behind a kill over a 409, which partners use in two senses.
func conflictHint(r *Response) string {
	switch {
	case r.Status != http.StatusConflict:
		return ""
	case r.Final != nil:
		return fmt.Sprintf(` (the response says "final": %t)`, *r.Final)
	case r.IsFinal():
		return ` (if this partner's 409 means "still in progress", set "conflict": "in-progress" in the trace)`
	}
	return ` (the trace says "conflict": "in-progress")`
}
