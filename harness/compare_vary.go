package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

const maxRows = 10_000

// cross gives the rows of a comparison. The last key changes fastest.
func cross(bases []scenarios.Scenario, variations []string) (*reports.Comparison, []scenarios.Scenario, error) {
	comparison := &reports.Comparison{}
	combinations := [][]string{nil}
	for _, variation := range variations {
		key, values, err := parseVariation(variation)
		if err == nil && slices.Contains(comparison.Keys, key) {
			err = fmt.Errorf("%s is varied twice", key)
		}
		if err == nil && len(bases)*len(combinations)*len(values) > maxRows {
			err = fmt.Errorf("the table would pass the limit of %d rows", maxRows)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("--vary %s: %w", variation, err)
		}
		var longer [][]string
		for _, combination := range combinations {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(combination), value))
			}
		}
		comparison.Keys, combinations = append(comparison.Keys, key), longer
	}
	var all []scenarios.Scenario
	for _, base := range bases {
		for _, values := range combinations {
			var assignments []string
			for i, value := range values {
				assignments = append(assignments, comparison.Keys[i]+"="+value)
			}
			scenario, err := base.With(assignments...)
			if err == nil && base.Gate != nil && scenario.Design != scenario.Design.Wiring() {
				err = errors.New("--vary: of the design, only seal, advice and writers apply to a supplied gate")
			} else if err == nil && base.Gate != nil {
				scenario, err = scenario.WithGate(base.Gate) // for its limit on the bounds
			}
			if err != nil {
				return nil, nil, err
			}
			scenario.Name = strings.Join(append([]string{base.Name}, assignments...), " ")
			all, comparison.Rows = append(all, scenario), append(comparison.Rows, reports.Row{Scenario: base.Name, Values: values})
		}
	}
	return comparison, all, nil
}

// parseVariation reads "KEY=A,B". A design choice with no values takes all that it has.
func parseVariation(variation string) (key string, values []string, err error) {
	key, list, hasValues := strings.Cut(variation, "=")
	if key = strings.ToLower(strings.TrimSpace(key)); !hasValues {
		for _, choice := range fence.Default().Design.Choices() {
			if key == "design."+choice.Key {
				return key, choice.Values, nil
			}
		}
		return "", nil, errors.New("expected KEY=A,B, or a design choice such as design.fence")
	}
	depth := 0
	values = strings.FieldsFunc(list, func(r rune) bool { // a comma within brackets is part of its value
		switch r {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		return r == ',' && depth == 0
	})
	for i := range values {
		values[i] = strings.TrimSpace(values[i])
		if err := input.Set(key+"="+values[i], new(scenarios.Default())); err != nil {
			return "", nil, err
		}
	}
	if len(values) == 0 {
		return "", nil, errors.New("it has no values")
	}
	return key, values, nil
}
