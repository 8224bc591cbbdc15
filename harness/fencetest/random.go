package fencetest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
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
	s := inMemory(t, newGate, options)
	defer s.end()
	s.defaults = scenarios.ForRandomHistories
	rapid.Check(t, s.property())
	if !t.Failed() {
		s.requireATest()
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
	s := inMemory(f, newGate, options)
	s.defaults = scenarios.ForRandomHistories
	s.requireATest() // Under -fuzz, the histories are played by other processes.
	defer s.end()
	f.Fuzz(rapid.MakeFuzz(s.property()))
}

func (s *subject) property() func(*rapid.T) {
	walk := s.walk()
	return func(t *rapid.T) {
		t.Helper()
		for _, schedule := range rapid.Custom(drawSchedules).Draw(t, "histories") {
			walk(t, dice(schedule))
		}
	}
}

// walk returns a function that draws a scenario and a history of it, and fails unless that holds.
func (s *subject) walk() func(t tester, draw func(n int) int) {
	all := s.scenarios()
	converted := protocol.All(all)
	ctx := s.host.Context // A testing.F may not be asked inside its fuzz target.
	return func(t tester, draw func(n int) int) {
		t.Helper()
		i := draw(len(all))
		result, err := s.walker.Walk(ctx, converted[i], draw)
		s.must(t, err)
		if result.Outcome() != reports.Holds {
			s.report(t, all[i], result)
		}
	}
}

// requireATest fails where histories pass only because they put nothing to the test, as when no
// call pauses. It draws some of its own, until all those so far are a test together.
func (s *subject) requireATest() {
	s.t.Helper()
	const mostHistories = 2000
	walk := s.walk()
	random := rand.New(rand.NewPCG(1, 1))
	for range mostHistories {
		walk(s.t, random.IntN)
		if s.walker.Result().Verdict == reports.Holds {
			break
		}
	}
	if result := s.walker.Result(); result.Verdict != reports.Holds {
		s.t.Fatalf("inconclusive: %s", result.Reason)
	} else if gap := s.host.FindOutsideTimer(); gap != "" {
		s.t.Fatalf("inconclusive: %s", gap)
	}
}
