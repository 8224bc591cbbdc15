package fencetest

import (
	"testing"
	"time"

	"github.com/fencesim/fencesim/examples/gates/memory"
	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/harness/needs"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// BenchmarkDefaultScenario checks each gate in turn with the built-in one, and reports the ratio of their times.
func BenchmarkDefaultScenario(b *testing.B) {
	command := func(program, file string) func(*testing.B) fence.Supply {
		return func(b *testing.B) fence.Supply {
			return harness.CommandGate(b.Context(), needs.Program(b, program)+" ../../examples/gates/"+file, time.Minute)
		}
	}
	for _, gate := range []struct {
		name   string
		supply func(*testing.B) fence.Supply
	}{
		{"go", func(b *testing.B) fence.Supply { return inMemory(b, memory.New, nil).supply }},
		{"python", command("python3", "python/sound.py")},
		{"node", command("node", "node/sound.mjs")},
	} {
		b.Run(gate.name, func(b *testing.B) {
			supplied, err := scenarios.Default().WithGate(gate.supply(b))
			if err != nil {
				b.Fatal(err)
			}
			var spent [2]time.Duration
			for b.Loop() {
				for i, scenario := range []scenarios.Scenario{scenarios.Default(), supplied} {
					began := time.Now()
					if result, err := (harness.Checker{}).Check(b.Context(), scenario); err != nil || result.Verdict != reports.Holds {
						b.Fatal(result.Verdict, err)
					}
					spent[i] += time.Since(began)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "built-in-ms")
			b.ReportMetric(spent[1].Seconds()*1000/float64(b.N), "supplied-ms")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "ratio")
		})
	}
}
