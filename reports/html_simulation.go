package reports

import (
	"cmp"
	"strings"
)

func (p *pageResult) addSimulation(r Result) {
	s := r.Simulation
	if s == nil {
		return
	}
	measured := pageExhibit{Title: "What the simulation measured", Facts: factsOnPage(r.simulationFacts())}
	if s.Figures != nil {
		p.Figures.add("Violation rate", percentOf(s.Any.Rate), "of the timed ones")
	}
	if measures := s.measures(); measures != nil && len(measures.SealLatency.Histogram) > 0 {
		p.Exhibits = append(p.Exhibits, latencyHistogram(measures.SealLatency))
	}
	p.Exhibits = append(p.Exhibits, measured)
}

func (p *page) addComparison(report Report) {
	if report.Comparison == nil {
		return
	}
	for i, result := range report.Results { // a comparison is about the verdicts, whatever was expected
		if result.Verdict == Violated {
			p.Results[i].Outcome = standing(Violated)
			p.Outcome = standing(Violated)
		}
	}
	p.Title = Counted(len(report.Results), "design", "designs")
	p.Summary = comparisonSummary(report.Results)

	header, rows := report.comparisonTable()
	table := pageExhibit{Title: "Side by side", Note: strings.Join(report.comparisonNotes(), "\n"), Header: header}
	for i, row := range rows {
		cells := pageCells(row...)
		cells[1+len(report.Comparison.Keys)].Verdict = cmp.Or(report.Comparison.Rows[i].Exhaustive, NotChecked)
		table.Rows = append(table.Rows, cells)
	}
	p.Exhibits = append([]pageExhibit{table}, comparisonPlots(report)...)
}

// comparisonSummary is such as "2 hold, 1 not seen to break, 3 violated".
func comparisonSummary(results []Result) string {
	var proved, sampled, violated, inconclusive int64
	for _, result := range results {
		switch {
		case result.Verdict == Violated:
			violated++
		case result.Verdict != Holds:
			inconclusive++
		case result.sampled():
			sampled++
		default:
			proved++
		}
	}
	var parts []string
	if proved > 0 {
		parts = append(parts, Counted(proved, "holds", "hold"))
	}
	parts = append(parts, countsAboveZero(countPart{sampled, "not seen to break"},
		countPart{violated, string(Violated)}, countPart{inconclusive, string(Inconclusive)})...)
	return strings.Join(parts, ", ")
}
