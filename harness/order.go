package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/reports"
)

// Run plays orders of events in each scenario and judges those histories alone. An order is events
// or the name of one that the scenario lists. With none, it plays all that the scenario lists.
func Run(ctx context.Context, all []Scenario, orders []string) (reports.Report, error) {
	report := reports.Of()
	for _, scenario := range all {
		chosen, err := scenario.chooseOrders(orders)
		if err != nil {
			return report, err
		}
		for _, order := range chosen {
			result, played, err := playOrder(ctx, scenario, order)
			if played.Impossible != "" {
				err = errors.New(played.Impossible)
			}
			if isLimit(ctx, err) {
				miss(&result, cutShort(err))
			} else if err != nil {
				return report, scenario.fault(order.fault(err))
			}
			result.Engine = reports.EngineRun
			result.Orders = []reports.Order{played}
			report.Results = append(report.Results, result)
		}
	}
	return report, nil
}

func (o Order) fault(err error) error { return fmt.Errorf("the order %q: %w", o.Events, err) }

func (s Scenario) chooseOrders(texts []string) (chosen []Order, err error) {
	for _, text := range texts {
		order, err := s.Order(text)
		if err != nil {
			return nil, fmt.Errorf("--order: %w", err)
		}
		chosen = append(chosen, order)
	}
	if len(texts) == 0 {
		chosen = slices.DeleteFunc(slices.Clone(s.Orders), func(o Order) bool { return o.Impossible })
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%s lists no order to play; name one with --order", cmp.Or(s.Source, s.Name))
	}
	return chosen, s.fits(Running)
}

// playOrder fills an order in and replays it from scratch. That it is impossible is no error.
func playOrder(ctx context.Context, scenario Scenario, order Order) (reports.Result, reports.Order, error) {
	played := reports.Order{Name: order.Name, Order: order.Events, Verdict: verdict.NotChecked}
	steps, gaps, err := order.Find(ctx, &played)
	if err != nil || played.Impossible != "" {
		return scenario.heading(), played, err
	}
	replayed, err := play(ctx, Trace{Scenario: scenario, Steps: steps})
	if err != nil {
		return scenario.heading(), played, err
	}
	replayed.gaps = append(replayed.gaps, gaps...)
	return replayed.result(scenario), played, nil
}

// addOrders plays the scenario's named orders and, if it is as written, compares their outcomes.
func addOrders(ctx context.Context, result *reports.Result, scenario Scenario) error {
	for _, order := range scenario.Orders {
		replayed, played, err := playOrder(ctx, scenario, order)
		switch {
		case isLimit(ctx, err):
			gap := verdict.Gap("the named orders were cut short: " + err.Error())
			played.Verdict = verdict.Evidence{Gaps: []verdict.Gap{gap}}.Verdict()
			if !strings.Contains(result.Reason, string(gap)) {
				miss(result, gap)
			}
		case err != nil:
			return order.fault(err)
		case !scenario.Changed && order.Unmet != nil:
			played.Unmet = order.Unmet(played, replayed.Named(verdict.Violated))
			played.Verdict = verdict.Evidence{Broken: played.Unmet != nil}.Verdict()
		}
		if len(replayed.Listings) > 0 {
			played.Listing = &replayed.Listings[0]
		}
		result.Orders = append(result.Orders, played)
	}
	return nil
}
