package reports

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// comparisonTable has a row for each design.
func (r Report) comparisonTable() (header []string, rows [][]string) {
	header = slices.Concat([]string{"scenario"}, r.Comparison.Keys, []string{
		"exhaustive", "breaks", "violations", "95% interval", "ratio", "seal median", "seal p99", "never sealed",
	})
	for _, cost := range (Figures{}).costs() {
		header = append(header, cost.name)
	}
	for i, row := range r.Comparison.Rows {
		cells := slices.Concat([]string{row.Scenario}, row.Values, []string{string(row.Exhaustive), r.Results[i].brokenNumbers()})
		if s := r.Results[i].Simulation; s.Figures != nil {
			f, latency := s.Figures, s.Figures.SealLatency
			cells = append(cells, percentOf(s.Any.Rate), s.Any.bounds(), f.Acceptance.terms(),
				latency.quantile(latency.MedianMS), latency.quantile(latency.P99MS), f.neverSealedShare())
			for _, cost := range f.costs() {
				cells = append(cells, f.perAttempt(cost.count))
			}
		}
		rows = append(rows, append(cells, slices.Repeat([]string{"-"}, len(header)-len(cells))...))
	}
	return header, rows
}

func (a Acceptance) terms() string { return a.Numerator + "/" + a.Denominator }

// brokenNumbers keeps a row short. The notes name the numbers.
func (r Result) brokenNumbers() string {
	var numbers []string
	for i, property := range r.Properties {
		if property.Verdict == Violated {
			numbers = append(numbers, strconv.Itoa(i+1))
		}
	}
	return cmp.Or(strings.Join(numbers, ","), "-")
}

// comparisonNotes say what the table cannot, and how to read it.
func (r Report) comparisonNotes() (notes []string) {
	var drawn []string
	broken := map[int]string{}
	for _, result := range r.Results {
		drawn = append(drawn, result.Simulation.drawn())
		for i, property := range result.Properties {
			if property.Verdict == Violated {
				broken[i] = fmt.Sprintf("%d is %s", i+1, property.Name)
			}
		}
		switch {
		case result.Reason != "":
			notes = append(notes, result.Scenario+": "+result.headline()+": "+result.Reason)
		case result.sampled():
			notes = append(notes, result.Scenario+": "+result.headline()+", by simulation alone")
		case result.Outcome() == Violated && result.headline() != string(Violated):
			notes = append(notes, result.Scenario+": "+result.headline())
		}
	}
	for _, i := range slices.Sorted(maps.Keys(broken)) {
		notes = append(notes, "Property "+broken[i]+".")
	}
	if slices.Sort(drawn); len(slices.Compact(drawn)) == 1 {
		notes = append(notes, "Each row drew "+drawn[0]+".")
	} else if len(drawn) > 0 {
		notes = append(notes, "The rows drew different numbers of histories, from seed "+r.Results[0].Simulation.Seed+".")
	}
	return append(notes, "The figures are of the timed histories. The last four are for each attempt.")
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
