package scenarios

import (
	"cmp"
	"strings"

	"github.com/fencesim/fencesim/internal/fence/timing"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/shell"
	"github.com/fencesim/fencesim/model/fence"
)

// A Trace is an order of steps with all that it takes to run them again.
type Trace struct {
	Format   int      `json:"format" min:"1" max:"1"`
	Scenario Scenario `json:"scenario"`
	Steps    []string `json:"steps"`
	// SuppliedGate says that the steps are not those of the built-in gate.
	SuppliedGate bool `json:"supplied_gate,omitempty"`
	// TimesMS has the virtual time of each step, if they were simulated.
	TimesMS []float64 `json:"times_ms,omitempty"`
}

// ForTrace leaves out what only applies to a check or a simulation.
func (s Scenario) ForTrace() Scenario {
	s.Expect = Expect{}
	s.Orders = nil
	s.Timing = timing.Timing{}
	return s
}

// LoadTrace reads a saved trace.
func LoadTrace(file string) (*Trace, error) { return input.LoadTrace(file, parseTrace) }

// Open reads a saved trace, or else one scenario as a trace with no steps.
func Open(source string) (*Trace, error) {
	return input.OpenTrace(source, Files, parseTrace, func(s Scenario) *Trace { return &Trace{Format: Format, Scenario: s} })
}

func parseTrace(file string, data []byte) (*Trace, error) {
	trace := &Trace{Scenario: Default()}
	if err := input.Decode(file, data, trace); err != nil {
		return nil, err
	}
	if trace.Format == 0 || trace.Steps == nil {
		return nil, input.NotATrace(file)
	}
	trace.Scenario.Source = file
	trace.Scenario.Name = cmp.Or(strings.TrimSpace(trace.Scenario.Name), Default().Name)
	return trace, trace.Scenario.validate()
}

// Repeat returns a command line that replays steps in the scenario with no file at hand, but for the steps.
func (s Scenario) Repeat() string {
	command := "fencesim replay"
	if s.Supplied() {
		command = strings.Join(append([]string{command, "--gate", shell.Quote(s.Gate.Command())}, s.Gate.RepeatFlags()...), " ")
	}
	return command + shell.Flags("--set", Assignments(s.Config))
}

// Assignments lists what --set needs to turn the default scenario into this one.
func Assignments(config fence.Config) []string { return input.Differences(config, fence.Default()) }
