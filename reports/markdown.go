package reports

import (
	"fmt"
	"io"
	"strings"
)

// Markdown writes a report for a pull request or a job summary, with a Mermaid diagram for each
// history. If brief, results that came out as they should get only their line in the table.
// What would take it past GitHub's limit is left out, the least urgent first.
func Markdown(w io.Writer, report Report, brief bool) error {
	m := markdown{&document{}}
	m.frame()
	for _, sentence := range report.omissions() {
		m.paragraph(sentence)
	}
	if report.Comparison != nil {
		m.comparison(report)
		return m.fit(w)
	}
	results := byUrgency(report.Results)
	level := 2
	if len(results) > 1 {
		m.overview(report, results)
		level++
	}
	for i, result := range results {
		if !brief || result.Outcome() != Holds {
			m.detailsOf(i, result)
			m.result(level, result)
		}
	}
	return m.fit(w)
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

func (m markdown) overview(report Report, results []Result) {
	total, outcomes := report.tally()
	m.heading(2, badge(report.Outcome())+" "+total+": "+outcomes)
	var rows [][]string
	for _, r := range results {
		rows = append(rows, []string{badge(r.Outcome()), r.title(), r.headline(), r.detail()})
	}
	m.tableOf(results, []string{"", "Scenario", "Verdict", "Detail"}, rows)
}

// tableOf writes a table with a row for each result, any of which may be left out.
func (m markdown) tableOf(results []Result, header []string, rows [][]string) {
	m.header(header)
	for i, row := range rows {
		m.rowOf(i, results[i])
		m.row(row)
	}
	m.frame()
	fmt.Fprintln(m)
}

func (m markdown) comparison(report Report) {
	m.heading(2, badge(report.Outcome())+" "+Counted(len(report.Results), "design", "designs")+" compared")
	header, rows := report.comparisonTable()
	m.tableOf(report.Results, header, rows)
	for i, result := range report.Results {
		if note := result.comparisonNote(); note != "" {
			m.rowOf(i, result)
			m.paragraph(note)
		}
	}
	m.frame()
	for _, note := range report.tableNotes() {
		m.paragraph(note)
	}
	for i, result := range report.Results {
		if len(result.Listings) > 0 {
			m.detailsOf(i, result)
			m.heading(3, result.title())
			m.folded("Its first counterexample", func() {
				m.diagram(4, result.Listings[0])
				m.steps(result.Listings[0], Order{})
			})
		}
	}
}

func (m markdown) result(level int, r Result) {
	m.heading(level, fmt.Sprintf("%s %s: %s", badge(r.Outcome()), r.title(), r.headline()))
	var facts remarks
	facts.add("about", r.About)
	// Unlike a terminal, a pull request does not show the command that chose the design.
	if r.Verdict == Violated && len(r.Terms) > 0 {
		facts = append(facts, r.Terms[0])
	}
	m.more()
	m.remarks(append(facts, r.facts()...))
	r.drawEvidence(markdownCanvas{m, level + 1})
	for _, board := range r.auditBoards() {
		m.more()
		m.heading(level+1, board.Title)
		m.remarks(board.Facts)
	}
}

// A markdownCanvas gives each piece a heading of one level.
type markdownCanvas struct {
	markdown
	level int
}

func (c markdownCanvas) history(h history) {
	c.more()
	c.diagram(c.level, h.Listing)
	c.more()
	c.steps(h.Listing, h.order)
}

func (c markdownCanvas) unmetOrder(order Order) {
	c.more()
	c.heading(c.level, fmt.Sprintf(`Order "%s": %s`, order.title(), strings.Join(order.Unmet, "; ")))
	if order.Listing != nil {
		c.level++
		c.history(history{*order.Listing, order})
	}
}

func (c markdownCanvas) findings(audit *Audit) {
	for _, finding := range audit.Findings {
		c.more()
		c.finding(c.level, audit, finding)
	}
	if more := unshownFindings(audit); more != "" {
		c.paragraph(more)
	}
}

func (m markdown) diagram(level int, l Listing) {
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
}

func (m markdown) steps(l Listing, order Order) {
	m.folded("What each step changed, and how to repeat it", func() {
		m.code("text", func(w io.Writer) { Style{}.steps(w, l, order) })
		m.code("sh", func(w io.Writer) { fmt.Fprintln(w, Printable(l.Command)) })
	})
}

func breachRemark(property, expected, observed string) remark {
	return remark{property, fmt.Sprintf("Expected: %s. Observed: %s.", expected, observed)}
}

func (m markdown) finding(level int, summary *Audit, f Finding) {
	m.heading(level, "Broken in "+findingTitle(f))
	var remarks []remark
	for _, breach := range f.Breaches {
		remarks = append(remarks, breachRemark(breach.Property, breach.Expected, breach.Observed))
	}
	m.remarks(remarks)
	m.header([]string{"", "Where", "When", "Call", "Returns"})
	for _, line := range f.Lines {
		cells := lineCells(summary, line)
		mark := ""
		if line.Blamed {
			mark = badge(Violated)
		}
		m.row(append([]string{mark}, cells[:]...))
	}
	fmt.Fprintln(m)
}
