package reports

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/distinct"
)

// played returns the order of a result that the run command gave.
func (r Result) played() (Order, bool) {
	if r.Engine != EngineRun || len(r.Orders) != 1 {
		return Order{}, false
	}
	return r.Orders[0], true
}

// title is the scenario, with the order if only that was played.
func (r Result) title() string {
	if order, ok := r.played(); ok {
		return fmt.Sprintf(`%s, order "%s"`, r.Scenario, order.title())
	}
	return r.Scenario
}

// titles has one for each result, and no two alike.
func titles(results []Result) []string {
	all := make([]string, len(results))
	for i, result := range results {
		all[i] = result.title()
	}
	return distinct.Numbered(all)
}

// named says whether the step of this number is one of the order's events.
func (o Order) named(number int) bool {
	return slices.ContainsFunc(o.Events, func(e OrderEvent) bool { return e.Step == number })
}

// orderFacts tell a played order event by event, or give a line to each of a scenario's named orders.
func (r Result) orderFacts() (facts remarks) {
	order, ok := r.played()
	if !ok {
		for _, order := range r.Orders {
			label := map[Verdict]string{Holds: "order ok", Violated: "order FAILS", Inconclusive: "order ?", NotChecked: "order"}[order.Verdict]
			facts = append(facts, remark{label, order.summary()})
		}
		return facts
	}
	for _, event := range order.Events {
		fact := remark{fmt.Sprintf("step %d", event.Step), event.Event}
		if event.Step == 0 {
			fact.Label = "no step"
		}
		if outcome := event.outcome(); event.Result != "" {
			fact.Text += " → " + outcome
		} else if outcome != "" {
			fact.Text += ": " + outcome
		}
		facts = append(facts, fact)
	}
	if order.Events != nil && order.Auths != nil {
		facts.add("auths", fmt.Sprint(*order.Auths))
	}
	if order.Events != nil {
		facts.add("covered", "this one history")
	}
	return facts
}

// summary is the order's name and outcome, and what it breaks.
func (o Order) summary() string {
	if o.Verdict == Inconclusive {
		return o.title()
	}
	summary := o.outcome()
	if o.Name != "" || o.Impossible != "" {
		summary = o.title() + ": " + summary
	}
	if broken := o.broken(); broken != nil {
		summary += "; breaks " + strings.Join(broken, ", ")
	}
	return summary
}

// broken names the properties that the order's history breaks.
func (o Order) broken() (names []string) {
	if o.Listing == nil {
		return nil
	}
	for _, breach := range o.Listing.Breaches {
		names = append(names, breach.Property)
	}
	return names
}

// unmetOrder shows a named order that did not come out as expected.
func (s Style) unmetOrder(w io.Writer, o Order) {
	for _, difference := range o.Unmet {
		fmt.Fprintf(w, "%s %s.\n", s.Bad(`Order "`+Printable(o.title())+`":`), Printable(difference))
	}
	if o.Listing != nil {
		s.listing(w, *o.Listing, o)
	}
}
