package scenarios

import (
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
	s.Gate = gate
	s.Design = s.Design.Wiring()
	s.About = "" // It speaks of the built-in gate.
	s.Changed = true
	return s, nil
}

// System returns the protocol that the scenario describes, around a fresh gate.
func (s Scenario) System(purpose fence.Purpose) fence.System {
	return fence.NewSystem(s.Config, s.Gate, purpose)
}

// Supplied says that a user's gate stands in for the built-in one.
func (s Scenario) Supplied() bool { return s.Gate != nil }
