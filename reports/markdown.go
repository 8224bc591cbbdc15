package reports

import (
	"bufio"
	"fmt"
	"io"
	"strings"
)

// Markdown writes a report for a pull request or a job summary, with a Mermaid diagram for each
// history. If brief, results that came out as they should get only their line in the table.
func Markdown(w io.Writer, report Report, brief bool) error {
	out := bufio.NewWriter(w)
	m, level := markdown{out}, 2
	if report.Shard != nil {
		m.paragraph(fmt.Sprintf("Shard %d/%d alone. For the whole result, merge all of them.", report.Shard.Index, report.Shard.Count))
	}
	if report.Comparison != nil {
		m.comparison(report)
		return out.Flush()
	}
	if len(report.Results) > 1 {
		m.overview(report)
		level++
	}
	for _, result := range report.Results {
		if !brief || result.Outcome() != Holds {
			m.result(level, result)
		}
	}
	return out.Flush()
}

func badge(outcome Verdict) string {
	switch outcome {
	case Holds:
		return "✅"
	case Violated:
		return "❌"
	}
	return "⚠️"
}

func (m markdown) overview(report Report) {
	m.heading(2, badge(report.Outcome())+" "+report.tally())
	rows := [][]string{{"", "Scenario", "Verdict", "Detail"}}
	for _, r := range report.Results {
		rows = append(rows, []string{badge(r.Outcome()), r.title(), r.headline(), r.detail()})
	}
	m.table(rows)
}

func (m markdown) comparison(report Report) {
	m.heading(2, badge(report.Outcome())+" "+counted(len(report.Results), "design", "designs")+" compared")
	header, rows := report.comparisonTable()
	m.table(append([][]string{header}, rows...))
	for _, note := range report.comparisonNotes() {
		m.paragraph(note)
	}
	for _, result := range report.Results {
		if len(result.Listings) > 0 {
			m.heading(3, result.title())
			m.folded("Its first counterexample", func() { m.listing(4, result.Listings[0], Order{}) })
		}
	}
}

func (m markdown) result(level int, r Result) {
	m.heading(level, fmt.Sprintf("%s %s: %s", badge(r.Outcome()), r.title(), r.headline()))
	var facts []remark
	if r.About != "" {
		facts = append(facts, remark{"about", r.About})
	}
	// Unlike a terminal, a pull request does not show the command that chose these.
	if r.Verdict == Violated && r.Config != nil {
		facts = append(facts, remark{"design", r.designPhrase()})
	}
	m.remarks(append(facts, r.facts()...))
	played, _ := r.played()
	for _, listing := range r.Listings {
		m.listing(level+1, listing, played)
	}
	for _, order := range r.unmetOrders() {
		m.heading(level+1, fmt.Sprintf(`Order "%s": %s`, order.title(), strings.Join(order.Unmet, "; ")))
		if order.Listing != nil {
			m.listing(level+2, *order.Listing, order)
		}
	}
	if r.Audit != nil {
		m.audit(level+1, r)
	}
}

func (m markdown) listing(level int, l Listing, order Order) {
	var promises []string
	var remarks []remark
	for _, breach := range l.Breaches {
		promises = append(promises, breach.Promise)
		remarks = append(remarks, breachRemark(breach.Property, breach.Expected, breach.Observed))
	}
	if promises != nil {
		m.heading(level, "Broken: "+promises[0])
	}
	m.remarks(append(remarks, l.remarks()...))
	m.code("mermaid", func(w io.Writer) { mermaid(w, l) })
	m.folded("What each step changed, and how to repeat it", func() {
		m.code("text", func(w io.Writer) { Style{}.steps(w, l, order) })
		m.code("sh", func(w io.Writer) { fmt.Fprintln(w, Printable(l.Command)) })
	})
}

func breachRemark(property, expected, observed string) remark {
	return remark{property, fmt.Sprintf("Expected: %s. Observed: %s.", expected, observed)}
}

func (m markdown) audit(level int, r Result) {
	for _, finding := range r.Audit.Findings {
		m.finding(level, r.Audit, finding)
	}
	if more := unshownFindings(r.Audit); more != "" {
		m.paragraph(more)
	}
	for _, board := range r.auditBoards() {
		var facts []remark
		for _, fact := range board.Facts {
			facts = append(facts, remark{fact.Name, fact.Value})
		}
		m.heading(level, board.Title)
		m.remarks(facts)
	}
}

func (m markdown) finding(level int, summary *Audit, f Finding) {
	m.heading(level, "Broken in "+findingTitle(f))
	var remarks []remark
	for _, breach := range f.Breaches {
		remarks = append(remarks, breachRemark(breach.Property, breach.Expected, breach.Observed))
	}
	m.remarks(remarks)
	rows := [][]string{{"", "Where", "When", "Call", "Returns"}}
	for _, line := range f.Lines {
		cells := lineCells(summary, line)
		rows = append(rows, append([]string{map[bool]string{true: badge(Violated)}[line.Blamed]}, cells[:]...))
	}
	m.table(rows)
}
