package scenarios

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/fence/order"
)

// A NamedOrder is a question of a review, with its answer.
type NamedOrder struct {
	Name   string      `json:"name,omitempty" doc:"What a report calls it. The default is its events."`
	Order  order.Order `json:"order" min:"1" max:"100" required:"true" doc:"The events of an order that a check plays, such as: yes, seal, restart planner, yes."`
	Expect Outcome     `json:"expect,omitzero" doc:"What should come of it. By default, that it is possible and breaks nothing."`
}

// An Outcome is what an order should lead to. Labels and Auths are compared only if they are given.
type Outcome struct {
	Labels     []string       `json:"labels,omitempty" oneof:"accept duplicate reject unfinished" doc:"What each label returns, in the order of arrival: accept, duplicate, reject or unfinished."`
	Auths      *int           `json:"auths,omitempty" min:"0" max:"100" doc:"The sum of all auth counts at the end."`
	Violated   []PropertyName `json:"violated,omitempty" doc:"Exactly these properties break in that history."`
	Impossible bool           `json:"impossible,omitempty" doc:"No history within the bounds has this order."`
}

// OrderNamed returns the scenario's order of this name, or else reads the text as events.
func (s Scenario) OrderNamed(text string) (NamedOrder, error) {
	if i := slices.IndexFunc(s.Orders, func(o NamedOrder) bool { return o.hasName(text) }); i >= 0 {
		return s.Orders[i], nil
	}
	events, err := order.Parse(text)
	return NamedOrder{Order: events}, err
}

func (o NamedOrder) hasName(name string) bool {
	return o.Name != "" && strings.EqualFold(strings.TrimSpace(o.Name), strings.TrimSpace(name))
}

func (s Scenario) validateOrders() error {
	for i, named := range s.Orders {
		err := named.validate()
		if slices.ContainsFunc(s.Orders[:i], func(o NamedOrder) bool { return o.hasName(named.Name) }) {
			err = fmt.Errorf("an earlier order has the name %q", named.Name)
		}
		if err != nil {
			return fmt.Errorf("%s: orders[%d]: %w", s.Source, i, err)
		}
	}
	return nil
}

func (o NamedOrder) validate() error {
	labels := 0
	for _, event := range o.Order {
		if event.IsLabel() {
			labels++
		}
	}
	switch expect, err := o.Expect, o.Order.Validate(); {
	case err != nil:
		return err
	case expect.Labels != nil && len(expect.Labels) != labels:
		return fmt.Errorf("expect.labels needs one result for each label in %q: %d, not %d", o.Order, labels, len(expect.Labels))
	case expect.Impossible && (expect.Labels != nil || expect.Auths != nil || len(expect.Violated) > 0):
		return fmt.Errorf("%q cannot be impossible and have an outcome too", o.Order)
	}
	return nil
}
