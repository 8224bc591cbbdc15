package retry

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/retry/partner"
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

type candidateFunc func(context.Context, *partner.Partner)

func (f candidateFunc) Run(ctx context.Context, p *partner.Partner) error { f(ctx, p); return nil }

// acts is a candidate that does as it is told: "call", "key=K", "body=B", "PUT=PATH" and the like
// with no key, "header=NAME" to send the key in, "reuse" to call on a used connection, "fail", a sleep, or "real=D".
func acts(script string) Candidate {
	return candidateFunc(func(_ context.Context, p *partner.Partner) {
		for _, act := range strings.Fields(script) {
			switch verb, value, _ := strings.Cut(act, "="); verb {
			case "call":
				p.Call(partner.Request{Key: p.Trace.Key})
			case "key":
				p.Call(partner.Request{Key: value})
			case "body":
				r, _ := http.NewRequest("POST", "/", strings.NewReader(value))
				r.Header.Set("Idempotency-Key", p.Trace.Key)
				p.Call(p.ReadRequest(r))
			case "GET", "PUT", "DELETE", "POST", "PATCH":
				p.Call(partner.Request{Method: verb, Target: value})
			case "header":
				r, _ := http.NewRequest("POST", "/", http.NoBody)
				r.Header.Set(value, p.Trace.Key)
				p.Call(p.ReadRequest(r))
			case "reuse":
				p.Call(partner.Request{Key: p.Trace.Key, Reused: true})
			case "fail":
				p.Return("exit status 1")
			case "real":
				d, _ := time.ParseDuration(value)
				p.UseClock(partner.Real)
				p.Pass(partner.Real, d)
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
		lost     = "[{error: reset, charged: true}, {status: 200}]"
		inMs     = "[{status: 429, headers: {Retry-After-Ms: 5000}}, {status: 200}]"
		both     = "[{status: 429, headers: {Retry-After: 2, Retry-After-Ms: 1500}}, {status: 200}]"
		tooLarge = "[{status: 413, headers: {Retry-After: 1}}, {status: 200}]"
		stale    = "[{status: 503}, {status: 503}, {error: reset}, {status: 200}]"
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
		{recovers, "call 12h call 12h call", ""},
		{recovers, "call 12h call 12h1s call", "past-deadline@3"},
		{recovers + "\ndeadline: 72h", "call 24h call 24h call", ""},
		{recovers + "\ndeadline: 1s", "call real=2s call call", "past-deadline@2"},
		{limited + "\ndeadline: 1s", "call", ""}, // the partner asked for more than there is
		{recovers, "call 12h call", "not-recovered@2"},
		{recovers, "call 13h call", ""}, // another such wait would end past the deadline
		{limited, "call 5m call", ""},
		{limited, "call 2000s call", "overslept-retry-after@2"},
		{"[{status: 503}, {status: 429, headers: {Retry-After: 2}}, {status: 200}]", "call 10m call 1h call", ""},
		{inMs, "call 200ms call", "ignored-retry-after@2"},
		{inMs, "call 5s call", ""},
		{both, "call 1500ms call", ""},
		{both, "call 1400ms call", "ignored-retry-after@2"},
		{"[{status: 503, raw_headers: {Retry-After: -1}}, {status: 200}]", "call call", ""},
		{tooLarge, "call 1s call", ""},
		{tooLarge, "call", "not-recovered@1"},
		{"[{status: 413}, {status: 200}]", "call call", "retried-final-status@2"},
		{"[{status: 501}, {status: 200}]", "call", ""},
		{"[{status: 501}, {status: 200}]", "call call", ""},
		{"[{status: 501, final: false}, {status: 200}]", "call", "not-recovered@1"},
		{"[{status: 408}, {status: 200}]", "call", "not-recovered@1"},
		{"[{status: 408, optional: true}, {status: 200}]", "call", ""},
		{lost, "PUT=/a PUT=/a", ""},
		{lost, "DELETE=/a DELETE=/a", ""},
		{lost, "GET=/a?t=1 GET=/a?t=2", ""},
		{lost, "PUT=/a PUT=/b", "double-charge@2"},
		{lost, "POST=/a POST=/a", "key-drift@1 double-charge@2"},
		{lost, "PATCH=/a PATCH=/a", "key-drift@1 double-charge@2"},
		{lost, "header=X-Key header=X-Key", "key-drift@1 double-charge@2"},
		{lost + "\nkey_header: x-key", "header=X-Key header=X-Key", ""},
		{lost + "\nkey_header: x-key", "header=X-Key header=Idempotency-Key", "key-drift@2 double-charge@2"},
		{stale, "call 1s reuse 1s reuse call", ""},
		{stale, "call 1s reuse 1s reuse key=new", "key-drift@4"},
		{stale, "call 1s reuse 1s reuse 1ms call", "attempt-budget@4"},
		{stale, "call reuse reuse real=50ms call", "attempt-budget@4"},
		{stale, "call call call call", "attempt-budget@4"},
		{outage, "call reuse reuse call", "attempt-budget@4"},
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
	waits := candidateFunc(func(ctx context.Context, p *partner.Partner) { p.Call(partner.Request{Key: "k"}); <-ctx.Done() })
	if v, _ := Replay(t.Context(), trace, waits, time.Millisecond); breaches(v) != "time-box@1" {
		t.Errorf("past the time box: %q", breaches(v))
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	if v, _ := Replay(interrupted, trace, waits, time.Minute); v.Outcome != Inconclusive {
		t.Errorf("interrupted: %s", v.Outcome)
	}
	loops := candidateFunc(func(_ context.Context, p *partner.Partner) {
		for ok := true; ok; p.Sleep(1 << 62) {
			_, ok = p.Call(partner.Request{Key: "k"})
		}
	})
	if v, _ := Replay(t.Context(), trace, loops, time.Minute); v.Outcome != Kill || v.Calls() != 3+partner.RunawayCalls || v.Elapsed() <= 0 {
		t.Errorf("looping: %s after %d calls and %v", v.Outcome, v.Calls(), v.Elapsed())
	}
}

func TestAnswerLeadsNowhereElse(t *testing.T) {
	trace := traceOf(t, 1, "[{status: 302, headers: {location: 'http://partner.invalid/', content-length: 9, x-id: a}, raw_headers: {refresh: 0, retry-after: soon}}]")
	header := partner.Answer{Response: &trace.Responses[0]}.Header()
	if header.Get("Location") != "" || header.Get("Content-Length") != "" || header.Get("Refresh") != "" ||
		header.Get("X-Id") != "a" || header.Get("Retry-After") != "soon" {
		t.Errorf("served %v", header)
	}
}
