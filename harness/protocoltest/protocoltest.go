// Package protocoltest checks a protocol from an ordinary Go test.
//
//	func TestCommitIsConsistent(t *testing.T) { protocoltest.Check(t, protocol, "n=5") }
package protocoltest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/reports"
)

// Check covers every history under the default settings, as changed by assignments such as "n=5".
// It fails the test on any verdict but holds, and then prints what the check command would.
func Check(t testing.TB, protocol harness.Protocol, assignments ...string) reports.Result {
	t.Helper()
	result, text := check(t, protocol, assignments)
	if result.Outcome() != reports.Holds {
		t.Fatal(text)
	}
	t.Log(text)
	return result
}

// Breaks is Check for a planted fault. It fails the test unless the property is violated.
func Breaks(t testing.TB, protocol harness.Protocol, property string, assignments ...string) reports.Result {
	t.Helper()
	result, text := check(t, protocol, assignments)
	if !slices.Contains(result.Named(reports.Violated), property) {
		t.Fatalf("%s should break, but:\n%s", property, text)
	}
	t.Log(text)
	return result
}

func check(t testing.TB, protocol harness.Protocol, assignments []string) (reports.Result, string) {
	t.Helper()
	all, err := protocol.Load(harness.Replaying, nil, assignments)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := beforeDeadline(t)
	defer cancel()
	result, err := harness.Checker{}.Check(ctx, all[0])
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	_ = reports.Text(&text, reports.Of(result), reports.Style{}) // a Builder never fails
	return result, text.String()
}

// beforeDeadline ends a search while there is time to say how far it came. At its own deadline, go test panics.
func beforeDeadline(t testing.TB) (context.Context, func()) {
	if timed, ok := t.(interface{ Deadline() (time.Time, bool) }); ok {
		if deadline, set := timed.Deadline(); set {
			return context.WithTimeoutCause(t.Context(), time.Until(deadline)*9/10, errors.New("go test's -timeout was near"))
		}
	}
	return t.Context(), func() {}
}
