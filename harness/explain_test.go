package harness_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func checkOne(t testing.TB, checker harness.Checker, name string, assignments ...string) reports.Result {
	t.Helper()
	all, err := scenarios.Load([]string{name}, assignments)
	if err != nil {
		t.Fatal(err)
	}
	result, err := checker.Check(t.Context(), protocol.Of(all[0]))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func breachOf(t *testing.T, result reports.Result, property string) (reports.Listing, *reports.Explanation) {
	t.Helper()
	for _, listing := range result.Listings {
		for _, breach := range listing.Breaches {
			if breach.Property == property {
				return listing, breach.Explanation
			}
		}
	}
	t.Fatalf("%s does not break %s", result.Scenario, property)
	return reports.Listing{}, nil
}

func TestTheRaceAndTheFewestFaults(t *testing.T) {
	for _, c := range [][4]string{
		{"check-then-append", "sealed-auth-count-unchanged", "seal(g1) before append(g1, yes)", "0 map[]"},
		{"no-fence", "sealed-auth-count-unchanged", "seal(g1) before label(g1, yes)", "0 map[]"},
		{"early-seal-lost", "seal-is-terminal", "seal(g1) before open(g1)", "0 map[]"},
		{"compensate-again", "at-most-one-compensation", "seal(g1) before label(g1, yes)", "0 map[]"},
		{"fence-in-memory", "sealed-auth-count-unchanged", "restart log before label(g1, yes)", "1 map[restarts.log:1]"},
		{"buffered-writes", "seal-is-terminal", "restart log before flush", "1 map[restarts.log:1]"},
		{"seal-without-token", "only-planner-opens-and-seals", "open(g2) before seal(g1)", "1 map[duplicates:1]"},
		{"wait-for-label", "every-generation-seals", "restart server before decide(g1, yes)", "1 map[restarts.server:1]"},
		// These break in any order.
		{"accept-every", "at-most-one-auth", "", "1 map[duplicates:1]"},
		{"unknown-as-yes", "only-matching-yes-authorizes", "", "0 map[]"},
		{"shared-writer", "only-planner-opens-and-seals", "", "0 map[]"},
	} {
		listing, explanation := breachOf(t, checkOne(t, harness.Checker{}, c[0]), c[1])
		race := ""
		if listing.Race != nil {
			race = listing.Steps[listing.Race.Winner-1].Short() + " before " + listing.Race.Overtaken
		}
		if faults := fmt.Sprint(explanation.FewestFaults, explanation.Spent); race != c[2] || faults != c[3] {
			t.Errorf("%q: race %q, faults %s", c, race, faults)
		}
	}
}

func TestTheFewestFaultsCanTakeMoreSteps(t *testing.T) {
	listing, explanation := breachOf(t, checkOne(t, harness.Checker{}, "no-fence", "faults.strays=1"), "sealed-auth-count-unchanged")
	if !slices.ContainsFunc(listing.Steps, func(s reports.Step) bool { return s.Fault != "" }) || explanation.FewestFaults != 0 {
		t.Errorf("%d faults for %s", explanation.FewestFaults, listing.Command)
	}
}

// The explainer takes short cuts. A plain check of every change must name the same fixes.
func TestFixesAreThoseThatAPlainCheckFinds(t *testing.T) {
	for _, name := range scenarios.BundledNames() {
		scenario, _ := scenarios.Bundled(name)
		if len(scenario.Expect.Violated) == 0 {
			continue
		}
		result := checkOne(t, harness.Checker{}, name)
		want := map[string][]string{}
		for _, choice := range protocol.Of(scenario).Choices() {
			for _, value := range choice.Values {
				if value == choice.Value {
					continue
				}
				changed := checkOne(t, harness.Checker{NoExplain: true}, name, "design."+choice.Key+"="+value)
				untested := !slices.ContainsFunc(changed.Witnesses, func(w reports.Witness) bool { return w.Name == "late-yes" && w.Reached })
				for _, property := range result.Named(reports.Violated) {
					// A design that does not have the property has done away with its subject.
					if judged := changed.Property(property); judged != nil && judged.Verdict != reports.Holds && !judged.Untested {
						continue
					}
					want[property] = append(want[property], fmt.Sprint(choice.Key, value, untested, slices.Sorted(slices.Values(changed.Named(reports.Violated)))))
				}
			}
		}
		for _, property := range result.Named(reports.Violated) {
			var got []string
			_, explanation := breachOf(t, result, property)
			for _, fix := range explanation.Fixes {
				got = append(got, fmt.Sprint(fix.Choice, fix.Value, fix.Untested, slices.Sorted(slices.Values(slices.Concat(fix.Breaks, fix.Leaves)))))
			}
			slices.Sort(got)
			if diff := cmp.Diff(slices.Sorted(slices.Values(want[property])), got); diff != "" {
				t.Errorf("%s, %s:\n%s", name, property, diff)
			}
		}
	}
}

func TestAFixThatWasNotPutToTheTestSaysSo(t *testing.T) {
	for name, want := range map[string][]reports.Fix{
		"check-then-append": {
			{Choice: "fence", Value: "at-append"},
			{Choice: "fence", Value: "in-memory", Fragile: true}, // the scenario has no restart
			{Choice: "seal", Value: "after-label", Untested: true},
		},
		"compensate-again": {
			{Choice: "stale-yes", Value: "drop"},
			{Choice: "stale-yes", Value: "open-next", Fragile: true}, // nor a second generation
		},
		"early-seal-lost": {
			{Choice: "early-seal", Value: "tombstone"},
			{Choice: "seal", Value: "after-open"},
			{Choice: "seal", Value: "after-label", Untested: true},
		},
	} {
		if diff := cmp.Diff(want, checkOne(t, harness.Checker{}, name).Listings[0].Breaches[0].Explanation.Fixes); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

// The change to open-next would keep the property, but only a search of all generations at once could show that.
func TestAChangeThatWouldTakeForEverIsLeftUnchecked(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	scenario, _ := scenarios.Default().With("design.stale-yes=compensate", "bounds.generations=20", "bounds.answers=yes", "faults.restarts=0")
	result, err := harness.Checker{}.Check(ctx, protocol.Of(scenario))
	if err != nil {
		t.Fatal(err)
	}
	_, explanation := breachOf(t, result, "at-most-one-compensation")
	if !strings.Contains(explanation.CutShort, "another generation") || len(explanation.Fixes) != 1 {
		t.Errorf("%+v", explanation)
	}
}

func TestAnInterruptedExplanationKeepsTheVerdict(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	checker := harness.Checker{Progress: func(text string) {
		if strings.Contains(text, "trying") {
			cancel()
		}
	}}
	scenario, _ := scenarios.Bundled("check-then-append")
	result, err := checker.Check(ctx, protocol.Of(scenario))
	if err != nil || result.Outcome() != reports.Holds || result.Verdict != reports.Violated {
		t.Fatal(result, err)
	}
	if _, explanation := breachOf(t, result, "linearizable"); explanation.CutShort == "" || len(explanation.Fixes) > 0 {
		t.Errorf("%+v", explanation)
	}
}

func BenchmarkExplain(b *testing.B) {
	for _, choice := range scenarios.Default().Design.Choices() {
		for _, value := range choice.Values[1:] {
			for _, off := range []bool{true, false} {
				b.Run(fmt.Sprintf("%s=%s/explain=%v", choice.Key, value, !off), func(b *testing.B) {
					for b.Loop() {
						checkOne(b, harness.Checker{NoExplain: off}, "sound", "design."+choice.Key+"="+value)
					}
				})
			}
		}
	}
}
