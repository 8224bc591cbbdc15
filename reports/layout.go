package reports

import (
	"fmt"
	"strings"
)

// This file says what is shown of a result, and in which order. Text, Markdown, JUnit and HTML
// only say how each piece looks.

// A history is a listing together with the order of events, if any, that it was filled in around.
type history struct {
	Listing
	order Order
}

// histories are the result's counterexamples, or the one history that it played.
func (r Result) histories() []history {
	played, _ := r.played()
	all := make([]history, len(r.Listings))
	for i, listing := range r.Listings {
		all[i] = history{listing, played}
	}
	return all
}

// A canvas takes the pieces of a result that are more than a line.
type canvas interface {
	history(history)
	unmetOrder(Order)
	findings(*Audit)
}

// drawEvidence shows what a reader must see to believe a verdict.
func (r Result) drawEvidence(on canvas) {
	for _, h := range r.histories() {
		on.history(h)
	}
	for _, order := range r.unmetOrders() {
		on.unmetOrder(order)
	}
	if r.Audit != nil {
		on.findings(r.Audit)
	}
}

// A remark is one labelled line.
type remark = Term

// remarks are labelled lines in their order.
type remarks []remark

// add leaves out a line that has no text.
func (r *remarks) add(label, text string) {
	if text != "" {
		*r = append(*r, remark{label, text})
	}
}

// facts are the labelled lines of a result.
func (r Result) facts() (all remarks) {
	all.add("reason", r.Reason)
	// A counterexample speaks for itself, but a pass is only as good as its bounds and witnesses.
	if r.Verdict != Violated {
		all = append(all, r.Terms...)
	}
	all = append(all, r.orderFacts()...)
	for _, line := range r.keptLines() {
		all.add("kept", line)
	}
	all.add("covered", r.coverage())
	if r.Acceptance != nil {
		all.add("ratio", r.ratio(*r.Acceptance))
	}
	all = append(all, r.simulationFacts()...)
	all.add("properties", r.propertiesPhrase())
	all.add("waived", strings.Join(r.Named(Waived), ", "))
	all.add("not checked", strings.Join(r.Named(NotChecked), ", "))
	for _, assumption := range r.Assumes {
		all.add("assumes", assumption)
	}
	for _, witness := range r.Witnesses {
		switch {
		case r.Verdict == Violated:
		case witness.Reached:
			all.add("reached", witness.Order)
		default:
			all.add("NOT reached", witness.Order)
		}
	}
	return all
}

func (r Result) propertiesPhrase() string {
	var parts []string
	if broken := r.Named(Violated); len(broken) > 0 {
		parts = append(parts, fmt.Sprintf("%d violated (%s)", len(broken), strings.Join(broken, ", ")))
	}
	if n := r.count(standing(Holds)); n > 0 && r.sampled() {
		parts = append(parts, fmt.Sprintf("%d not seen to break", n))
	} else if n > 0 {
		parts = append(parts, Counted(n, "holds", "hold"))
	}
	for _, open := range []standing{standsUntested, standing(Inconclusive)} {
		if n := r.count(open); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, open))
		}
	}
	return strings.Join(parts, ", ")
}

// detail ends a result's line in a summary.
func (r Result) detail() string {
	if broken := r.Named(Violated); len(broken) > 0 {
		return strings.Join(broken, ", ")
	}
	if order, ok := r.played(); ok {
		return order.outcome()
	}
	if r.Verdict == Inconclusive {
		return r.Reason
	}
	return r.coverage()
}

// tally counts the results, as "3 scenarios" and "2 ok, 1 failed, 0 inconclusive".
func (r Report) tally() (total, outcomes string) {
	count := map[Verdict]int{}
	noun := "scenarios"
	for _, result := range r.Results {
		count[result.Outcome()]++
		if result.Engine == EngineRun {
			noun = "orders"
		}
	}
	return fmt.Sprintf("%d %s", len(r.Results), noun), fmt.Sprintf("%d ok, %d failed, %d inconclusive", count[Holds], count[Violated], count[Inconclusive])
}

// omissions say what the report as a whole leaves out, so that a part is not taken for all.
func (r Report) omissions() (sentences []string) {
	if r.Shard != nil {
		sentences = append(sentences, fmt.Sprintf("Shard %d/%d alone. For the whole result, merge all of them.", r.Shard.Index, r.Shard.Count))
	}
	if len(r.Unchecked) > 0 {
		const mostNamed = 20
		named := strings.Join(r.Unchecked[:min(len(r.Unchecked), mostNamed)], ", ")
		if more := len(r.Unchecked) - mostNamed; more > 0 {
			named += fmt.Sprintf(" and %d more", more)
		}
		sentences = append(sentences, "NOT checked: "+named+". A folder stands only for the .yaml and .yml files directly in it.")
	}
	return sentences
}
