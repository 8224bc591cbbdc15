package protocol

import (
	"cmp"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/timing"
	"github.com/fencesim/fencesim/sim/timed"
)

// The default numbers of histories, at the default bounds.
const (
	builtInRuns  = 100_000
	suppliedRuns = 4000
)

func (s scenario) clock() harness.Clock {
	clock := harness.Clock{
		Timing:   encode(s.Timing),
		Runs:     builtInRuns,
		Size:     int64(s.Bounds.Attempts * max(s.Bounds.Generations/2, 1)),
		Attempts: int64(s.Bounds.Attempts),
		Meter:    func() harness.Meter { return timing.NewMeter(s.Bounds) },
		Recorder: func() harness.Recorder { return timing.NewRecorder() },
	}
	if s.Supplied() {
		clock.Runs = suppliedRuns
		clock.Workers = 1 // two of its processes might share a database
		clock.Plan = s.Timing.Plan(s.Design, 1)
		if s.calls() == nil {
			clock.Plan.Linearizable = ""
		}
		return clock
	}
	// The built-in gate's attempts share only the restarts, the flush and the budgets, so copies of one will do.
	one := s.Scenario
	one.Bounds.Attempts = 1
	clock.Copy = new(Of(one))
	clock.Plan = s.Timing.Plan(s.Design, s.Bounds.Attempts)
	if ttl := s.Design.TombstoneTTL.Duration(); ttl > 0 {
		clock.Plan.Stretch = timed.Span(min(ttl, cmp.Or(s.Bounds.MaxDelay.Duration(), ttl)))
	}
	return clock
}
