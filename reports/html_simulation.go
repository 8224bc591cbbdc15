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
	p.Title = counted(len(report.Results), "design", "designs")
	var parts []string
	for _, verdict := range []Verdict{Holds, Violated, Inconclusive} {
		count := map[bool]int{}
		for _, result := range report.Results {
			if result.Verdict == verdict {
				count[result.sampled() && verdict == Holds]++
			}
		}
		if word := string(verdict); count[false] > 0 {
			parts = append(parts, counted(count[false], word, strings.TrimSuffix(word, "s")))
		}
		if count[true] > 0 {
			parts = append(parts, counted(count[true], "not seen to break", "not seen to break"))
		}
	}
	p.Summary = strings.Join(parts, ", ")

	header, rows := report.comparisonTable()
	table := pageExhibit{Title: "Side by side", Note: strings.Join(report.comparisonNotes(), "\n"), Header: header}
	for i, row := range rows {
		cells := pageCells(row...)
		cells[1+len(report.Comparison.Keys)].Verdict = cmp.Or(report.Comparison.Rows[i].Exhaustive, NotChecked)
		table.Rows = append(table.Rows, cells)
	}
	p.Exhibits = append([]pageExhibit{table}, comparisonPlots(report)...)
}
