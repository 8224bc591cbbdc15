package harness

import (
	"cmp"
	"math"
	"slices"

	"github.com/fencesim/fencesim/internal/fence/timing"
	"github.com/fencesim/fencesim/internal/stats"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// A tally is what some histories of a scenario showed. Tallies add up to the same one in any order and
// grouping, which is why neither workers nor shards change a result.
type tally struct {
	// Heading is the result with only what the scenario says.
	Heading      reports.Result `json:"heading"`
	SuppliedGate bool           `json:"supplied_gate,omitempty"`
	Seed         string         `json:"seed"`
	Timing       timing.Timing  `json:"timing"`
	Faults       []string       `json:"faults"`
	CutShort     string         `json:"cut_short,omitempty"`
	// Marked names the properties broken and the witnesses reached.
	Marked []string `json:"marked"`
	counts
}

type counts struct {
	Gaps        []verdict.Gap `json:"gaps,omitempty"`
	marks       sim.Marks
	All         split `json:"histories"`
	Any         split `json:"any_broken"`
	Unconfirmed int64 `json:"unconfirmed,omitempty"`
	// Broken and Failures have a place for each property, and Spent one for each fault.
	Broken     []split         `json:"broken"`
	Failures   []*failure      `json:"failures"`
	Spent      []int64         `json:"spent"`
	Ratio      terms           `json:"ratio"`
	TimedRatio terms           `json:"timed_ratio"`
	Costs      timing.Costs    `json:"costs"`
	Latencies  stats.Histogram `json:"seal_latencies_us"`
}

// A split counts histories by how they were drawn.
type split struct {
	Timed  int64 `json:"timed"`
	Hunted int64 `json:"hunted"`
	// Attempts are those that broke in the timed histories, where a history has several copies.
	Attempts int64 `json:"attempts,omitempty"`
}

// A failure is the one history that is shown for a property.
type failure struct {
	Rank    rank             `json:"rank"`
	Trace   *scenarios.Trace `json:"trace"`
	Listing reports.Listing  `json:"listing"`

	draw timed.Draw
	at   timed.Break
}

// A rank puts a timed history first, since its times are the scenario's own, and then a short one.
type rank struct {
	Hunted bool  `json:"hunted"`
	Steps  int   `json:"steps"`
	Place  int64 `json:"place"`
}

func (r rank) before(other rank) bool {
	if r.Hunted != other.Hunted {
		return other.Hunted
	}
	return cmp.Or(cmp.Compare(r.Steps, other.Steps), cmp.Compare(r.Place, other.Place)) < 0
}

func newCounts(table *sim.Table) counts {
	properties := len(slices.Collect(table.Breakable().All()))
	return counts{
		Broken: make([]split, properties), Failures: make([]*failure, properties),
		Spent: make([]int64, len(table.Faults)), Latencies: stats.Histogram{},
	}
}

func (s *split) count(draw timed.Draw) {
	if draw.Hunt {
		s.Hunted++
	} else {
		s.Timed++
	}
}

// countBroken counts a history that broke one of these properties.
func (s *split) countBroken(draw timed.Draw, history *timed.History, properties sim.Marks) {
	if s.count(draw); draw.Hunt || len(history.ByCopy) == 1 {
		return
	}
	for _, marks := range history.ByCopy {
		if marks&properties != 0 {
			s.Attempts++
		}
	}
}

func (s *split) add(more split) {
	*s = split{s.Timed + more.Timed, s.Hunted + more.Hunted, s.Attempts + more.Attempts}
}
func (t *terms) add(more terms) {
	*t = terms{t.Numerator + more.Numerator, t.Denominator + more.Denominator}
}

func (c *counts) add(more *counts) {
	c.marks |= more.marks
	c.Unconfirmed += more.Unconfirmed
	c.All.add(more.All)
	c.Any.add(more.Any)
	for i, f := range more.Failures {
		if c.Broken[i].add(more.Broken[i]); f != nil && (c.Failures[i] == nil || f.Rank.before(c.Failures[i].Rank)) {
			c.Failures[i] = f
		}
	}
	for i, spent := range more.Spent {
		c.Spent[i] += spent
	}
	c.Ratio.add(more.Ratio)
	c.TimedRatio.add(more.TimedRatio)
	c.Costs.Add(more.Costs)
	c.Latencies.Add(more.Latencies)
	c.miss(more.Gaps)
}

func (t *tally) add(more *tally) {
	t.counts.add(&more.counts)
	t.CutShort = cmp.Or(t.CutShort, more.CutShort)
	t.Marked = slices.Compact(slices.Sorted(slices.Values(append(t.Marked, more.Marked...))))
}

// table has the properties that the tally speaks of, and no nodes.
func (t *tally) table() *sim.Table {
	var own []sim.Property
	if t.SuppliedGate {
		own = fence.SuppliedProperties
	}
	model := sim.Model[fence.Input]{Properties: fence.AllProperties(own)}
	return model.Table()
}

// miss records what a gate could not vouch for. The gaps are sorted, so shards add up in any order.
func (c *counts) miss(gaps []verdict.Gap) {
	if len(gaps) > 0 {
		c.Gaps = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Gaps, gaps))))
	}
}

// whole says that a tally that was read from a file can be added up and reported.
func (t *tally) whole() bool {
	table := t.table()
	for _, name := range t.Marked {
		if !slices.ContainsFunc(table.Properties, func(p sim.Property) bool { return p.Name == name }) {
			return false
		}
	}
	for latency := range t.Latencies {
		if latency < 0 || latency > math.MaxInt64/2 {
			return false
		}
	}
	properties, marks := len(newCounts(table).Broken), table.Marks(t.Marked...)
	for i, f := range t.Failures {
		if f != nil && f.Trace == nil || (f != nil) != marks.Has(i) {
			return false
		}
	}
	return t.Heading.Config != nil && t.Latencies != nil && len(t.Broken) == properties && len(t.Failures) == properties && len(t.Spent) == len(t.Faults)
}

func (t *tally) sameShape(other *tally) bool {
	return t.SuppliedGate == other.SuppliedGate && slices.Equal(t.Faults, other.Faults)
}
