package harness_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

type counting struct {
	Top     int      `json:"top" min:"0" max:"9"`
	Slip    string   `json:"slip" oneof:"none budget impure restless"`
	Reverse bool     `json:"reverse"`
	Note    string   `json:"note"`
	Tags    []string `json:"tags"`
}

// counter counts up to Top. It should pass 1, stay below 3, and end on an even number.
var counter = harness.Define(harness.Definition[counting, string]{
	Name:     "counter",
	Defaults: counting{Top: 2, Slip: "none"},
	Validate: func(s counting) error {
		if s.Top == 9 && s.Reverse {
			return errors.New("9 cannot be reversed")
		}
		return nil
	},
	Model: func(s counting) *sim.Model[string] {
		model := &sim.Model[string]{Properties: []sim.Property{
			{Name: "passes-one", Kind: sim.Sometimes}, {Name: "ends-even", Kind: sim.AtRest}, {Name: "below-three"},
		}}
		if s.Reverse {
			slices.Reverse(model.Properties)
		}
		if s.Slip == "budget" {
			model.Faults = map[string]int{sim.Restarts("nobody"): 1}
		}
		calls := 0
		sim.AddNode(model, sim.Node[int, string]{
			At: sim.Address{Node: "end"}, // a word of Mermaid's own
			Steps: func(n int) []sim.OwnStep[string] {
				if n >= s.Top && s.Slip != "restless" {
					return nil
				}
				return []sim.OwnStep[string]{{Input: fmt.Sprint(`add "$`, n)}}
			},
			Handle: func(n int, _ string, out *sim.Effects[string]) int {
				calls++
				if n == 0 && (s.Slip != "impure" || calls == 1) {
					out.Reach("passes-one")
				}
				if n == 2 && s.Top > 2 {
					out.Break("below-three", "2 at most", "3")
				}
				return min(n+1, s.Top)
			},
			AtRest: func(n int, findings *sim.Findings) {
				if n%2 == 1 {
					findings.Break("ends-even", "an even number", fmt.Sprint(n))
				}
			},
		})
		return model
	},
})

func counterWith(t *testing.T, assignments ...string) harness.Scenario {
	t.Helper()
	all, err := counter.Load(harness.Checking, nil, assignments)
	if err != nil {
		t.Fatal(err)
	}
	return all[0]
}

// judges are the commands that give a verdict on a whole scenario.
var judges = map[string]func(context.Context, harness.Scenario) (reports.Result, error){
	"explicit": harness.Checker{Engine: "explicit"}.Check,
	"symbolic": harness.Checker{Engine: "symbolic"}.Check,
	"simulate": harness.Simulator{Runs: 4}.Simulate,
}

func TestVerdictsOfAModelOfOnesOwn(t *testing.T) {
	for assignment, want := range map[string]string{
		"top=2":         "holds: below-three holds, ends-even holds",
		"top=3":         "violated: below-three violated in 3, ends-even violated in 3",
		"top=5":         "violated: below-three violated in 3, ends-even violated in 5",
		"top=0":         "inconclusive: below-three inconclusive, ends-even inconclusive",
		"slip=restless": "inconclusive: below-three holds, ends-even inconclusive",
	} {
		for name, judge := range judges {
			for _, order := range []string{"reverse=false", "reverse=true"} {
				result, err := judge(t.Context(), counterWith(t, assignment, order))
				var properties []string
				for _, p := range result.Properties {
					properties = append(properties, strings.TrimSuffix(fmt.Sprint(p.Name, " ", p.Verdict, " in ", p.Steps), " in 0"))
				}
				slices.Sort(properties)
				got := fmt.Sprintf("%s: %s", result.Verdict, strings.Join(properties, ", "))
				if err != nil || got != want || (result.Verdict == reports.Inconclusive) == (result.Reason == "") {
					t.Errorf("%s with %s and %s: %s (%q, %v)\nwant %s", name, assignment, order, got, result.Reason, err, want)
				}
			}
		}
	}
}

func TestASlipInTheModelIsAnError(t *testing.T) {
	for _, slip := range []string{"slip=budget", "slip=impure"} {
		scenario := counterWith(t, slip)
		errs := map[string]error{}
		for name, judge := range judges {
			_, errs[name] = judge(t.Context(), scenario)
		}
		_, errs["replay"] = harness.Replay(t.Context(), harness.Trace{Scenario: scenario, Steps: []string{`add "$0`}})
		_, errs["run"] = harness.Run(t.Context(), []harness.Scenario{scenario}, []string{`add "$0`})
		for name, err := range errs {
			if _, isSlip := errors.AsType[*sim.ModelError](err); !isSlip {
				t.Errorf("%s with %s: %v", name, slip, err)
			}
		}
	}
}

func TestEveryCommandObeysItsContext(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	scenario := counterWith(t)
	results := map[string]reports.Result{}
	for name, judge := range judges {
		results[name], _ = judge(ended, scenario)
	}
	results["replay"], _ = harness.Replay(ended, harness.Trace{Scenario: scenario, Steps: []string{`add "$0`}})
	run, _ := harness.Run(ended, []harness.Scenario{scenario}, []string{`add "$0`})
	results["run"] = run.Results[0]
	for name, result := range results {
		if result.Verdict != reports.Inconclusive || !strings.Contains(result.Reason, "cut short") || result.Named(reports.Holds) != nil {
			t.Errorf("%s: %s (%s), and %v hold", name, result.Verdict, result.Reason, result.Named(reports.Holds))
		}
	}
}

func TestOwnWordsStayText(t *testing.T) {
	result, err := harness.Checker{}.Check(t.Context(), counterWith(t, "top=3", `note="a: b"`, "tags=[x, y z]"))
	if err != nil {
		t.Fatal(err)
	}
	want := `counter replay --set top=3 --set 'note="a: b"' --set 'tags=[x,"y z"]' --steps 'add "$0; add "$1; add "$2'`
	if diff := cmp.Diff(want, result.Listings[0].Command); diff != "" {
		t.Error(diff)
	}
	var markdown strings.Builder
	if err := reports.Markdown(&markdown, reports.Of(result), false); err != nil || !strings.Contains(markdown.String(), "participant N1 as end\n") {
		t.Errorf("%v:\n%s", err, &markdown)
	}
}

func TestSettingsAreValidatedTogether(t *testing.T) {
	if _, err := counter.Load(harness.Checking, nil, []string{"top=9", "reverse=true"}); err == nil || err.Error() != "9 cannot be reversed" {
		t.Error(err)
	}
}
