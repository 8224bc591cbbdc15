package reports

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode/utf8"
)

// Text writes every result in full and, if there are several, a line for each at the end.
func Text(w io.Writer, report Report, style Style) error {
	return text(w, report, style, func(Result) bool { return true })
}

// Brief writes a line for each result, and in full only those that did not come out as they should.
func Brief(w io.Writer, report Report, style Style) error {
	return text(w, report, style, func(r Result) bool { return r.Outcome() != Holds })
}

// OneOfSeveral writes a result ahead of the rest of its report. Summary then ends that report.
func OneOfSeveral(w io.Writer, result Result, style Style) error {
	_, err := io.WriteString(w, plain(func(w io.Writer) { style.result(w, result) })+"\n")
	return err
}

// Summary writes a line for each of several results, and none in full.
func Summary(w io.Writer, report Report, style Style) error {
	return text(w, report, style, func(Result) bool { return false })
}

func text(w io.Writer, report Report, style Style, inFull func(Result) bool) error {
	out := bufio.NewWriter(w)
	for _, sentence := range report.omissions() {
		fmt.Fprintf(out, "%s\n\n", style.Doubt(Printable(sentence)))
	}
	if report.Comparison != nil {
		style.comparison(out, report)
		return out.Flush()
	}
	several := len(report.Results) > 1
	for _, result := range report.Results {
		if !inFull(result) {
			continue
		}
		style.result(out, result)
		if several {
			fmt.Fprintln(out)
		}
	}
	if several {
		style.summary(out, report)
	}
	return out.Flush()
}

func (s Style) verdict(outcome Verdict, text string) string {
	switch outcome {
	case Holds:
		return s.Good(text)
	case Violated:
		return s.Bad(text)
	}
	return s.Doubt(text)
}

func (s Style) result(w io.Writer, r Result) {
	fmt.Fprintf(w, "%s: %s\n", Printable(r.title()), s.verdict(r.Outcome(), Printable(r.headline())))
	r.drawEvidence(textCanvas{s, w})
	if len(r.Listings)+len(r.unmetOrders()) > 0 {
		fmt.Fprintln(w)
	}
	for _, fact := range r.facts() {
		fmt.Fprintf(w, "  %s %s\n", s.Faint(fmt.Sprintf("%-12s", Printable(fact.Label))), Printable(fact.Text))
	}
	s.boards(w, r.auditBoards())
}

// A textCanvas puts a blank line before each piece.
type textCanvas struct {
	style Style
	io.Writer
}

func (c textCanvas) history(h history) {
	fmt.Fprintln(c)
	c.style.listing(c, h.Listing, h.order)
}

func (c textCanvas) unmetOrder(order Order) {
	fmt.Fprintln(c)
	c.style.unmetOrder(c, order)
}

func (c textCanvas) findings(audit *Audit) { c.style.findings(c, audit) }

func (s Style) listing(w io.Writer, l Listing, order Order) {
	for _, breach := range l.Breaches {
		s.broken(w, breach.Promise, breach.Property)
	}
	s.steps(w, l, order)
	for _, breach := range l.Breaches {
		expectedAndObserved(w, breach.Expected, breach.Observed)
	}
	for _, remark := range l.remarks() {
		fmt.Fprintf(w, "%s: %s\n", Printable(remark.Label), Printable(remark.Text))
	}
	fmt.Fprintf(w, "Repeat: %s\n", Printable(l.Command))
}

func (s Style) broken(w io.Writer, promise, property string) {
	fmt.Fprintf(w, "%s %s %s\n", s.Bad("Broken:"), Printable(promise), s.Faint("["+Printable(property)+"]"))
}

func expectedAndObserved(w io.Writer, expected, observed string) {
	fmt.Fprintf(w, "Expected: %s. Observed: %s.\n", Printable(expected), Printable(observed))
}

// steps marks a breaking step with >, one that raced with ~, and one that the order names with *.
func (s Style) steps(w io.Writer, l Listing, order Order) {
	var when, who, what int
	for _, step := range l.Steps {
		if step.TimeMS != nil {
			when = max(when, len(step.when())+2)
		}
		who = max(who, utf8.RuneCountInString(step.who()))
		what = max(what, utf8.RuneCountInString(step.what()))
	}
	for i, step := range l.Steps {
		line := fmt.Sprintf("%3d%*s  %-*s  %-*s  %s", i+1, when, step.when(), who, step.who(), what, step.what(), step.effect())
		line = Printable(strings.TrimRight(line, " "))
		switch {
		case l.breaksAt(i+1) != nil:
			fmt.Fprintln(w, s.Bad(">"+line))
		case l.raced(i + 1):
			fmt.Fprintln(w, s.Doubt("~"+line))
		case order.named(i + 1):
			fmt.Fprintln(w, "*"+line)
		case step.Fault != "":
			fmt.Fprintln(w, " "+s.Doubt(line))
		default:
			fmt.Fprintln(w, " "+line)
		}
	}
}

func (s Style) summary(w io.Writer, report Report) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, r := range report.Results {
		status := map[Verdict]string{Holds: "ok", Violated: "FAIL", Inconclusive: "?"}[r.Outcome()]
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.verdict(r.Outcome(), status), Printable(r.title()), Printable(r.headline()), Printable(r.detail()))
	}
	table.Flush()
	total, outcomes := report.tally()
	fmt.Fprintf(w, "\n%s: %s\n", total, outcomes)
}
