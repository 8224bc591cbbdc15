package fencetest

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/examples/gates/memory"
	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/gate/command"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// BenchmarkDefaultScenario checks each gate in turn with the built-in one, and reports the ratio of their times.
func BenchmarkDefaultScenario(b *testing.B) {
	// The program is asked where it is, to time the gate and not a version manager's shim.
	command := func(file, program string, where ...string) func(*testing.B) fence.Supply {
		return func(b *testing.B) fence.Supply {
			path, err := exec.Command(needs.Program(b, program), where...).Output()
			if err != nil {
				b.Fatal(err)
			}
			return command.Supply(b.Context(), strings.TrimSpace(string(path))+" ../../examples/gates/"+file, time.Minute)
		}
	}
	for _, gate := range []struct {
		name   string
		supply func(*testing.B) fence.Supply
	}{
		{"go", func(b *testing.B) fence.Supply { return inMemory(b, memory.New, nil).supply }},
		{"python", command("python/sound.py", "python3", "-c", "import sys; print(sys.executable)")},
		{"node", command("node/sound.mjs", "node", "-p", "process.execPath")},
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
					if result, err := (harness.Checker{}).Check(b.Context(), protocol.Of(scenario)); err != nil || result.Verdict != reports.Holds {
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
