// Package retrytest judges retry code from a Go test, against a captured failure and on a frozen clock.
//
// The code runs in a [testing/synctest] bubble, so time.Sleep, timers and deadlines take no real
// time and are measured exactly. Build the client inside the candidate, so that it is in the bubble too.
// A client that has no timeout is killed when the partner says nothing. Calls after the candidate has returned
// count until an hour past the trace's deadline, and after 250 years on the frozen clock the kill is time-box.
//
// A run that meets a date replaces time.Local while it lasts, so do not call t.Parallel in a test that
// depends on that zone.
package retrytest

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/retry/incident"
	"github.com/fencesim/fencesim/internal/retry/partner"
	"github.com/fencesim/fencesim/internal/retry/report"
	"github.com/fencesim/fencesim/model/retry"
	"github.com/fencesim/fencesim/reports"
)

// A Case is a trace and what is expected of a candidate on it.
type Case struct {
	Trace        string        // the path of the trace
	Checksum     string        // a sha256sum file; by default the one beside the trace, if any
	ContractDate time.Time     // a trace captured before this is refused
	TimeBox      time.Duration // real time for one replay; default 90 minutes
	MaxIdle      time.Duration // real time from one call to the next; default 10 seconds
	// Kills are exactly the rules that the candidate must break, in any order. By default it must ship.
	Kills []retry.Rule
}

// Replay runs the candidate against the trace, and fails the test with a timeline unless it ends as expected.
func (c Case) Replay(t *testing.T, candidate Candidate) *retry.Verdict {
	t.Helper()
	trace := c.load(t)
	verdict, err := retry.Replay(t.Context(), trace, c.bubble(t, candidate), cmp.Or(c.TimeBox, retry.DefaultTimeBox))
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	_ = report.Replay{File: c.Trace, Trace: trace, Verdict: verdict}.Text(&text, reports.Style{})
	c.expect(t, verdict.Outcome, verdict.Rules(), text.String())
	return verdict
}

// Explore runs the candidate against every sequence of failures up to the trace's budget, and fails the
// test with the shortest one that kills it. A search that reaches its limit fails the test as well.
func (c Case) Explore(t *testing.T, candidate Candidate) *retry.Exploration {
	t.Helper()
	trace := c.load(t)
	found, err := retry.Explore(t.Context(), trace, c.bubble(t, candidate), retry.Search{TimeBox: c.TimeBox})
	if err != nil {
		t.Fatal(err)
	}
	var broken []retry.Rule
	if found.Verdict != nil {
		broken = found.Verdict.Rules()
	}
	var text strings.Builder
	_ = report.Exploration{File: c.Trace, Trace: trace, Exploration: found}.Text(&text, reports.Style{})
	c.expect(t, found.Outcome, broken, text.String())
	return found
}

func (c Case) bubble(t *testing.T, candidate Candidate) bubble {
	return bubble{t, candidate, cmp.Or(c.MaxIdle, partner.DefaultMaxIdle)}
}

func (c Case) load(t *testing.T) *retry.Trace {
	t.Helper()
	trace, err := incident.Load(c.Trace, incident.Evidence{Checksum: c.Checksum, ContractDate: c.ContractDate})
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

func (c Case) expect(t *testing.T, outcome retry.Outcome, broken []retry.Rule, text string) {
	t.Helper()
	switch {
	case outcome != retry.Inconclusive && slices.Equal(slices.Sorted(slices.Values(broken)), slices.Sorted(slices.Values(c.Kills))):
		t.Log("\n" + text)
	case len(c.Kills) > 0:
		t.Errorf("expected a kill for exactly %v\n%s", c.Kills, text)
	default:
		t.Error("\n" + text)
	}
}
