package retry

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
)

func summary(t *testing.T, trace *Trace, policy string) string {
	t.Helper()
	candidate, err := LoadPolicy(policy)
	if err != nil {
		t.Fatal(err)
	}
	v, err := Replay(t.Context(), trace, candidate, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(fmt.Sprintln(v.Outcome, v.Calls(), v.Elapsed(), breaches(v)))
}

func TestFormat1StillOpens(t *testing.T) {
	trace, err := incident.Load("testdata/trace-format-1.json", incident.Evidence{})
	if err != nil {
		t.Fatal(err)
	}
	for policy, want := range map[string]string{
		"careful":                       "ship 7 8s",
		"testdata/policy-format-1.yaml": "kill 3 208ms key-drift@2 not-recovered@3",
	} {
		if got := summary(t, trace, policy); got != want {
			t.Errorf("%s: %q, want %q", policy, got, want)
		}
	}
}

func TestCarefulWaitsAsToldWithinTheDeadline(t *testing.T) {
	for headers, want := range map[string]string{
		"Retry-After-Ms: 5000":                 "ship 2 5s",
		"Retry-After: 1, Retry-After-Ms: 1500": "ship 2 1.5s",
		"Retry-After-Ms: soon":                 "ship 2 200ms",
		"Retry-After: 86401":                   "ship 1 0s",
	} {
		if got := summary(t, traceOf(t, 2, "[{status: 429, headers: {"+headers+"}}, {status: 200}]"), "careful"); got != want {
			t.Errorf("%s: %s, want %s", headers, got, want)
		}
	}
}

func addFile(f *testing.F, path string) {
	data, err := os.ReadFile(path)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
}

// The careful policy can only be killed by a trace that ends too soon, or whose deadline does.
func FuzzTrace(f *testing.F) {
	addFile(f, "testdata/trace-format-1.json")
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range []string{"trace.json", "trace.yaml"} {
			if trace, err := Parse(name, data); err == nil {
				careful, _ := LoadPolicy("careful")
				v, _ := Replay(t.Context(), trace, careful, time.Minute)
				if slices.ContainsFunc(v.Rules(), func(rule Rule) bool { return rule != TraceExhausted && rule != PastDeadline }) {
					t.Error(breaches(v))
				}
			}
		}
	})
}

func FuzzPolicy(f *testing.F) {
	addFile(f, "testdata/policy-format-1.yaml")
	f.Fuzz(func(t *testing.T, data []byte) {
		if policy, err := parsePolicy("policy.yaml", data); err == nil {
			for _, attempt := range []int{1, 36, 64, 1100} {
				if wait := policy.backoff(attempt); wait < 0 || wait > 24*time.Hour || (wait > 0) != (policy.backoff(1) > 0) {
					t.Errorf("waits %v after attempt %d", wait, attempt)
				}
			}
		}
	})
}
