package fencetest

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
)

// schedules are the numbers that decide some histories. Rapid shrinks them towards one history of zeros.
type schedules [][]uint16

func (s schedules) GoString() string { return fmt.Sprint(len(s)) }

func drawSchedules(t *rapid.T) schedules {
	return rapid.SliceOfN(rapid.SliceOfN(rapid.Uint16(), 100, 400), 1, 40).Draw(t, "")
}

// dice reads a schedule, and gives zeros after its end.
func dice(schedule []uint16) func(n int) int {
	return func(n int) int {
		if len(schedule) == 0 {
			return 0
		}
		// Rapid favours small numbers, which the golden ratio spreads over the whole range.
		spread := schedule[0] * 40503
		schedule = schedule[1:]
		return int(spread) * n >> 16
	}
}

// Random lets rapid draw histories, and shrink one that breaks a property. It takes rapid's flags,
// such as -rapid.checks and -rapid.seed. Unlike Check, it proves nothing by passing.
func Random[G gate.Gate](t testing.TB, newGate func() G, options ...Option) {
	t.Helper()
	var lateYes bool
	rapid.Check(t, inMemory(t, newGate, options).property(&lateYes))
	if !lateYes && !t.Failed() {
		t.Fatalf("inconclusive: %s", fence.NoLateYes)
	}
}

// Fuzz is Random with the histories drawn by go test -fuzz.
func Fuzz[G gate.Gate](f *testing.F, newGate func() G, options ...Option) {
	f.Helper()
	seed := make([]byte, 1<<14)
	for i := range seed {
		seed[i] = byte(i * i / 7)
	}
	f.Add(seed)
	f.Fuzz(rapid.MakeFuzz(inMemory(f, newGate, options).property(new(bool))))
}

func (s *subject) property(lateYes *bool) func(*rapid.T) {
	all := s.scenarios()
	converted := protocol.All(all)
	return func(t *rapid.T) {
		t.Helper()
		for _, schedule := range rapid.Custom(drawSchedules).Draw(t, "histories") {
			draw := dice(schedule)
			i := draw(len(all))
			result, err := harness.Walk(t.Context(), converted[i], draw)
			if s.must(t, err); result.Outcome() != reports.Holds {
				s.report(t, all[i], result)
			}
			*lateYes = *lateYes || slices.ContainsFunc(result.Witnesses, func(w reports.Witness) bool { return w.Name == fence.LateYesArrives && w.Reached })
		}
	}
}
