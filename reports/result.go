package reports

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/fencesim/fencesim/internal/verdict"
)

// Format is the version of the JSON results and of traces.
const Format = 1

// A Report is the output of one command. Every rendering is made from it alone.
type Report struct {
	Format  int      `json:"format"`
	Results []Result `json:"results"`
	// Unchecked are scenario files below a named folder that the folder does not stand for.
	Unchecked []string `json:"unchecked,omitempty"`
	// Comparison is set by compare, and Shard under --shard.
	Comparison *Comparison `json:"comparison,omitempty"`
	Shard      *Shard      `json:"shard,omitempty"`
	Run        Run         `json:"run,omitzero"`
}

// Of returns the report of these results.
func Of(results ...Result) Report {
	return Report{Format: Format, Results: append([]Result{}, results...)}
}

// Run holds all that differs between two runs of the same command.
type Run struct {
	ElapsedMS int64 `json:"elapsed_ms"`
}

// A Verdict is the judgement of a scenario or a property. Package verdict makes them.
type Verdict = verdict.Verdict

// The verdicts.
const (
	Holds        = verdict.Holds
	Violated     = verdict.Violated
	Inconclusive = verdict.Inconclusive
	NotChecked   = verdict.NotChecked
	Waived       = verdict.Waived
)

// An Engine is the kind of work that a result rests on, and so how far its verdict reaches.
type Engine string

// The engines.
const (
	// EngineExplicit and EngineSymbolic search every history within the bounds.
	EngineExplicit Engine = "explicit"
	EngineSymbolic Engine = "symbolic"
	// EngineProof covers them by an argument, whose cost does not grow with the bounds. It counts nothing.
	EngineProof Engine = "proof"
	// EngineSimulate draws random histories, which prove nothing.
	EngineSimulate Engine = "simulate"
	// EngineReplay plays one history step by step, and EngineRun one that it fills in around named events.
	EngineReplay Engine = "replay"
	EngineRun    Engine = "run"
	// EngineAudit reads the history of a real system.
	EngineAudit Engine = "audit"
)

// A Result is what was found for one scenario. Counts that can pass 2^53 are decimal strings.
type Result struct {
	Scenario string  `json:"scenario"`
	About    string  `json:"about,omitempty"`
	Verdict  Verdict `json:"verdict"`
	// Reason says why the result is inconclusive, or why the search was cut short.
	Reason string       `json:"reason,omitempty"`
	Expect *Expectation `json:"expect,omitempty"`
	// Graded is set where the scenario says what should come of it. It is "holds" if that came,
	// even if it was a violation.
	Graded Verdict `json:"graded,omitempty"`
	Setup
	// Assumes is what a pass takes on trust of the user's own code.
	Assumes []string `json:"assumes,omitempty"`
	// Provided has the conditions of a pass that stand on the verdict's own line.
	Provided []string `json:"provided,omitempty"`
	// Kept has the bounds that remain where any number was asked for. They stand on the verdict's own line too.
	Kept []KeptBound `json:"kept,omitempty"`

	Engine Engine `json:"engine,omitempty"`
	// Complete says that a search reached its end, so that States counts them all.
	Complete   bool        `json:"complete,omitempty"`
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

// A KeptBound is one that a proof for any number could not do without.
type KeptBound struct {
	// Bound is a clause such as "there are at most 2 generations", and Because another that gives the reason.
	Bound   string `json:"bound"`
	Because string `json:"because"`
}

// Unbounded is Result.Histories where the states form a cycle.
const Unbounded = "unbounded"

// A Setup says what was checked: as the protocol's own JSON for programs, and in words for people.
type Setup struct {
	// Settings has all of them, unless the protocol sorts them into Design, Bounds and Faults.
	Settings json.RawMessage `json:"settings,omitempty"`
	Design   json.RawMessage `json:"design,omitempty"`
	Bounds   json.RawMessage `json:"bounds,omitempty"`
	Faults   json.RawMessage `json:"faults,omitempty"`
	// Contract is set where the user's code makes other promises than the protocol's plain ones.
	Contract json.RawMessage `json:"contract,omitempty"`
	// SuppliedGate says that a user's code stood in for a part of the model.
	SuppliedGate bool `json:"supplied_gate,omitempty"`
	// Terms are the same in words. The first names the design, and the rest its limits.
	Terms []Term `json:"terms,omitempty"`
}

// A Term is one labelled line, such as "bounds" and "1 attempt, 2 generations".
type Term struct {
	Label string `json:"label"`
	Text  string `json:"text"`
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

// RatioOf words a ratio, given whether its denominator is above 0 and whether it is below 1.
func RatioOf(lateLabel, belowOne bool) Ratio {
	switch {
	case belowOne:
		return RatioBelowOne
	case lateLabel:
		return RatioOne
	}
	return RatioNoLateLabel
}

// AcceptanceOf returns the ratio of two counts.
func AcceptanceOf(unchanged, late int64) *Acceptance {
	return &Acceptance{Numerator: fmt.Sprint(unchanged), Denominator: fmt.Sprint(late), Ratio: RatioOf(late > 0, unchanged < late)}
}

// A Property is the verdict on one promise, with its counterexample if it broke.
type Property struct {
	Name string `json:"name"`
	// Claim says the promise in a plain sentence.
	Claim   string  `json:"claim,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Untested says that nothing broke it, but that what the scenario is about never happened.
	Untested bool   `json:"untested,omitempty"`
	Steps    int    `json:"steps,omitempty"`
	Trace    *Trace `json:"trace,omitempty"`
}

// A Witness says whether an order of events was met.
type Witness struct {
	Name    string `json:"name"`
	Order   string `json:"order"`
	Reached bool   `json:"reached"`
}

// Outcome is the verdict that the exit code follows.
func (r Result) Outcome() Verdict { return cmp.Or(r.Graded, r.Verdict) }

// Outcome is the worst among the results.
func (r Report) Outcome() Verdict {
	outcomes := make([]Verdict, len(r.Results))
	for i, result := range r.Results {
		outcomes[i] = result.Outcome()
	}
	return verdict.Worst(outcomes...)
}

// MarkUntested notes that what the scenario is about never happened. If that is why the result is
// inconclusive, each property that held becomes so too.
func (r *Result) MarkUntested() {
	for i := range r.Properties {
		property := &r.Properties[i]
		property.Untested = property.Verdict == Holds
		if property.Untested && r.Verdict == Inconclusive {
			property.Verdict = Inconclusive
		}
	}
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

// Property returns the property of this name, or nil.
func (r *Result) Property(name string) *Property {
	for i := range r.Properties {
		if r.Properties[i].Name == name {
			return &r.Properties[i]
		}
	}
	return nil
}
