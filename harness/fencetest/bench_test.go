package fencetest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/fencesim/fencesim/examples/gates/memory"
	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/gate/command"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func commandSupply(b *testing.B, program, arguments string) fence.Supply {
	return command.Supply(b.Context(), needs.Program(b, program)+" "+arguments, time.Minute)
}

// BenchmarkDefaultScenario checks each gate in turn with the built-in one, and reports the ratio of their times.
func BenchmarkDefaultScenario(b *testing.B) {
	for _, gate := range []struct {
		name   string
		supply func(*testing.B) fence.Supply
	}{
		{"go", func(b *testing.B) fence.Supply { return inMemory(b, memory.New, nil).supply }},
		{"python", func(b *testing.B) fence.Supply {
			return commandSupply(b, "python3", "../../examples/gates/python/sound.py")
		}},
		{"node", func(b *testing.B) fence.Supply {
			return commandSupply(b, "node", "../../examples/gates/node/sound.mjs")
		}},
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

// pausing looks at the fence before each pause of a label. Unless it is racy, it looks again before it writes.
type pausing struct {
	ledger
	pauses int
	racy   bool
}

func (g pausing) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	for range g.pauses - 1 {
		if g.jobs[id].Status != gate.Open {
			return gate.Reject, nil
		}
		gate.Pause(ctx)
	}
	if !g.admits(id, hash, label) {
		return gate.Reject, nil
	}
	gate.Pause(ctx)
	if g.racy {
		return g.authorize(id), nil
	}
	return g.ledger.Label(ctx, id, hash, label)
}

// BenchmarkPauses checks gates with more and more pauses in a call, with no scenario named. It reports
// each one's time as a multiple of that of the sound gate with one pause. A racy gate's check ends
// with its first counterexample.
func BenchmarkPauses(b *testing.B) {
	for _, language := range []string{"go", "python", "node"} {
		var onePause time.Duration
		for _, c := range []struct {
			pauses int
			kind   string
		}{{1, "sound"}, {2, "sound"}, {3, "sound"}, {5, "sound"}, {1, "racy"}, {5, "racy"}} {
			b.Run(fmt.Sprintf("%s/%d-%s", language, c.pauses, c.kind), func(b *testing.B) {
				supply := pausingSupply(b, language, c.pauses, c.kind)
				all, err := scenarios.ForGates(nil)
				if err != nil {
					b.Fatal(err)
				}
				for i := range all {
					all[i].Gate = supply
				}
				want := map[string]reports.Verdict{"sound": reports.Holds, "racy": reports.Violated}[c.kind]
				for b.Loop() {
					report, err := harness.Checker{}.CheckAll(b.Context(), protocol.All(all))
					if err != nil || report.Outcome() != want {
						b.Fatal(report.Outcome(), err)
					}
				}
				each := b.Elapsed() / time.Duration(b.N)
				if onePause == 0 {
					onePause = each
				}
				b.ReportMetric(float64(each)/float64(onePause), "of-one-pause")
			})
		}
	}
}

func pausingSupply(b *testing.B, language string, pauses int, kind string) fence.Supply {
	switch language {
	case "python":
		return commandSupply(b, "python3", fmt.Sprint("-B testdata/pausing.py ", pauses, " ", kind))
	case "node":
		return commandSupply(b, "node", fmt.Sprint("testdata/pausing.mjs ", pauses, " ", kind))
	}
	return inMemory(b, func() pausing { return pausing{newLedger(), pauses, kind == "racy"} }, nil).supply
}
