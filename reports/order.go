package reports

import (
	"fmt"
	"strings"
)

// An Order is what came of playing events that a person named.
type Order struct {
	Name  string `json:"name,omitempty"`
	Order string `json:"order"`
	// Impossible says why no history has this order, and which bound to raise if one would do.
	Impossible string       `json:"impossible,omitempty"`
	Events     []OrderEvent `json:"events,omitempty"`
	// Auths is the sum of all auth counts at the end, for a protocol that has them.
	Auths *int `json:"auths,omitempty"`
	// Verdict is on what the scenario expects of the order, and NotChecked where that does not apply.
	// Unmet says how the outcome differs.
	Verdict Verdict  `json:"verdict"`
	Unmet   []string `json:"unmet,omitempty"`
	// Listing is the history that was played. The run command has it in Result.Listings instead.
	Listing *Listing `json:"listing,omitempty"`
}

// An OrderEvent is one named event, with what its call returned by the end of the order.
type OrderEvent struct {
	Event string `json:"event"`
	// Step is its place in the listing, from 1. It is 0 for an append whose label had already returned.
	Step int `json:"step,omitempty"`
	// Returned is the step in which its call returned.
	Returned int `json:"returned,omitempty"`
	// Result is accept, duplicate, reject or unfinished for a label, and the count for a seal.
	Result string `json:"result,omitempty"`
	Why    string `json:"why,omitempty"`
}

// title is the order's name, or else its events.
func (o Order) title() string {
	if o.Name != "" {
		return o.Name
	}
	return o.Order
}

// outcome is the order in one line: "seal → 0, yes → reject".
func (o Order) outcome() string {
	if o.Impossible != "" {
		return "not possible: " + o.Impossible
	}
	var parts []string
	for _, event := range o.Events {
		if event.Result == "" {
			parts = append(parts, event.Event)
		} else {
			parts = append(parts, event.Event+" → "+event.Result)
		}
	}
	return strings.Join(parts, ", ")
}

// outcome is the result with its reason.
func (e OrderEvent) outcome() string {
	result := e.Result
	if e.Returned > e.Step+1 {
		result += fmt.Sprintf(" at step %d", e.Returned)
	}
	if result == "" || e.Why == "" {
		return result + e.Why
	}
	return result + " (" + e.Why + ")"
}

// unmetOrders lists the named orders that did not come out as the scenario expects.
func (r Result) unmetOrders() (unmet []Order) {
	for _, order := range r.Orders {
		if order.Verdict == Violated {
			unmet = append(unmet, order)
		}
	}
	return unmet
}
