package retry

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/fencesim/fencesim/internal/retry/incident"
)

const plainTrace = `{
  "idempotency_key": "k", "max_attempts": 4, "captured_at": "2027-01-02T10:00:00Z",
  "responses": [{"error": "timeout"}, {"status": 429, "headers": {"Retry-After": "1"}}, {"status": 200}]
}`

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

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

func TestOrdinaryFilesReadAlike(t *testing.T) {
	for name, text := range map[string]string{
		"plain":          plainTrace,
		"BOM and CRLF":   "\ufeff" + strings.ReplaceAll(plainTrace, "\n", "  \r\n"),
		"UTF-16":         utf16(plainTrace),
		"upper case":     strings.ToUpper(plainTrace),
		"quoted numbers": strings.NewReplacer(": 4,", `: " 4",`, "429", `"429"`, `"1"`, "1").Replace(plainTrace),
	} {
		trace, err := Parse("trace.json", []byte(text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := summary(t, trace, "careful"); got != "ship 3 1.2s" {
			t.Errorf("%s: %s", name, got)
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
	f.Add([]byte(plainTrace))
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
