package reports

import (
	"encoding/json"

	"github.com/fencesim/fencesim/internal/stats"
)

// A Simulation is what random histories showed. Estimates come from the timed ones alone.
type Simulation struct {
	Seed string `json:"seed"`
	// Timed histories are true to the timing, and Hunted ones are drawn to reach rare orders.
	Timed  int64 `json:"timed"`
	Hunted int64 `json:"hunted"`
	// Timing is in the protocol's own form.
	Timing json.RawMessage `json:"timing,omitempty"`
	// Unconfirmed counts the histories with so many calls at once that porcupine gave up. The monitor
	// that a check uses has judged them.
	Unconfirmed int64 `json:"unconfirmed,omitempty"`
	// Unfinished counts the histories that the limit on steps ended.
	Unfinished int64 `json:"unfinished,omitempty"`
	// Any is the frequency of histories that broke any property, and Violations that of each broken one.
	Any        Frequency   `json:"any_violation"`
	Violations []Frequency `json:"violations,omitempty"`
	// Figures is nil if no history was timed.
	Figures *Figures `json:"figures,omitempty"`
}

// A Frequency counts the histories that broke a property.
type Frequency struct {
	Property string `json:"property,omitempty"`
	Timed    int64  `json:"timed"`
	Hunted   int64  `json:"hunted"`
	// Rate is the share of the timed histories, and Interval bounds it with 95% confidence.
	Rate     float64        `json:"rate"`
	Interval stats.Interval `json:"interval"`
	// Attempts counts those that broke it in the timed histories, if a history has several and the gate
	// is the built-in one. They share restarts, so they have no interval.
	Attempts int64 `json:"attempts,omitempty"`
}

// Figures are sums over the timed histories.
type Figures struct {
	// Measures is nil for a protocol that has no meter.
	*Measures
	// Faults counts those that struck, by the names of their budgets.
	Faults map[string]int64 `json:"faults"`
}

// Measures are what a design costs.
type Measures struct {
	Attempts int64 `json:"attempts"`
	Costs
	Acceptance  Acceptance `json:"acceptance"`
	SealLatency Latency    `json:"seal_latency"`
}

// measures is nil if nothing was measured.
func (s Simulation) measures() *Measures {
	if s.Figures == nil {
		return nil
	}
	return s.Figures.Measures
}

// Costs count what happened in some histories.
type Costs struct {
	// Generations are those that the planner started.
	Generations int64 `json:"generations"`
	// StaleDrops are the labels that met the fence.
	StaleDrops int64 `json:"stale_drops"`
	// LateYesesLost are the generations that were sealed with no auth, turned a yes away afterwards,
	// and had no successor.
	LateYesesLost int64 `json:"useful_late_yeses_lost"`
	// LogWrites are the changes that calls made to records.
	LogWrites int64 `json:"log_writes"`
	// ModelCalls are the requests that reached the server.
	ModelCalls int64 `json:"model_calls"`
	// OutsideCalls are those that the log made to compensate.
	OutsideCalls int64 `json:"outside_calls,omitempty"`
}

// Add counts more histories in.
func (c *Costs) Add(more Costs) {
	c.Generations += more.Generations
	c.StaleDrops += more.StaleDrops
	c.LateYesesLost += more.LateYesesLost
	c.LogWrites += more.LogWrites
	c.ModelCalls += more.ModelCalls
	c.OutsideCalls += more.OutsideCalls
}

// Latency is the time from a generation's start until the planner hears that it is sealed.
// Its quantiles are among the generations that were, to three digits.
type Latency struct {
	Sealed      int64    `json:"sealed"`
	NeverSealed int64    `json:"never_sealed"`
	MedianMS    float64  `json:"median_ms"`
	P99MS       float64  `json:"p99_ms"`
	Histogram   []Bucket `json:"histogram,omitempty"`
}

// A Bucket counts the latencies from FromMS up to, and without, ToMS. Empty ones are left out.
type Bucket struct {
	FromMS float64 `json:"from_ms"`
	ToMS   float64 `json:"to_ms"`
	Count  int64   `json:"count"`
}

// A Comparison says that a report's results are the rows of one table. Each has a Simulation, and
// whatever the exhaustive check found.
type Comparison struct {
	// Keys are those of --vary, in order.
	Keys []string `json:"keys,omitempty"`
	// Rows has one entry for each result.
	Rows []Row `json:"rows"`
}

// A Row says which design a result of a comparison is.
type Row struct {
	// Scenario is the name before any key was varied, and Values has one entry for each key.
	Scenario string   `json:"scenario"`
	Values   []string `json:"values,omitempty"`
	// Exhaustive is the check's own verdict: NotChecked where the bounds are past its limit.
	Exhaustive Verdict `json:"exhaustive"`
}

// A Shard says that a report covers one part of a job, and carries what merge needs.
type Shard struct {
	Index int `json:"index"` // from 1
	Count int `json:"count"`
	// Job is what all the shards of one job have in common.
	Job map[string]string `json:"job"`
	// Digest shows whether the rest was changed.
	Digest string `json:"digest"`
	// Work is for merge alone to read.
	Work json.RawMessage `json:"work,omitempty"`
}
