package protocol_test

import (
	"testing"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/reports"
)

// The bundled scenarios are small, so this measures all that surrounds a search: loading, replays and explanations.
func BenchmarkBundledScenarios(b *testing.B) {
	for b.Loop() {
		all, err := protocol.Fence(nil).Load(harness.Checking, nil, nil)
		if err != nil {
			b.Fatal(err)
		}
		report, err := harness.Checker{}.CheckAll(b.Context(), all)
		if err != nil || report.Outcome() != reports.Holds {
			b.Fatal(report.Outcome(), err)
		}
	}
}
