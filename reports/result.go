package reports

import (
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
)

// Format is the version of the JSON results.
const Format = 1

// A Report is the output of one command. Every rendering is made from it alone.
type Report struct {
	Format  int      `json:"format"`
	Results []Result `json:"results"`
	// Comparison is set by compare, and Shard under --shard.
	Comparison *Comparison `json:"comparison,omitempty"`
	Shard      *Shard      `json:"shard,omitempty"`
	Run        Run         `json:"run,omitzero"`
}

// Run holds all that differs between two runs of the same command.
type Run struct {
	ElapsedMS int64 `json:"elapsed_ms"`
}

// A Verdict is the judgement of a scenario or a property.
type Verdict string

// The verdicts.
const (
	Holds        Verdict = "holds"
	Violated     Verdict = "violated"
	Inconclusive Verdict = "inconclusive"
	NotChecked   Verdict = "not-checked"
)

// A Result is what was found for one scenario. Counts that can pass 2^53 are decimal strings.
type Result struct {
	Scenario string  `json:"scenario"`
	About    string  `json:"about,omitempty"`
	Verdict  Verdict `json:"verdict"`
	// Reason says why the result is inconclusive, or why the search was cut short.
	Reason string       `json:"reason,omitempty"`
	Expect *Expectation `json:"expect,omitempty"`
	*fence.Config
	// SuppliedGate says that a user's gate stood in for the built-in one. Assumes is what its pass takes on trust.
	SuppliedGate bool     `json:"supplied_gate,omitempty"`
	Assumes      []string `json:"assumes,omitempty"`
	// Provided has the conditions of a pass that stand on the verdict's own line.
	Provided []string `json:"provided,omitempty"`

	Engine     string      `json:"engine,omitempty"`
	States     string      `json:"states,omitempty"`
	Histories  string      `json:"histories,omitempty"`
	Acceptance *Acceptance `json:"acceptance,omitempty"`
	Simulation *Simulation `json:"simulation,omitempty"`
	Properties []Property  `json:"properties"`
	Witnesses  []Witness   `json:"witnesses,omitempty"`
	Listings   []Listing   `json:"listings,omitempty"`
	Orders     []Order     `json:"orders,omitempty"`

	Audit *Audit `json:"audit,omitempty"`
}

// An Expectation is a scenario's expect, where it applied and named a property.
type Expectation struct {
	Violated []string `json:"violated"`
	Met      bool     `json:"met"`
}

// Acceptance is the share of generations with a late label whose auth count never changed.
type Acceptance struct {
	Numerator   string `json:"numerator,omitempty"`
	Denominator string `json:"denominator,omitempty"`
	Ratio       Ratio  `json:"ratio"`
}

// A Ratio is what can be said of the acceptance ratio without its terms.
type Ratio string

// The ratios.
const (
	RatioOne         Ratio = "1"
	RatioBelowOne    Ratio = "below 1"
	RatioNoLateLabel Ratio = "no late label"
)

// A Property is the verdict on one promise, with its counterexample if it broke.
type Property struct {
	Name    string           `json:"name"`
	Verdict Verdict          `json:"verdict"`
	Steps   int              `json:"steps,omitempty"`
	Trace   *scenarios.Trace `json:"trace,omitempty"`
}

// A Witness says whether an order of events was met.
type Witness struct {
	Name    string `json:"name"`
	Order   string `json:"order"`
	Reached bool   `json:"reached"`
}

// A Listing is a history told step by step, with the promises that it breaks.
type Listing struct {
	Breaches []Breach `json:"breaches,omitempty"`
	Steps    []Step   `json:"steps"`
	Race     *Race    `json:"race,omitempty"`
	// Calls are those of the first generation that cannot be linearized, if there is one.
	Calls []Call `json:"calls,omitempty"`
	// Command repeats it with no file at hand.
	Command string `json:"command"`
}

// A Breach is the first step of a listing at which a property breaks.
type Breach struct {
	Property string `json:"property"`
	Promise  string `json:"promise"`
	Step     int    `json:"step"` // from 1
	Expected string `json:"expected"`
	Observed string `json:"observed"`
	// Explanation is given only by a completed check.
	Explanation *Explanation `json:"explanation,omitempty"`
}

// A Step is one line of a listing.
type Step struct {
	sim.Event
	// TimeMS is the virtual time of a simulated step.
	TimeMS *float64 `json:"time_ms,omitempty"`
	// Did is what a supplied gate did in this step: its SQL, where it paused, how it broke down.
	Did string `json:"did,omitempty"`
	// Returns is what the log's call returned in this step, with the reason.
	Returns string `json:"returns,omitempty"`
}

// Outcome is the verdict that decides the exit code: a violation that was expected counts as
// holding, and an expectation that was not met as violated.
func (r Result) Outcome() Verdict {
	switch {
	case len(r.unmetOrders()) > 0:
		return Violated
	case r.Expect != nil && r.Expect.Met && r.ordersCutShort():
		return Inconclusive
	case r.Expect == nil:
		return r.Verdict
	case r.Expect.Met:
		return Holds
	}
	return Violated
}

// Outcome is the worst among the results.
func (r Report) Outcome() Verdict {
	worst := Holds
	for _, result := range r.Results {
		if outcome := result.Outcome(); outcome != Holds && worst != Violated {
			worst = outcome
		}
	}
	return worst
}

// Named lists the properties that have this verdict.
func (r Result) Named(verdict Verdict) (names []string) {
	for _, property := range r.Properties {
		if property.Verdict == verdict {
			names = append(names, property.Name)
		}
	}
	return names
}
