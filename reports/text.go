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

func text(w io.Writer, report Report, style Style, inFull func(Result) bool) error {
	out := bufio.NewWriter(w)
	if report.Shard != nil {
		fmt.Fprintf(out, "Shard %d/%d alone. For the whole result, merge all of them.\n\n", report.Shard.Index, report.Shard.Count)
	}
	if report.Comparison != nil {
		style.comparison(out, report)
		return out.Flush()
	}
	several := len(report.Results) > 1
	for _, result := range report.Results {
		if inFull(result) {
			if style.result(out, result); several {
				fmt.Fprintln(out)
			}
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
	played, _ := r.played()
	for _, listing := range r.Listings {
		fmt.Fprintln(w)
		s.listing(w, listing, played)
	}
	for _, order := range r.unmetOrders() {
		fmt.Fprintln(w)
		s.unmetOrder(w, order)
	}
	if len(r.Listings)+len(r.unmetOrders()) > 0 {
		fmt.Fprintln(w)
	}
	if r.Audit != nil {
		s.findings(w, r.Audit)
	}
	for _, fact := range r.facts() {
		fmt.Fprintf(w, "  %s %s\n", s.Faint(fmt.Sprintf("%-12s", fact.Label)), Printable(fact.Text))
	}
	s.boards(w, r.auditBoards())
}

// facts are the labelled lines that end a result, in text and in Markdown.
func (r Result) facts() (all []remark) {
	fact := func(name, value string) {
		if value != "" {
			all = append(all, remark{name, value})
		}
	}
	fact("reason", r.Reason)
	// A counterexample speaks for itself, but a pass is only as good as its bounds and witnesses.
	if r.Verdict != Violated && r.Config != nil {
		fact("design", r.designPhrase())
		fact("bounds", boundsPhrase(r.Bounds))
		fact("faults", faultsPhrase(r.Faults))
	}
	all = append(all, r.orderFacts()...)
	fact("covered", r.coverage())
	if r.Acceptance != nil {
		fact("ratio", r.Acceptance.String())
	}
	for _, measured := range r.simulationFacts() {
		fact(measured[0], measured[1])
	}
	fact("properties", propertiesPhrase(r))
	fact("not checked", strings.Join(r.Named(NotChecked), ", "))
	for _, assumption := range r.Assumes {
		fact("assumes", assumption)
	}
	if r.Verdict != Violated {
		for _, witness := range r.Witnesses {
			fact(map[bool]string{true: "reached", false: "NOT reached"}[witness.Reached], witness.Order)
		}
	}
	return all
}

func propertiesPhrase(r Result) string {
	var parts []string
	if broken := r.Named(Violated); len(broken) > 0 {
		parts = append(parts, fmt.Sprintf("%d violated (%s)", len(broken), strings.Join(broken, ", ")))
	}
	if n := len(r.Named(Holds)); n > 0 && r.sampled() {
		parts = append(parts, fmt.Sprintf("%d not seen to break", n))
	} else if n > 0 {
		parts = append(parts, counted(n, "holds", "hold"))
	}
	if n := len(r.Named(Inconclusive)); n > 0 {
		parts = append(parts, fmt.Sprintf("%d inconclusive", n))
	}
	return strings.Join(parts, ", ")
}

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
	breaks := map[int]bool{}
	for _, breach := range l.Breaches {
		breaks[breach.Step] = true
	}
	var when, who, what int
	for _, step := range l.Steps {
		if step.TimeMS != nil {
			when = max(when, len(step.when())+2)
		}
		who, what = max(who, utf8.RuneCountInString(step.who())), max(what, utf8.RuneCountInString(step.what()))
	}
	for i, step := range l.Steps {
		line := fmt.Sprintf("%3d%*s  %-*s  %-*s  %s", i+1, when, step.when(), who, step.who(), what, step.what(), step.effect())
		line = Printable(strings.TrimRight(line, " "))
		switch {
		case breaks[i+1]:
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
	fmt.Fprintf(w, "\n%s\n", report.tally())
}

// detail ends a result's line in a summary.
func (r Result) detail() string {
	if broken := r.Named(Violated); len(broken) > 0 {
		return strings.Join(broken, ", ")
	}
	if order, ok := r.played(); ok {
		return order.outcome()
	}
	return r.coverage()
}

func (r Report) tally() string {
	count, noun := map[Verdict]int{}, "scenarios"
	for _, result := range r.Results {
		if count[result.Outcome()]++; result.Engine == EngineRun {
			noun = "orders"
		}
	}
	return fmt.Sprintf("%d %s: %d ok, %d failed, %d inconclusive", len(r.Results), noun, count[Holds], count[Violated], count[Inconclusive])
}
