package harness

import (
	"cmp"
	"encoding/json"
	"math"
	"math/bits"
	"slices"

	"github.com/fencesim/fencesim/internal/stats"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// A tally is what some histories of a scenario showed. Tallies add up to the same one in any order and
// grouping, which is why neither workers nor shards change a result.
type tally struct {
	scenario Scenario
	// Heading is the result with only what the scenario says.
	Heading reports.Result `json:"heading"`
	// Properties and Faults are those of the model.
	Properties []sim.Property  `json:"properties"`
	Faults     []string        `json:"faults"`
	Seed       string          `json:"seed"`
	Timing     json.RawMessage `json:"timing,omitempty"`
	CutShort   verdict.Gap     `json:"cut_short,omitempty"`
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
	// Restless counts the histories that never came to rest, and Unfinished those that the limit on steps ended.
	Restless   int64 `json:"restless,omitempty"`
	Unfinished int64 `json:"unfinished,omitempty"`
	// Broken and Failures have a place for each property that can break, in the model's order and
	// without the witnesses between them. Spent has one for each fault.
	Broken     []split         `json:"broken"`
	Failures   []*failure      `json:"failures"`
	Spent      []int64         `json:"spent"`
	Ratio      terms           `json:"ratio"`
	TimedRatio terms           `json:"timed_ratio"`
	Costs      reports.Costs   `json:"costs"`
	Latencies  stats.Histogram `json:"seal_latencies_us"`
}

// terms are those of an acceptance ratio over the histories that were drawn.
type terms struct {
	Numerator   int64 `json:"numerator"`
	Denominator int64 `json:"denominator"`
}

func (t terms) acceptance() *reports.Acceptance {
	return reports.AcceptanceOf(t.Numerator, t.Denominator)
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
	Rank    rank            `json:"rank"`
	Listing reports.Listing `json:"listing"`
	// Trace is set only in the shards of the first release, whose listings have none.
	Trace *reports.Trace `json:"trace,omitempty"`

	property int // its place in the table
	draw     timed.Draw
	at       timed.Break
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

// count adds the history with this place in the whole job.
func (c *counts) count(place int64, draw timed.Draw, history *timed.History, breakable sim.Marks) {
	c.marks |= history.Marks
	c.All.count(draw)
	if history.Unconfirmed {
		c.Unconfirmed++
	}
	if !history.Rested && history.Marks&sim.Halt == 0 {
		c.Restless++
	}
	broken := history.Marks & breakable
	if broken != 0 {
		c.Any.countBroken(draw, history, broken)
	}
	for property := range broken.All() {
		i := bits.OnesCount64(uint64(breakable) & (1<<property - 1))
		c.Broken[i].countBroken(draw, history, 1<<property)
		at := history.Breaks[property]
		if found := (rank{draw.Hunt, at.Step, place}); c.Failures[i] == nil || found.before(c.Failures[i].Rank) {
			c.Failures[i] = &failure{Rank: found, property: property, draw: draw, at: at}
		}
	}
	terms := terms{int64(history.Numerator), int64(history.Denominator)}
	c.Ratio.add(terms)
	if draw.Hunt {
		return
	}
	c.TimedRatio.add(terms)
	for i, spent := range history.Spent {
		c.Spent[i] += int64(spent)
	}
}

// measure adds what a timed history cost.
func (c *counts) measure(meter Meter, history *timed.History) {
	costs, latencies := meter.Read()
	if history.Marks&sim.Halt != 0 { // nobody knows whether the rest would have been sealed
		costs.Generations = int64(len(latencies))
	}
	c.Costs.Add(costs)
	for _, latency := range latencies {
		c.Latencies.Count(int64(latency))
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
	s.count(draw)
	if draw.Hunt || len(history.ByCopy) == 1 {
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
	c.Restless += more.Restless
	c.Unfinished += more.Unfinished
	c.All.add(more.All)
	c.Any.add(more.Any)
	for i, f := range more.Failures {
		c.Broken[i].add(more.Broken[i])
		if f != nil && (c.Failures[i] == nil || f.Rank.before(c.Failures[i].Rank)) {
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
func (t *tally) table() *sim.Table { return &sim.Table{Properties: t.Properties} }

// miss records what a user's code could not vouch for. The gaps are sorted, so shards add up in any order.
func (c *counts) miss(gaps []verdict.Gap) {
	if len(gaps) > 0 {
		c.Gaps = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Gaps, gaps))))
	}
}

// whole says that a tally that was read from a file can be added up and reported.
func (t *tally) whole() bool {
	if len(t.Properties) > 63 || t.Latencies == nil || len(t.Spent) != len(t.Faults) {
		return false
	}
	for _, name := range t.Marked {
		if !slices.ContainsFunc(t.Properties, func(p sim.Property) bool { return p.Name == name }) {
			return false
		}
	}
	for latency := range t.Latencies {
		if latency < 0 || latency > math.MaxInt64/2 {
			return false
		}
	}
	names := t.breakable()
	if len(t.Broken) != len(names) || len(t.Failures) != len(names) {
		return false
	}
	for i, f := range t.Failures {
		if f != nil && (f.Listing.Trace == nil || !slices.Contains(t.Marked, names[i])) {
			return false
		}
	}
	return true
}

// breakable names the places of Broken and Failures.
func (t *tally) breakable() (names []string) {
	for i := range t.table().Breakable().All() {
		names = append(names, t.Properties[i].Name)
	}
	return names
}

func (t *tally) sameShape(other *tally) bool {
	return slices.Equal(t.Properties, other.Properties) && slices.Equal(t.Faults, other.Faults)
}
