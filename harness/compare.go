package harness

import (
	"context"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
)

// Compare checks and simulates every scenario under every combination of the variations, each given
// as "KEY=A,B". All rows draw from the same seeds.
func (s Simulator) Compare(ctx context.Context, bases []Scenario, variations []string) (reports.Report, error) {
	comparison, all, err := cross(bases, variations)
	if err != nil {
		return reports.Report{}, err
	}
	work := &work{Comparison: comparison, Checks: make([]*reports.Result, len(all))}
	// Simulations come first because their cost is known, so a timeout falls on the checks.
	work.Tallies, err = s.tallyAll(ctx, all)
	if err != nil {
		return reports.Report{}, err
	}
	checker := Checker{NoExplain: true, MaxMemory: s.MaxMemory, Progress: s.Progress}
	checked := map[string]*reports.Result{}
	for i, scenario := range all {
		if !s.Shard.checks(i) || scenario.fits(Checking) != nil {
			continue
		}
		// A check knows no time, so rows that differ only in timing share one.
		scenario.Name = comparison.Rows[i].Scenario
		key := hashOf(scenario.Source, scenario.Saved, scenario.Changed)
		if checked[key] == nil {
			result, err := checker.Check(ctx, scenario)
			if err != nil {
				return reports.Report{}, err
			}
			checked[key] = &result
		}
		work.Checks[i] = checked[key]
	}
	return s.Shard.label(work.report(), s.job("compare", all), work)
}

func (w *work) compare(report reports.Report) reports.Report {
	report.Comparison = &reports.Comparison{Keys: w.Comparison.Keys, Rows: slices.Clone(w.Comparison.Rows)}
	for i, tally := range w.Tallies {
		result := tally.result()
		row := &report.Comparison.Rows[i]
		row.Exhaustive = reports.NotChecked
		if check := w.Checks[i]; check != nil {
			result = combine(*check, result, tally.CutShort)
			row.Exhaustive = check.Verdict
		}
		report.Results = append(report.Results, result)
	}
	return report
}

// combine is the check's result with the simulation's figures, unless only the simulation got as far
// as a violation.
func combine(checked, simulated reports.Result, cutShort verdict.Gap) reports.Result {
	for _, name := range simulated.Named(reports.Violated) {
		if !slices.Contains(checked.Named(reports.Violated), name) {
			simulated.Reason = checked.Reason
			return simulated
		}
	}
	checked.Scenario = simulated.Scenario
	checked.Simulation = simulated.Simulation
	if cutShort != "" && checked.Reason == "" {
		miss(&checked, cutShort)
		checked.Expect = nil
		grade(&checked)
	}
	return checked
}
