package protocol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/order"
	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func (s scenario) orders() (all []harness.Order) {
	for _, named := range s.Orders {
		all = append(all, s.orderOf(named))
	}
	return all
}

// order reads events such as "seal, yes", or the name of an order that the scenario lists.
func (s scenario) order(text string) (harness.Order, error) {
	named, err := s.OrderNamed(text)
	return s.orderOf(named), err
}

func (s scenario) orderOf(named scenarios.NamedOrder) harness.Order {
	return harness.Order{
		Name: named.Name, Events: named.Order.String(), Impossible: named.Expect.Impossible,
		Find: func(ctx context.Context, played *reports.Order) ([]string, []verdict.Gap, error) {
			return s.find(ctx, named.Order, played)
		},
		Unmet: func(played reports.Order, broken []string) []string { return unmet(named, played, broken) },
	}
}

func (s scenario) find(ctx context.Context, events order.Order, played *reports.Order) ([]string, []verdict.Gap, error) {
	history, err := order.Find(ctx, s.Config, s.Gate, events)
	played.Auths = &history.Auths
	if impossible, ok := errors.AsType[order.Impossible](err); ok {
		played.Impossible = string(impossible)
		return nil, nil, nil
	}
	for i, outcome := range history.Outcomes {
		played.Events = append(played.Events, reports.OrderEvent{
			Event: events[i].String(), Step: outcome.Step, Returned: outcome.Returned, Result: outcome.Result, Why: outcome.Why,
		})
	}
	return history.Steps, history.Gaps, err
}

func unmet(named scenarios.NamedOrder, played reports.Order, broken []string) (differences []string) {
	expect := named.Expect
	switch impossible := played.Impossible != ""; {
	case impossible && expect.Impossible:
		return nil
	case impossible:
		return []string{"expected it to be possible, but " + played.Impossible}
	case expect.Impossible:
		return []string{"expected it to be impossible, but it can happen"}
	}
	var labels, violated []string
	for i, event := range named.Order {
		if event.IsLabel() {
			labels = append(labels, played.Events[i].Result)
		}
	}
	for _, name := range expect.Violated {
		violated = append(violated, string(name))
	}
	if expect.Labels != nil && !slices.Equal(labels, expect.Labels) {
		differences = append(differences, fmt.Sprintf("expected labels %s, observed %s", bracketed(expect.Labels), bracketed(labels)))
	}
	if expect.Auths != nil && *expect.Auths != *played.Auths {
		differences = append(differences, fmt.Sprintf("expected auths %d, observed %d", *expect.Auths, *played.Auths))
	}
	if !slices.Equal(slices.Compact(slices.Sorted(slices.Values(violated))), slices.Sorted(slices.Values(broken))) {
		differences = append(differences, fmt.Sprintf("expected violated %s, observed %s", bracketed(violated), bracketed(broken)))
	}
	return differences
}

func bracketed(words []string) string { return "[" + strings.Join(words, ", ") + "]" }
