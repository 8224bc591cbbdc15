package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

func scenarioWith(t testing.TB, name string, assignments ...string) Scenario {
	t.Helper()
	all, err := Fence.Load(Checking, []string{name}, assignments)
	if err != nil {
		t.Fatal(err)
	}
	return all[0]
}

func simulated(t testing.TB, s Simulator, scenario Scenario) reports.Result {
	t.Helper()
	result, err := s.Simulate(t.Context(), scenario)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func jsonOf(t testing.TB, value any) string {
	t.Helper()
	var text strings.Builder
	if err := reports.JSON(&text, value); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestDefaultFlagsBreakWhatACheckBreaks(t *testing.T) {
	for _, choice := range fence.Default().Design.Choices() {
		for _, value := range choice.Values[1:] {
			t.Run(choice.Key+"="+value, func(t *testing.T) {
				t.Parallel()
				scenario := scenarioWith(t, "sound", "design."+choice.Key+"="+value)
				table := scenario.Build(Checking).Table
				found, _, err := Checker{Engine: "symbolic"}.search(t.Context(), table, sim.Options{NoPaths: true})
				if err != nil {
					t.Fatal(err)
				}
				var checked reports.Result
				scenario.judge(&checked, findings{table: table, marks: found.Marks})
				// These are the first histories of the default number, so what they break, that breaks too.
				result := simulated(t, Simulator{Seed: 1, Runs: 10_000}, scenario)
				if checked.Verdict != reports.Violated || !slices.Equal(checked.Named(reports.Violated), result.Named(reports.Violated)) {
					result = simulated(t, Simulator{Seed: 1}, scenario)
				}
				if diff := cmp.Diff(checked.Named(reports.Violated), result.Named(reports.Violated)); diff != "" || result.Verdict != checked.Verdict {
					t.Errorf("the verdict is %s; -check +simulate:\n%s", result.Verdict, diff)
				}
			})
		}
	}
}

func TestHuntingFindsWhatTheTimingHides(t *testing.T) {
	scenario := scenarioWith(t, "check-then-append", "timing={seal: 1h, answer: 1ms}")
	if timed := simulated(t, Simulator{Runs: 2000, Draw: "timed"}, scenario); timed.Verdict != reports.Inconclusive || timed.Reason != string(fence.NoLateYes) {
		t.Errorf("with no late yes the verdict is %s (%s)", timed.Verdict, timed.Reason)
	}
	both := simulated(t, Simulator{Runs: 2000}, scenario)
	if seen := both.Simulation.Any; both.Verdict != reports.Violated || seen.Hunted == 0 || seen.Timed != 0 || seen.Rate != 0 {
		t.Errorf("the verdict is %s, with %+v", both.Verdict, seen)
	}
}

func TestEstimatesComeFromTheTimedHistoriesAlone(t *testing.T) {
	scenario := scenarioWith(t, "no-fence")
	both, timed := simulated(t, Simulator{Runs: 4000}, scenario).Simulation, simulated(t, Simulator{Runs: 2000, Draw: "timed"}, scenario).Simulation
	both.Any.Hunted = 0
	if diff := cmp.Diff([]any{timed.Figures, timed.Any}, []any{both.Figures, both.Any}); diff != "" {
		t.Error(diff)
	}
}

func TestFrequenciesMatchTheArithmetic(t *testing.T) {
	// A quarter of the answers come after the seal, and three in four are yes.
	scenario := scenarioWith(t, "no-fence", "faults={duplicates: 0, restarts: 0}",
		"timing={seal: 3s, answer: 0 to 4s, network: 0, append: 0, answers: {yes: 3, no: 1, unknown: 0}}")
	const want = 3.0 / 16
	covered := 0
	for seed := range uint64(200) {
		if seen := simulated(t, Simulator{Runs: 500, Draw: "timed", Seed: seed}, scenario).Simulation.Any; seen.Interval.Low <= want && want <= seen.Interval.High {
			covered++
		}
	}
	if covered < 180 || covered > 198 {
		t.Errorf("%d of 200 intervals cover the true rate, want about 190", covered)
	}

	scenario, _ = scenario.With("bounds.attempts=10000")
	if seen := simulated(t, Simulator{Runs: 8}, scenario).Simulation.Any; seen.Timed != 4 || math.Abs(float64(seen.Attempts)/40_000-want) > 0.006 {
		t.Errorf("among 40,000 attempts: %+v", seen)
	}

	result := simulated(t, Simulator{Runs: 4, Draw: "timed"}, scenarioWith(t, "sound", "bounds={attempts: 10000, generations: 1, retries: 0}",
		"faults={duplicates: 0, strays: 0, restarts: 0}", "design.seal=after-label", "bounds.answers=no", "timing={answer: 0 to 4s, network: 0}"))
	latency := result.Simulation.Figures.SealLatency
	if math.Abs(latency.MedianMS-2000) > 40 || math.Abs(latency.P99MS-3960) > 20 || latency.Sealed != 40_000 || latency.NeverSealed != 0 {
		t.Errorf("the seal latency is %+v", latency)
	}
}

func TestOneSeedGivesOneResult(t *testing.T) {
	for _, assignments := range [][]string{
		{"design={fence: none, writes: buffered, token: not-on-labels}"},
		{"design={seal: after-label, accept: every}", "bounds.attempts=40", "faults={duplicates: 30, drops: 9, restarts: 3}"},
	} {
		scenario := scenarioWith(t, "sound", assignments...)
		want := jsonOf(t, simulated(t, Simulator{Runs: 1500, Seed: 7, Workers: 1}, scenario))
		for _, workers := range []int{2, 5} {
			if diff := cmp.Diff(want, jsonOf(t, simulated(t, Simulator{Runs: 1500, Seed: 7, Workers: workers}, scenario))); diff != "" {
				t.Errorf("%d workers differ from one:\n%s", workers, diff)
			}
		}
		other := simulated(t, Simulator{Runs: 1500, Seed: 8}, scenario)
		if other.Simulation.Seed = "7"; jsonOf(t, other) == want {
			t.Error("another seed drew the same histories")
		}
	}
}

func TestStartingAfreshChangesNoHistory(t *testing.T) {
	scenario := scenarioWith(t, "sound", "design={fence: at-gate, writes: buffered}", "bounds.attempts=3")
	kept, fresh := newWorker(scenario, scenario.Clock(), nil), newWorker(scenario, scenario.Clock(), nil)
	for n := range int64(200) {
		fresh.startAfresh()
		if err := errors.Join(kept.run(t.Context(), n, Simulator{}.draw(n)), fresh.run(t.Context(), n, Simulator{}.draw(n))); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(jsonOf(t, kept.counts), jsonOf(t, fresh.counts)); diff != "" {
		t.Error(diff)
	}
}

func TestAFailureAmongManyAttemptsShrinksToOne(t *testing.T) {
	for design, steps := range map[string]int{"fence=at-gate": 10, "seal=after-label": 8} {
		result := simulated(t, Simulator{Runs: 2}, scenarioWith(t, "sound", "design."+design, "bounds.attempts=10000"))
		at := slices.IndexFunc(result.Properties, func(p reports.Property) bool { return p.Trace != nil })
		if at < 0 {
			t.Fatalf("%s: nothing broke", design)
		}
		property := result.Properties[at]
		file := filepath.Join(t.TempDir(), "trace.json")
		if err := os.WriteFile(file, []byte(jsonOf(t, property.Trace)), 0o666); err != nil {
			t.Fatal(err)
		}
		trace, err := Fence.LoadTrace(file, nil)
		if err != nil {
			t.Fatal(err)
		}
		replayed, err := Replay(t.Context(), trace)
		if err != nil || replayed.Properties[at].Verdict != reports.Violated || property.Steps > 2*steps {
			t.Fatalf("%s: %d steps replay as %s, %v", design, property.Steps, replayed.Verdict, err)
		}
		if diff := cmp.Diff(jsonOf(t, result.Listings[0].Steps), jsonOf(t, replayed.Listings[0].Steps)); diff != "" || replayed.Listings[0].Steps[0].TimeMS == nil {
			t.Errorf("%s: the replay has other steps or times:\n%s", design, diff)
		}
	}
}

func TestAFailureAmongManyOverlappingCallsIsFound(t *testing.T) {
	scenario := scenarioWith(t, "accept-every", "bounds={retries: 40, answers: yes}", "timing={retry: 10ms, answer: 1ms, network: 0, append: 1s}")
	if result := simulated(t, Simulator{Runs: 1}, scenario); !slices.Contains(result.Named(reports.Violated), fence.Linearizable) || result.Simulation.Unconfirmed != 1 {
		t.Errorf("%v broke, with %d histories unconfirmed", result.Named(reports.Violated), result.Simulation.Unconfirmed)
	}
}

func TestAStoppedSimulationIsNoPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	calls := 0
	simulator := Simulator{Runs: MaxRuns, Workers: 1, Progress: func(string) {
		if calls++; calls == 4 {
			cancel()
		}
	}}
	report, err := simulator.SimulateAll(ctx, []Scenario{scenarioWith(t, "no-fence"), scenarioWith(t, "sound")})
	if err != nil {
		t.Fatal(err)
	}
	first, second := report.Results[0], report.Results[1]
	if first.Verdict != reports.Violated || first.Histories != "768" || len(first.Listings) == 0 || first.Named(reports.Holds) != nil {
		t.Errorf("the first is %s after %s histories, and %v hold", first.Verdict, first.Histories, first.Named(reports.Holds))
	}
	if second.Verdict != reports.Inconclusive || !strings.Contains(second.Reason, "cut short") {
		t.Errorf("the second is %s (%s)", second.Verdict, second.Reason)
	}
}

func TestRecordedHistoriesHaveStrictlyRisingTimes(t *testing.T) {
	var log bytes.Buffer
	scenario := scenarioWith(t, "sound", "bounds.attempts=150", "faults.restarts=3", "timing={network: 0, append: 0, seal: 0 to 1s}")
	result := simulated(t, Simulator{Runs: 6, Histories: &log}, scenario)
	var latest time.Time
	seen, attempts := map[time.Time]bool{}, map[string]bool{}
	for text := range bytes.Lines(log.Bytes()) {
		var line struct {
			Op, Attempt string
			Time, End   time.Time
			Unknown     bool
		}
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		answered := line.Op != "read" && line.Op != "restart" && !line.Unknown
		if !line.Time.After(latest) || seen[line.Time] || answered != line.End.After(line.Time) || answered && seen[line.End] {
			t.Fatalf("after %v comes %s", latest, text)
		}
		latest, seen[line.Time], seen[line.End], attempts[line.Attempt] = line.Time, true, true, true
	}
	if delete(attempts, ""); len(attempts) != 900 {
		t.Errorf("the log has %d attempts, want 900", len(attempts))
	}
	if diff := cmp.Diff(jsonOf(t, simulated(t, Simulator{Runs: 6}, scenario)), jsonOf(t, result)); diff != "" {
		t.Errorf("recording changed the result:\n%s", diff)
	}
}
