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

func TestKeysAsPeopleTypeThem(t *testing.T) {
	for clean, typed := range map[string][]string{
		"bounds.max-delay=10s":                      {"bounds.max-delay=10 s", "bounds.max_delay=10S", "Bounds.Max-Delay='10 seconds'"},
		"bounds.max-delay=none":                     {"bounds.max-delay=None", "bounds.max-delay=unlimited", "bounds.max-delay=any"},
		"design.tombstone-ttl=36h":                  {"design.tombstone_ttl=1.5d", "design.tombstone-ttl=1d 12h"},
		"design.tombstone-ttl=never":                {"design.tombstone-ttl=Never", "design.tombstone-ttl=forever", "design.tombstone-ttl=unlimited"},
		"design.compensation=outbox-keyed":          {"design.compensation=OUTBOX_KEYED"},
		"bounds.attempts=any":                       {"bounds.attempts=ANY", "bounds.attempts=unlimited", "bounds.attempts=inf"},
		"faults.restarts=any":                       {"faults.restarts=Unbounded"},
		"bounds.overlap=0":                          {"bounds.overlap=any", "bounds.overlap=unlimited"},
		"bounds.answers=[yes, no]":                  {"bounds.answers=yes,no", "bounds.answers=Yes, No"},
		"contract.waive=[own-at-rest]":              {"contract.waive=own_at_rest"},
		"contract.waive=[linearizable,own-at-rest]": {"contract.waive=linearizable,own-at-rest"},
	} {
		start, _ := scenarios.Default().With("bounds.max-delay=1s", "design.tombstone-ttl=1s", "bounds.overlap=1")
		want, _ := start.With(clean)
		for _, assignment := range typed {
			got, err := start.With(assignment)
			if diff := cmp.Diff(want.Config, got.Config); err != nil || diff != "" {
				t.Errorf("%s: %v\n%s", assignment, err, diff)
			}
		}
	}
}

func TestAnUnclearKeyIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"bounds: {max-delay: 10}":                "expected a time with its unit",
		"bounds: {max-delay: 0}":                 `or "none"`,
		"bounds: {max-delay: 1 5s}":              "expected a time with its unit",
		"design: {tombstone-ttl: 6M}":            "expected a time with its unit",
		"design: {tombstone-ttl: -1}":            `or "never"`,
		"design: {tombstone-ttl: none}":          `or "never"`,
		"design: {tombstone-ttl: any}":           `or "never"`,
		"faults: {actions: -1}":                  "below the least value, 0",
		"bounds: {instances: any}":               "expected a whole number",
		"bounds: {answers: 'yes,,no'}":           `unknown value ""`,
		"design: {max-delay: 10s}":               `did you mean "max-delay" under "bounds"?`,
		"bounds.max-delay: 10s":                  `did you mean "max-delay" under "bounds"?`,
		"tombstone_ttl: 10s":                     `did you mean "tombstone-ttl" under "design"?`,
		"bounds: {max-delay: 1s, max_delay: 2s}": "already set",
	} {
		if _, err := scenarios.Parse("a.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
