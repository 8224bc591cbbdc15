package harness

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestScenariosSideBySideGiveTheSameReport(t *testing.T) {
	report := func(sideBySide bool) string {
		var all []Scenario
		for _, name := range []string{"sound", "sound", "no-fence", "sound", "no-fence"} {
			scenario := scenarioWith(t, name, "bounds.generations=1", "faults.restarts=0")
			scenario.Expect = nil
			scenario.Rung = true
			scenario.SideBySide = sideBySide
			all = append(all, scenario)
		}
		report, err := Checker{NoExplain: true}.CheckAll(t.Context(), all)
		if err != nil || len(report.Results) != 3 {
			t.Fatalf("got %d results and %v, want the three up to the first violation", len(report.Results), err)
		}
		return jsonOf(t, report)
	}
	if diff := cmp.Diff(report(false), report(true)); diff != "" {
		t.Errorf("-in turn +side by side:\n%s", diff)
	}
}
