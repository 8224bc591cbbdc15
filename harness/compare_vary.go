package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/reports"
)

const maxRows = 10_000

// cross gives the rows of a comparison. The last key changes fastest.
func cross(bases []Scenario, variations []string) (*reports.Comparison, []Scenario, error) {
	comparison := &reports.Comparison{}
	combinations := [][]string{nil}
	for _, variation := range variations {
		key, values, err := bases[0].parseVariation(variation)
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
		comparison.Keys = append(comparison.Keys, key)
		combinations = longer
	}
	var all []Scenario
	for _, base := range bases {
		for _, values := range combinations {
			var assignments []string
			for i, value := range values {
				assignments = append(assignments, comparison.Keys[i]+"="+value)
			}
			scenario, err := base.With(assignments...)
			if err != nil {
				return nil, nil, fmt.Errorf("--vary %s: %w", strings.Join(assignments, " "), input.Cause(err))
			}
			scenario.Name = strings.Join(append([]string{base.Name}, assignments...), " ")
			all = append(all, scenario)
			comparison.Rows = append(comparison.Rows, reports.Row{Scenario: base.Name, Values: values})
		}
	}
	return comparison, all, nil
}

// parseVariation reads "KEY=A,B". A choice with no values takes all that it has.
func (s Scenario) parseVariation(variation string) (key string, values []string, err error) {
	key, list, hasValues := strings.Cut(variation, "=")
	key = strings.ToLower(strings.TrimSpace(key))
	if hasValues {
		values = input.SplitList(list)
		if len(values) == 0 {
			return "", nil, errors.New("it has no values")
		}
		for _, value := range values {
			// Other errors may go away once the other keys are set too.
			_, err := s.With(key + "=" + value)
			if bad, ok := errors.AsType[*input.BadAssignment](err); ok {
				return "", nil, bad.Cause
			}
		}
		return key, values, nil
	}
	var keys []string
	for _, choice := range s.Choices() {
		if strings.EqualFold(key, s.Prefix+choice.Key) {
			return key, choice.Values, nil
		}
		keys = append(keys, s.Prefix+choice.Key)
	}
	if keys == nil {
		return "", nil, errors.New("expected KEY=A,B")
	}
	return "", nil, fmt.Errorf("expected KEY=A,B, or a design choice such as %s", keys[0])
}
