package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// comparisonTable has a row for each design. The broken properties come last, as their names are long.
func (r Report) comparisonTable() (header []string, rows [][]string) {
	header = slices.Concat([]string{"scenario"}, r.Comparison.Keys, []string{"exhaustive", "violations", "95% interval"})
	if r.measured() {
		header = append(header, "ratio", "seal median", "seal p99", "never sealed")
		for _, cost := range (Measures{}).costs(r.callsOut()) {
			header = append(header, cost.name)
		}
	}
	for i, row := range r.Comparison.Rows {
		result := r.Results[i]
		cells := slices.Concat([]string{row.Scenario}, row.Values, []string{string(row.Exhaustive)}, result.cells(r.callsOut()))
		cells = append(cells, slices.Repeat([]string{"-"}, len(header)-len(cells))...)
		rows = append(rows, append(cells, cmp.Or(strings.Join(result.Named(Violated), ", "), "-")))
	}
	return append(header, "breaks"), rows
}

func (r Report) measured() bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool { return result.Simulation.measures() != nil })
}

func (r Report) callsOut() bool {
	return slices.ContainsFunc(r.Results, func(result Result) bool {
		measures := result.Simulation.measures()
		return measures != nil && measures.OutsideCalls > 0
	})
}

// cells are the figures that the simulation has for its row.
func (r Result) cells(outside bool) (cells []string) {
	s := r.Simulation
	if s.Figures != nil {
		cells = append(cells, percentOf(s.Any.Rate), s.Any.bounds())
	}
	if m := s.measures(); m != nil {
		latency := m.SealLatency
		cells = append(cells, r.ratioTerms(m.Acceptance), latency.quantile(latency.MedianMS), latency.quantile(latency.P99MS), m.neverSealedShare())
		for _, cost := range m.costs(outside) {
			cells = append(cells, m.perAttempt(cost.count))
		}
	}
	return cells
}

func (r Result) ratioTerms(a Acceptance) string {
	if r.emptyRatio(a) {
		return string(standsUntested)
	}
	return a.Numerator + "/" + a.Denominator
}

// comparisonNotes say what the table cannot, and how to read it.
func (r Report) comparisonNotes() (notes []string) {
	for _, result := range r.Results {
		if note := result.comparisonNote(); note != "" {
			notes = append(notes, note)
		}
	}
	return append(notes, r.tableNotes()...)
}

// comparisonNote is what the result's row leaves unsaid, if anything.
func (r Result) comparisonNote() string {
	verdict := r.Scenario + ": " + r.headline()
	switch {
	case r.Reason != "":
		return verdict + ": " + r.Reason
	case r.sampled():
		return verdict + ", by simulation alone"
	case r.urgency() == conditional, r.Outcome() == Violated && r.headline() != string(Violated):
		return verdict
	}
	return ""
}

// tableNotes say what all the rows have in common.
func (r Report) tableNotes() (notes []string) {
	drawn := map[string]bool{}
	for _, result := range r.Results {
		drawn[result.Simulation.drawn()] = true
	}
	if len(drawn) == 1 {
		notes = append(notes, "Each row drew "+r.Results[0].Simulation.drawn()+".")
	} else if len(drawn) > 1 {
		notes = append(notes, "The rows drew different numbers of histories, from seed "+r.Results[0].Simulation.Seed+".")
	}
	if r.callsOut() {
		return append(notes, "The figures are of the timed histories. The last five are for each attempt.")
	}
	if r.measured() {
		return append(notes, "The figures are of the timed histories. The last four are for each attempt.")
	}
	return append(notes, "The figures are of the timed histories.")
}

// comparison breaks each heading of two words in two, to keep the table narrow.
func (s Style) comparison(w io.Writer, report Report) {
	header, rows := report.comparisonTable()
	upper := make([]string, len(header))
	for i, heading := range header {
		if first, second, ok := strings.Cut(heading, " "); ok {
			upper[i], header[i] = first, second
		}
	}
	rows = append([][]string{upper, header}, rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i := range row {
			row[i] = Printable(row[i])
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for n, row := range rows {
		for i := range row {
			row[i] = fmt.Sprintf("%-*s", widths[i], row[i])
		}
		if verdict := 1 + len(report.Comparison.Keys); n >= 2 {
			row[verdict] = s.verdict(report.Comparison.Rows[n-2].Exhaustive, row[verdict])
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(row, "  "), " "))
	}
	fmt.Fprintln(w)
	for _, note := range report.comparisonNotes() {
		fmt.Fprintln(w, Printable(note))
	}
}
