package harness

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/fencesim/fencesim/reports"
)

const maxShards = 100_000

// A Shard is one of the equal parts of a job. The zero value is the whole job.
// Histories are dealt out in runs, and exhaustive checks one at a time in turn.
type Shard struct {
	Index, Count int // Index is from 1
	// Build names the program. Shards of different builds do not merge.
	Build string
}

// Set reads "I/N".
func (s *Shard) Set(text string) error {
	first, second, _ := strings.Cut(text, "/")
	s.Index, _ = strconv.Atoi(strings.TrimSpace(first))
	s.Count, _ = strconv.Atoi(strings.TrimSpace(second))
	if !validShard(s.Index, s.Count) {
		return fmt.Errorf("expected I/N, such as 2/8, with I from 1 to N and N at most %d", maxShards)
	}
	return nil
}

func validShard(index, count int) bool { return 1 <= index && index <= count && count <= maxShards }

// span is the shard's part of n things that are numbered from 0.
func (s Shard) span(n int64) (from, to int64) {
	if s.Count == 0 {
		return 0, n
	}
	return n * int64(s.Index-1) / int64(s.Count), n * int64(s.Index) / int64(s.Count)
}

func (s Shard) checks(scenario int) bool { return s.Count == 0 || scenario%s.Count == s.Index-1 }

func (s Shard) place() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf(" in shard %d/%d", s.Index, s.Count)
}

// CheckAll checks the shard's part of the scenarios.
func (s Shard) CheckAll(ctx context.Context, checker Checker, all []Scenario) (reports.Report, error) {
	var own []Scenario
	for i, scenario := range all {
		if s.checks(i) {
			scenario.Rung = scenario.Rung && s.Count == 0 // A merge needs the result of each.
			own = append(own, scenario)
		}
	}
	report, err := checker.CheckAll(ctx, own)
	if err != nil || s.Count == 0 {
		return report, err
	}
	work := &work{Checks: make([]*reports.Result, len(all))}
	for i := range report.Results {
		work.Checks[s.Index-1+i*s.Count] = &report.Results[i]
	}
	job := newJob("check", all)
	job["--engine"] = checker.Engine
	job["--count"] = fmt.Sprint(checker.Count)
	job["--no-explain"] = fmt.Sprint(checker.NoExplain)
	return s.label(work.report(), job, work)
}

// A job is all that decides a result, in words that a mismatch can be named by.
type job map[string]string

func newJob(command string, all []Scenario) job {
	parts := map[string][]any{}
	for _, scenario := range all {
		for name, part := range scenario.Identity {
			parts[name] = append(parts[name], part)
		}
	}
	job := job{"command": command}
	for name, values := range parts {
		job["the digest of "+name] = hashOf(values...)
	}
	return job
}

func hashOf(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // they are plain data
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

// work is what a job, or a shard of it, has found. Each list has a place for every scenario, or is empty.
type work struct {
	Tallies []*tally `json:"tallies,omitempty"`
	// Checks are nil where they fall to another shard, or are past the limit of a check.
	Checks     []*reports.Result   `json:"checks,omitempty"`
	Comparison *reports.Comparison `json:"comparison,omitempty"`
}

// report is the one way from work to a result, sharded or not.
func (w *work) report() reports.Report {
	report := reports.Of()
	if w.Comparison != nil {
		return w.compare(report)
	}
	for _, tally := range w.Tallies {
		report.Results = append(report.Results, tally.result())
	}
	for _, check := range w.Checks {
		if check != nil {
			report.Results = append(report.Results, *check)
		}
	}
	return report
}

// label adds what Merge needs to the report of a shard.
func (s Shard) label(report reports.Report, job job, work *work) (_ reports.Report, err error) {
	if s.Count == 0 {
		return report, nil
	}
	job["fencesim"] = s.Build
	report.Shard = &reports.Shard{Index: s.Index, Count: s.Count, Job: job}
	report.Shard.Work, err = json.Marshal(work)
	report.Shard.Digest = digest(*report.Shard)
	return report, err
}

// digest is of what a shard says, not of how its JSON is laid out.
func digest(shard reports.Shard) string {
	var work any
	_ = json.Unmarshal(shard.Work, &work) // what is not JSON gets the digest of nothing
	return hashOf(shard.Index, shard.Count, shard.Job, work)
}
