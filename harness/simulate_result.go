package harness

import (
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/stats"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim/timed"
)

func (t *tally) result() reports.Result {
	r := t.Heading
	table := t.table()
	marks := table.Marks(t.Marked...)
	histories := t.All.Timed + t.All.Hunted
	r.Engine = reports.EngineSimulate
	r.Histories = fmt.Sprint(histories)
	r.Witnesses = t.scenario.witnesses(table, marks)
	if t.scenario.Acceptance != nil {
		r.Acceptance = t.Ratio.acceptance()
	}
	r.Simulation = &reports.Simulation{
		Seed: t.Seed, Timed: t.All.Timed, Hunted: t.All.Hunted, Unconfirmed: t.Unconfirmed, Unfinished: t.Unfinished,
		Timing: t.Timing, Any: t.frequency("", t.Any), Figures: t.figures(),
	}

	showed := findings{table: table, marks: marks, extent: ASample, restless: restlessUnless(t.Restless < histories), gaps: slices.Clone(t.Gaps)}
	if t.CutShort != "" {
		showed.gaps = append(showed.gaps, t.CutShort)
	}
	t.scenario.judge(&r, showed)

	lengths := map[string]int{}
	listings := map[string]reports.Listing{}
	for i, name := range t.breakable() {
		if slices.Contains(t.Marked, name) {
			r.Simulation.Violations = append(r.Simulation.Violations, t.frequency(name, t.Broken[i]))
		}
		if f := t.Failures[i]; f != nil {
			lengths[name] = len(f.Listing.Steps)
			listings[name] = f.Listing
		}
	}
	_ = addCounterexamples(&r, lengths, func(name string) (reports.Listing, error) { return listings[name], nil })
	return r
}

func (t *tally) frequency(property string, hits split) reports.Frequency {
	return reports.Frequency{
		Property: property, Timed: hits.Timed, Hunted: hits.Hunted, Attempts: hits.Attempts,
		Rate: float64(hits.Timed) / float64(max(t.All.Timed, 1)), Interval: stats.Wilson(hits.Timed, t.All.Timed),
	}
}

func (t *tally) figures() *reports.Figures {
	if t.All.Timed == 0 {
		return nil
	}
	figures := &reports.Figures{Faults: map[string]int64{}}
	for i, name := range t.Faults {
		figures.Faults[name] = t.Spent[i]
	}
	if clock := t.scenario.Clock(); clock.Meter != nil {
		figures.Measures = &reports.Measures{
			Attempts: t.All.Timed * clock.Attempts, Costs: t.Costs, Acceptance: *t.TimedRatio.acceptance(), SealLatency: t.latency(),
		}
	}
	return figures
}

func (t *tally) latency() reports.Latency {
	ms := func(us int64) float64 { return timed.Time(us).Milliseconds() }
	sealed := t.Latencies.Total()
	latency := reports.Latency{
		Sealed: sealed, NeverSealed: t.Costs.Generations - sealed,
		MedianMS: ms(t.Latencies.Percentile(50)), P99MS: ms(t.Latencies.Percentile(99)),
	}
	for _, b := range t.Latencies.Buckets() {
		latency.Histogram = append(latency.Histogram, reports.Bucket{FromMS: ms(b.From), ToMS: ms(b.To), Count: b.Count})
	}
	return latency
}
