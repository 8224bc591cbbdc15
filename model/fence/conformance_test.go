package fence_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

type answer struct {
	Histories, Numerator, Denominator string
	Shortest                          map[string]int
}

func TestConformance(t *testing.T) {
	var expected map[string]answer
	data, err := os.ReadFile("testdata/conformance/expected.json")
	if err != nil || json.Unmarshal(data, &expected) != nil {
		t.Fatal("cannot read the right answers", err)
	}
	all, err := scenarios.Load([]string{"testdata/conformance"}, nil)
	if err != nil || len(all) != len(expected) {
		t.Fatalf("%d scenarios for %d answers: %v", len(all), len(expected), err)
	}
	for _, scenario := range all {
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			states := map[string]bool{}
			for _, engine := range harness.Engines {
				result, err := harness.Checker{Engine: engine, NoExplain: true}.Check(t.Context(), protocol.Of(scenario))
				if err != nil {
					t.Fatal(err)
				}
				got := answer{result.Histories, result.Acceptance.Numerator, result.Acceptance.Denominator, map[string]int{}}
				for _, property := range result.Properties {
					if property.Verdict != reports.Holds {
						got.Shortest[property.Name] = property.Steps
					}
				}
				if diff := cmp.Diff(expected[scenario.Name], got); diff != "" {
					t.Errorf("%s engine (-want +got):\n%s", engine, diff)
				}
				states[result.States] = true
			}
			if len(states) != 1 {
				t.Errorf("the engines count different states: %v", states)
			}
		})
	}
}
