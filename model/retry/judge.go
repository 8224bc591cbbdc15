package retry

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// A Rule is a reason to kill a candidate.
type Rule string

const (
	AttemptBudget         Rule = "attempt-budget"
	KeyDrift              Rule = "key-drift"
	NoAttempt             Rule = "no-attempt"
	TraceExhausted        Rule = "trace-exhausted"
	RetriedFinalStatus    Rule = "retried-final-status"
	NotRecovered          Rule = "not-recovered"
	BodyDrift             Rule = "body-drift"
	IgnoredRetryAfter     Rule = "ignored-retry-after"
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
	// ExitAllowance is the real time that a process may take to exit before that counts as a sleep.
	ExitAllowance = 500 * time.Millisecond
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
	charged := map[string]bool{}
	for i := range v.attempts {
		n, a := i+1, &v.attempts[i]
		v.judgeCall(trace, n, a)
		if n > 1 {
			v.judgeRetry(n, a, &v.attempts[i-1])
		}
		v.Recovered = v.Recovered || a.response.succeeded()
		// The partner is honest: it carries an operation out once for each key.
		if (a.response.succeeded() || a.response.Charged) && (a.Key == "" || !charged[a.Key]) {
			charged[a.Key] = true
			if v.Charges++; v.Charges > 1 {
				v.kill(DoubleCharge, n, "an earlier attempt had charged, and no shared key told the partner so")
			}
		}
	}
	if v.overtime != "" {
		v.kill(TimeBox, v.Calls(), "%s", v.overtime)
	}
	if !v.Stopped {
		v.judgeEnding(trace)
	}
}

func (v *Verdict) judgeCall(trace *Trace, n int, a *attempt) {
	if n > trace.Budget {
		v.kill(AttemptBudget, n, "max_attempts is %d", trace.Budget)
	}
	if a.Key == "" {
		v.kill(KeyDrift, n, "it sent no Idempotency-Key")
	} else if a.Key != trace.Key {
		v.kill(KeyDrift, n, "it sent the key %.80q, not %.80q", a.Key, trace.Key)
	}
	if a.response == &exhausted {
		v.kill(TraceExhausted, n, "the trace has no response left")
	}
}

func (v *Verdict) judgeRetry(n int, a, previous *attempt) {
	if first := &v.attempts[0]; a.bodySum != first.bodySum {
		v.kill(BodyDrift, n, "its body of %d bytes is not the first attempt's, of %d", a.bodySize, first.bodySize)
	}
	if previous.response.final {
		v.kill(RetriedFinalStatus, n, "it retried after %v, which is final%s", previous.response, conflictHint(previous.response))
	}
	slack := frozenSlack
	if v.Clock == Real {
		slack = realSlack
	}
	if waited := a.before.total(); waited < previous.demand-slack {
		v.kill(IgnoredRetryAfter, n, "it waited %v where Retry-After asked for %v",
			waited.Round(time.Millisecond), previous.demand.Round(time.Millisecond))
	}
	// A wait that the partner named says nothing of the candidate's own backoff.
	if named := previous.response.retryAfter; a.before.slept > named.delay {
		v.backedOff = true
	} else if v.backedOff && named.form == absent {
		v.kill(BackoffCollapsed, n, "it waited %v after longer waits", a.before.slept)
	}
}

func (v *Verdict) judgeEnding(trace *Trace) {
	n := v.Calls()
	if n == 0 {
		v.kill(NoAttempt, 0, "it never called the partner")
		return
	}
	last := v.attempts[n-1].response
	if left := v.script[min(n, trace.Budget, len(v.script)):min(trace.Budget, len(v.script))]; !last.final && !v.Recovered {
		if i := slices.IndexFunc(left, (*Response).IsFinal); i >= 0 && left[i].succeeded() {
			v.kill(NotRecovered, n, "it gave up after %v, and attempt %d of %d would have succeeded%s", last, n+i+1, trace.Budget, conflictHint(last))
		}
	}
	if v.after.slept > 0 {
		v.kill(SleptAfterLastAttempt, n, "it slept %v with no attempt to follow", v.after.slept)
	} else if v.after.passed > ExitAllowance {
		v.kill(SleptAfterLastAttempt, n, "it ran on for %v of real time with no attempt to follow", v.after.passed.Round(time.Millisecond))
	}
	if last.succeeded() && v.Failure != "" {
		v.kill(FailedAfterSuccess, n, "it was answered %v and still failed: %s", last, v.Failure)
	}
}

// conflictHint names the setting behind a kill over a 409, which partners use in two senses.
func conflictHint(r *Response) string {
	switch {
	case r.Status != http.StatusConflict:
		return ""
	case r.Final != nil:
		return fmt.Sprintf(` (the response says "final": %t)`, r.final)
	case r.final:
		return ` (if this partner's 409 means "still in progress", set "conflict": "in-progress" in the trace)`
	}
	return ` (the trace says "conflict": "in-progress")`
}
