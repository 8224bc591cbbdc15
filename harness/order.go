package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/fence/order"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// maxRun is the limit on attempts times generations for playing an order.
const maxRun = 10_000

// Run plays orders of events in each scenario and judges those histories alone. An order is events
// or the name of one that the scenario lists. With none, it plays all that the scenario lists.
func Run(ctx context.Context, all []scenarios.Scenario, orders []string) (reports.Report, error) {
	report := reports.Report{Format: reports.Format}
	for _, scenario := range all {
		chosen, err := chooseOrders(scenario, orders)
		if err := cmp.Or(err, scenario.Within(maxRun, "run")); err != nil {
			return report, err
		}
		for _, named := range chosen {
			result, played, err := playOrder(ctx, scenario, named)
			if played.Impossible != "" {
				err = errors.New(played.Impossible)
			}
			if isLimit(ctx, err) {
				result.Verdict, result.Reason = reports.Inconclusive, string(cutShort(err))
			} else if err != nil {
				return report, fmt.Errorf("%s: the order %q: %w", scenario.Source, named.Order, err)
			}
			result.Engine, result.Orders = reports.EngineRun, []reports.Order{played}
			report.Results = append(report.Results, result)
		}
	}
	return report, nil
}

func chooseOrders(scenario scenarios.Scenario, orders []string) (chosen []scenarios.NamedOrder, err error) {
	if len(orders) == 0 {
		chosen = slices.DeleteFunc(slices.Clone(scenario.Orders), func(o scenarios.NamedOrder) bool { return o.Expect.Impossible })
		if len(chosen) == 0 {
			err = fmt.Errorf(`%s lists no order to play; name one, as in --order "seal, yes"`, scenario.Source)
		}
		return chosen, err
	}
	for _, text := range orders {
		named, err := scenario.OrderNamed(text)
		if err != nil {
			return nil, fmt.Errorf("--order: %w", err)
		}
		chosen = append(chosen, named)
	}
	return chosen, nil
}

// playOrder fills an order in and replays it from scratch. That it is impossible is no error.
func playOrder(ctx context.Context, scenario scenarios.Scenario, named scenarios.NamedOrder) (reports.Result, reports.Order, error) {
	played := reports.Order{Name: named.Name, Order: named.Order.String(), Verdict: reports.NotChecked}
	history, err := order.Find(ctx, scenario.Config, scenario.Gate, named.Order)
	if impossible, ok := errors.AsType[order.Impossible](err); ok {
		played.Impossible = string(impossible)
		return newResult(scenario), played, nil
	} else if err != nil {
		return newResult(scenario), played, err
	}
	played.Auths = history.Auths
	for i, outcome := range history.Outcomes {
		played.Events = append(played.Events, reports.OrderEvent{
			Event: named.Order[i].String(), Step: outcome.Step, Returned: outcome.Returned, Result: outcome.Result, Why: outcome.Why,
		})
	}
	result, err := Replay(scenarios.NewTrace(scenario, history.Steps))
	return result, played, err
}

// addOrders plays the scenario's named orders and, if it is as written, compares their outcomes.
func addOrders(ctx context.Context, result *reports.Result, scenario scenarios.Scenario) error {
	for _, named := range scenario.Orders {
		replayed, played, err := playOrder(ctx, scenario, named)
		switch {
		case isLimit(ctx, err):
			played.Verdict, result.Reason = reports.Inconclusive, "the named orders were cut short: "+err.Error()
			if result.Verdict == reports.Holds {
				result.Verdict = reports.Inconclusive
			}
		case err != nil:
			return fmt.Errorf("%s: the order %q: %w", scenario.Source, named.Order, err)
		case !scenario.Changed:
			played.Verdict = reports.Holds
			if played.Unmet = unmet(named, played, replayed.Named(reports.Violated)); played.Unmet != nil {
				played.Verdict = reports.Violated
			}
		}
		if len(replayed.Listings) > 0 {
			played.Listing = &replayed.Listings[0]
		}
		result.Orders = append(result.Orders, played)
	}
	return nil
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
	if expect.Auths != nil && *expect.Auths != played.Auths {
		differences = append(differences, fmt.Sprintf("expected auths %d, observed %d", *expect.Auths, played.Auths))
	}
	if !slices.Equal(slices.Compact(slices.Sorted(slices.Values(violated))), slices.Sorted(slices.Values(broken))) {
		differences = append(differences, fmt.Sprintf("expected violated %s, observed %s", bracketed(violated), bracketed(broken)))
	}
	return differences
}

func bracketed(words []string) string { return "[" + strings.Join(words, ", ") + "]" }
