package scenarios

import (
	"strings"

	"github.com/fencesim/fencesim/model/fence"
)

// maxSupplied is the limit on attempts times generations with a supplied gate, all of whose records
// are read after every step.
const maxSupplied = 256

// WithGate returns the scenario with a user's gate in place of the built-in one.
func (s Scenario) WithGate(gate fence.Supply) (Scenario, error) {
	if err := s.Within(maxSupplied, "a supplied gate"); err != nil {
		return s, err
	}
	s.Gate, s.Design, s.Changed = gate, s.Design.Wiring(), true
	return s, nil
}

// System returns the protocol that the scenario describes, around a fresh gate.
func (s Scenario) System(purpose fence.Purpose) fence.System {
	return fence.NewSystem(s.Config, s.Gate, purpose)
}

// Supplied says that a user's gate stands in for the built-in one.
func (s Scenario) Supplied() bool { return s.Gate != nil }

// quoteCommand uses double quotes, which every shell takes, unless only sh's single ones are safe.
func quoteCommand(line string) string {
	if strings.ContainsAny(line, "\"$`\\!") {
		return "'" + strings.ReplaceAll(line, "'", `'\''`) + "'"
	}
	return `"` + line + `"`
}

// ForGates returns what a supplied gate meets when no scenario is named, with the assignments applied.
func ForGates(assignments []string) ([]Scenario, error) {
	// Without the advice, no generation ever follows one that was sealed with no auth.
	hard := Default()
	hard.Design.Advice = fence.AdviseLateYes

	pair := Default()
	pair.Name, pair.Source = "two-attempts", "the scenario two-attempts"
	pair.Bounds = fence.Bounds{Attempts: 2, Generations: 1, Answers: []fence.Answer{fence.Yes, fence.No}}
	pair.Faults = fence.Faults{Background: 1}
	return assign([]Scenario{hard, pair}, assignments)
}

// ForDatabases is ForGates for a gate whose every statement is a step. It spreads
// the faults over small scenarios, since the work grows fast with the calls that run at once. The
// quickest come first.
func ForDatabases(assignments []string) ([]Scenario, error) {
	small := func(name string, bounds fence.Bounds, faults fence.Faults) Scenario {
		s := Default()
		s.Name, s.Source, s.Bounds, s.Faults = name, "the scenario "+name, bounds, faults
		s.Design.Advice = fence.AdviseLateYes
		s.Faults.Background = 1
		return s
	}
	yes := []fence.Answer{fence.Yes}
	return assign([]Scenario{
		small("every-answer", fence.Bounds{Attempts: 1, Generations: 1, Answers: fence.Default().Bounds.Answers}, fence.Faults{Strays: 1}),
		small("two-generations", fence.Bounds{Attempts: 1, Generations: 2, Answers: yes}, fence.Faults{}),
		small("one-generation", fence.Bounds{Attempts: 1, Generations: 1, Retries: 1, Answers: yes}, fence.Faults{Duplicates: 1, Restarts: fence.Restarts{Log: 1}}),
	}, assignments)
}
