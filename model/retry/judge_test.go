package retry

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// traceOf makes a trace from its responses in YAML, with any other keys after them.
func traceOf(t testing.TB, budget int, responses string) *Trace {
	t.Helper()
	trace, err := Parse("trace.yaml", fmt.Appendf(nil, "idempotency_key: k\nmax_attempts: %d\nresponses: %s", budget, responses))
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

type candidateFunc func(context.Context, *Partner)

func (f candidateFunc) Run(ctx context.Context, p *Partner) error { f(ctx, p); return nil }

// acts is a candidate that does as it is told: "call", "key=K", "body=B", "fail", a sleep, or "real=D".
func acts(script string) Candidate {
	return candidateFunc(func(_ context.Context, p *Partner) {
		for _, act := range strings.Fields(script) {
			switch verb, value, _ := strings.Cut(act, "="); verb {
			case "call":
				p.Call(Request{Key: p.Key})
			case "key":
				p.Call(Request{Key: value})
			case "body":
				r, _ := http.NewRequest("POST", "/", strings.NewReader(value))
				r.Header.Set("Idempotency-Key", p.Key)
				p.Call(ReadRequest(r, time.Time{}))
			case "fail":
				p.Fail("exit status 1")
			case "real":
				d, _ := time.ParseDuration(value)
				p.UseClock(Real)
				p.Pass(d)
			default:
				d, _ := time.ParseDuration(act)
				p.Sleep(d)
			}
		}
	})
}

func breaches(v *Verdict) string {
	var list []string
	for _, kill := range v.Kills {
		list = append(list, fmt.Sprint(kill.Rule, "@", kill.Attempt))
	}
	return strings.Join(list, " ")
}

func TestRules(t *testing.T) {
	const (
		recovers = "[{status: 504}, {status: 503}, {status: 200}]"
		outage   = "[{status: 503}, {status: 503}, {status: 503}, {status: 200}]"
		limited  = "[{status: 429, headers: {retry-after: 2}}, {status: 200}]"
		dated    = "[{status: 503, headers: {Retry-After: 'Sat, 02 Jan 2027 10:00:05 GMT'}}, {status: 200}]\ncaptured_at: 2027-01-02T10:00:00Z"
		conflict = "[{status: 409}, {status: 200}]"
	)
	for _, c := range []struct{ responses, acts, want string }{
		{recovers, "call 200ms call 400ms call", ""},
		{recovers, "call call call", ""},
		{recovers, "1s", "no-attempt@0"},
		{recovers, "call call", "not-recovered@2"},
		{recovers, "call key=other call", "key-drift@2"},
		{recovers, "key= key= key=", "key-drift@1"},
		{recovers, `key="k" call call`, ""},
		{recovers, "body=a body=a body=", "body-drift@3"},
		{recovers, "body=a body=b body=a", "body-drift@2"},
		{recovers, "call call call 1ms", "slept-after-last-attempt@3"},
		{recovers, "call call call 0s", ""},
		{recovers, "call call call real=100ms", ""},
		{recovers, "call call call real=1s", "slept-after-last-attempt@3"},
		{recovers, "call 1s call call", "backoff-collapsed@3"},
		{recovers, "call 1s call -1s call", "backoff-collapsed@3"},
		{recovers, "call real=1s call call", ""},
		{recovers, "call call call fail", "failed-after-success@3"},
		{recovers, "call call call call", "attempt-budget@4 trace-exhausted@4 retried-final-status@4"},
		{outage, "call call call fail", ""},
		{outage, "call", ""}, // the success is past the budget
		{outage, "call call call call", "attempt-budget@4"},
		{"[{status: 503}]", "call call", "trace-exhausted@2"},
		{"[{status: 503}, {status: 400}, {status: 200}]", "call", ""}, // no careful client gets past the 400
		{"[{status: 400}, {status: 200}]", "call call", "retried-final-status@2"},
		{"[{status: 501, final: true}, {status: 200}]", "call call", "retried-final-status@2"},
		{"[{status: 404, final: false}, {status: 200}]", "call", "not-recovered@1"},
		{conflict, "call", ""},
		{conflict, "call call", "retried-final-status@2"},
		{conflict + "\nconflict: in-progress", "call call", ""},
		{conflict + "\nconflict: in-progress", "call", "not-recovered@1"},
		{limited, "call 1s 1s call", ""},
		{limited, "call 1990ms call", "ignored-retry-after@2"},
		{limited, "call real=1990ms call", ""},
		{limited, "call real=1s call", "ignored-retry-after@2"},
		{dated, "call 5s call", ""},
		{dated, "call 4s call", "ignored-retry-after@2"},
		{"[{status: 503}, {status: 503, headers: {Retry-After: 0}}, {status: 200}]", "call 1s call call", ""},
		{"[{error: timeout, charged: true}, {status: 200}]", "call call", ""},
		{"[{error: timeout, charged: true}, {status: 200}]", "call key=new", "key-drift@2 double-charge@2"},
		{"[{error: timeout, charged: true}, {status: 200}]", "key= key=", "key-drift@1 double-charge@2"},
		{"[{error: timeout}, {status: 200}]", "call key=new", "key-drift@2"},
	} {
		verdict, err := Replay(t.Context(), traceOf(t, 3, c.responses), acts(c.acts), time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		if got := breaches(verdict); got != c.want || (verdict.Outcome == Ship) != (c.want == "") {
			t.Errorf("%s against %s: %s %q, want %q", c.acts, c.responses, verdict.Outcome, got, c.want)
		}
		if strings.HasPrefix(c.responses, conflict) && c.want != "" && !strings.Contains(verdict.Kills[0].Detail, `"conflict"`) {
			t.Errorf("a kill over a 409 does not name the setting: %s", verdict.Kills[0].Detail)
		}
	}
}

func TestCandidatesThatNeverEnd(t *testing.T) {
	trace := traceOf(t, 3, "[{status: 503}, {status: 200}]")
	waits := candidateFunc(func(ctx context.Context, p *Partner) { p.Call(Request{Key: "k"}); <-ctx.Done() })
	if v, _ := Replay(t.Context(), trace, waits, time.Millisecond); breaches(v) != "time-box@1" {
		t.Errorf("past the time box: %q", breaches(v))
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	if v, _ := Replay(interrupted, trace, waits, time.Minute); v.Outcome != Inconclusive {
		t.Errorf("interrupted: %s", v.Outcome)
	}
	loops := candidateFunc(func(_ context.Context, p *Partner) {
		for ok := true; ok; p.Sleep(1 << 62) {
			_, ok = p.Call(Request{Key: "k"})
		}
	})
	if v, _ := Replay(t.Context(), trace, loops, time.Minute); v.Outcome != Kill || v.Calls() != 3+runawayCalls || v.Elapsed() <= 0 {
		t.Errorf("looping: %s after %d calls and %v", v.Outcome, v.Calls(), v.Elapsed())
	}
}

func TestAnswerLeadsNowhereElse(t *testing.T) {
	trace := traceOf(t, 1, "[{status: 302, headers: {location: 'http://partner.invalid/', content-length: 9, x-id: a}}]")
	header := Answer{Response: &trace.Responses[0]}.Header()
	if header.Get("Location") != "" || header.Get("Content-Length") != "" || header.Get("X-Id") != "a" {
		t.Errorf("served %v", header)
	}
}
