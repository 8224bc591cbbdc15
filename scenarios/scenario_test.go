package scenarios_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/scenarios"
)

func TestTemplateShowsTheDefaults(t *testing.T) {
	got, err := scenarios.Parse("default", []byte(scenarios.Template))
	if diff := cmp.Diff(fence.Default(), got.Config); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	for _, choice := range got.Design.Choices() {
		for _, value := range choice.Values {
			if !strings.Contains(scenarios.Template, value) {
				t.Errorf("the template leaves out %s: %s", choice.Key, value)
			}
		}
	}
}

func TestEveryUnsoundChoiceIsBundled(t *testing.T) {
	all, err := scenarios.AllBundled(nil)
	if err != nil {
		t.Fatal(err)
	}
	sound := fence.Default().Design
	for _, choice := range sound.Choices() {
		for _, value := range choice.Values[1:] {
			shown := slices.ContainsFunc(all, func(s scenarios.Scenario) bool {
				return s.Design == sound.With(choice.Key, value) && len(s.Expect.Violated) > 0 && s.About != ""
			})
			if harmless := value == "after-open" || value == "late-yes" || value == "outbox-keyed"; shown == harmless {
				t.Errorf("%s: %s is bundled as unsound: %v", choice.Key, value, shown)
			}
		}
	}
}

func TestOneRestartBudgetLeavesTheOthers(t *testing.T) {
	got, err := scenarios.Parse("a.yaml", []byte("faults: {restarts: {log: 3}}"))
	if want := (fence.Restarts{Planner: 1, Lane: 1, Server: 1, Log: 3}); err != nil || got.Faults.Restarts != want {
		t.Errorf("%+v, %v", got.Faults.Restarts, err)
	}
}

// Whatever a scenario file holds, the assignments in a trace's command lead back to it.
func FuzzCommandRestoresTheScenario(f *testing.F) {
	f.Add(scenarios.Template)
	f.Add("design: {fence: none}\nbounds: {attempts: 3, answers: [rogue, no]}\nfaults: {restarts: {lane: 0}, drops: 1000000}")
	f.Add("faults: {restarts: 2}\nbounds: {answers: yes}")
	f.Fuzz(func(t *testing.T, text string) {
		want, err := scenarios.Parse("a.yaml", []byte(text))
		if err != nil {
			return
		}
		var assignments []string
		for _, word := range strings.Fields(want.Repeat()) {
			if strings.Contains(word, "=") {
				assignments = append(assignments, strings.Trim(word, `"`))
			}
		}
		got, err := scenarios.Default().With(assignments...)
		if diff := cmp.Diff(want.Config, got.Config); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", assignments, err, diff)
		}
	})
}
