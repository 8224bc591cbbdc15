package scenarios

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/fencesim/fencesim/internal/fence/timing"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/model/fence"
)

const maxTraceMiB = 64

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

// NewTrace returns the trace of these steps. It leaves out what only applies to a check or a simulation.
func NewTrace(scenario Scenario, steps []string) *Trace {
	scenario.Expect, scenario.Orders = Expect{}, nil
	scenario.Timing = timing.Timing{}
	return &Trace{Format: Format, Scenario: scenario, Steps: append([]string{}, steps...), SuppliedGate: scenario.Gate != nil}
}

// LoadTrace reads a saved trace.
func LoadTrace(file string) (*Trace, error) {
	data, err := input.ReadFile(file, maxTraceMiB)
	if err != nil {
		return nil, err
	}
	return parseTrace(file, data)
}

func parseTrace(file string, data []byte) (*Trace, error) {
	trace := &Trace{Scenario: Default()}
	if err := input.Decode(file, data, trace); err != nil {
		return nil, err
	}
	if trace.Format == 0 || trace.Steps == nil {
		return nil, fmt.Errorf(`%s: not a trace: it needs the keys "format" and "steps"`, file)
	}
	trace.Scenario.Source = file
	return trace, trace.Scenario.validate()
}

// TypedTrace returns the trace of the default scenario whose steps are given as Command writes them.
func TypedTrace(steps string) *Trace {
	trace := NewTrace(Default(), nil)
	trace.Scenario.Name, trace.Scenario.Source = "replay", "--steps"
	for step := range strings.SplitSeq(steps, ";") {
		if step = strings.TrimSpace(step); step != "" {
			trace.Steps = append(trace.Steps, step)
		}
	}
	return trace
}

// Command returns a command line that replays the trace with no file at hand.
// Double quotes make it the same in sh, cmd and PowerShell, and no step or value holds one.
func (t *Trace) Command() string {
	words := []string{"fencesim replay"}
	if gate := t.Scenario.Gate; gate != nil {
		words = append(words, "--gate", quoteCommand(gate.Command()))
		words = append(words, gate.RepeatFlags()...)
	}
	for _, assignment := range Assignments(t.Scenario.Config) {
		if strings.Contains(assignment, "[") {
			assignment = `"` + assignment + `"`
		}
		words = append(words, "--set", assignment)
	}
	return strings.Join(append(words, "--steps", `"`+strings.Join(t.Steps, "; ")+`"`), " ")
}

// Assignments lists what --set needs to turn the default scenario into this one.
func Assignments(config fence.Config) []string {
	return differences("", reflect.ValueOf(config), reflect.ValueOf(fence.Default()))
}

// differences lists the assignments that turn base into value.
func differences(path string, value, base reflect.Value) (assignments []string) {
	switch {
	case reflect.DeepEqual(value.Interface(), base.Interface()):
		return nil
	case value.Kind() != reflect.Struct:
		return []string{path[1:] + "=" + strings.ReplaceAll(fmt.Sprint(value), " ", ",")}
	}
	if r, ok := value.Interface().(fence.Restarts); ok && r == (fence.Restarts{Planner: r.Log, Lane: r.Log, Server: r.Log, Log: r.Log}) {
		return []string{fmt.Sprintf("%s=%d", path[1:], r.Log)}
	}
	for _, field := range input.Fields(value.Type()) {
		assignments = append(assignments, differences(path+"."+field.Key, value.FieldByIndex(field.Index), base.FieldByIndex(field.Index))...)
	}
	return assignments
}
