package harness_test

import (
	"fmt"
	"testing"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func benchmarkCheck(b *testing.B, name string, assignments ...string) {
	all, err := scenarios.Load([]string{name}, assignments)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		result, err := harness.Checker{}.Check(b.Context(), protocol.Of(all[0]))
		if err != nil || result.Verdict == reports.Inconclusive {
			b.Fatal(result.Reason, err)
		}
	}
}

// The proof for any number should take at most 5 times as long as the default check.
func BenchmarkAnyNumber(b *testing.B) {
	for _, name := range []string{"sound", "sound-unbounded"} {
		b.Run(name, func(b *testing.B) { benchmarkCheck(b, name) })
	}
}

// Ten times the attempts or the generations should take at most 12 times as long.
func BenchmarkLargeBounds(b *testing.B) {
	for _, name := range []string{"sound", "buffered-writes", "wait-for-label"} {
		for _, key := range []string{"bounds.attempts", "bounds.generations"} {
			for _, n := range []int{1, 4, 10, 40, 100} {
				assignment := fmt.Sprint(key, "=", n)
				b.Run(name+"/"+assignment, func(b *testing.B) { benchmarkCheck(b, name, assignment) })
			}
		}
	}
}
