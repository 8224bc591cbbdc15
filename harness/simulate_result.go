package harness

import (
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/stats"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim/timed"
)

func (t *tally) result() reports.Result {
	table := t.table()
	r := t.Heading
	marks := table.Marks(t.Marked...)
	r.Engine, r.Witnesses = reports.SimulateEngine, witnesses(table, marks)
	r.Histories, r.Acceptance = fmt.Sprint(t.All.Timed+t.All.Hunted), new(t.Ratio.acceptance())
	r.Simulation = &reports.Simulation{
		Seed: t.Seed, Timed: t.All.Timed, Hunted: t.All.Hunted, Unconfirmed: t.Unconfirmed,
		Timing: t.Timing, Any: t.frequency("", t.Any), Figures: t.figures(),
	}
	for i := range (marks & table.Breakable()).All() {
		r.Simulation.Violations = append(r.Simulation.Violations, t.frequency(table.Properties[i].Name, t.Broken[i]))
	}
	r.Properties = nil
	gaps := slices.Clone(t.Gaps)
	if t.CutShort != "" {
		gaps = append(gaps, verdict.Gap(t.CutShort))
	}
	judge(&r, table, marks, fence.TheGate, gaps...)
	t.addFailures(&r)
	requireLateYes(&r, table, marks)
	return r
}

// addFailures lets a listing stand for every property that it breaks no later than that property's own.
func (t *tally) addFailures(r *reports.Result) {
	for i, f := range t.Failures {
		if f == nil || r.Properties[i].Trace != nil {
			continue
		}
		listing := f.Listing
		listing.Breaches = slices.DeleteFunc(slices.Clone(listing.Breaches), func(breach reports.Breach) bool {
			j := slices.IndexFunc(r.Properties, func(p reports.Property) bool { return p.Name == breach.Property })
			if j < 0 || r.Properties[j].Trace != nil || t.Failures[j] == nil || len(t.Failures[j].Trace.Steps) < len(f.Trace.Steps) {
				return true
			}
			r.Properties[j].Steps, r.Properties[j].Trace = len(f.Trace.Steps), f.Trace
			return false
		})
		r.Listings = append(r.Listings, listing)
	}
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
	ms := func(us int64) float64 { return timed.Time(us).Milliseconds() }
	sealed := t.Latencies.Total()
	figures := &reports.Figures{
		Attempts: t.All.Timed * int64(t.Heading.Bounds.Attempts), Costs: t.Costs, Acceptance: t.TimedRatio.acceptance(), Faults: map[string]int64{},
		SealLatency: reports.Latency{
			Sealed: sealed, NeverSealed: t.Costs.Generations - sealed,
			MedianMS: ms(t.Latencies.Percentile(50)), P99MS: ms(t.Latencies.Percentile(99)),
		},
	}
	for _, b := range t.Latencies.Buckets() {
		figures.SealLatency.Histogram = append(figures.SealLatency.Histogram, reports.Bucket{FromMS: ms(b.From), ToMS: ms(b.To), Count: b.Count})
	}
	for i, name := range t.Faults {
		figures.Faults[name] = t.Spent[i]
	}
	return figures
}
