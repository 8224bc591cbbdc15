package linear_test

import (
	"errors"
	"flag"
	"reflect"
	"slices"
	"testing"

	"github.com/anishathalye/porcupine"
	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// swap is a register of 0, 1 or 2. An input of -1 reads it, and any other swaps itself in.
var swap = linear.Spec{
	Model: porcupine.Model{
		Init: func() any { return 0 },
		Step: func(state, input, output any) (bool, any) {
			if input == -1 {
				return output == state, state
			}
			return output == state, input
		},
	},
	Outputs: func(any) []any { return []any{0, 1, 2} },
}

func TestMonitorAgreesWithPorcupineAfterEveryEvent(t *testing.T) {
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		model := &sim.Model[linear.Event]{Properties: []sim.Property{{Name: "linearizable"}}}
		var offered []sim.OwnStep[linear.Event]
		sim.AddNode(model, sim.Node[int, linear.Event]{
			Steps: func(step int) []sim.OwnStep[linear.Event] {
				return offered[min(step, len(offered)):min(step+1, len(offered))]
			},
			Handle: func(step int, event linear.Event, out *sim.Effects[linear.Event]) int {
				out.Note(event)
				return step + 1
			},
		})
		sim.AddObserver(model, linear.NewMonitor(swap, "linearizable").Observer(sim.Address{}, "x", "x"))

		// The outputs come from a real register, but now and then one is a lie.
		var running []linear.Event
		value := 0
		crowd := rapid.SampledFrom([]int{0, 0, 8}).Draw(t, "calls that start at once")
		for range 30 {
			place := rapid.IntRange(0, min(len(running), 4)).Draw(t, "place")
			if len(offered) < crowd {
				place = len(running)
			}
			switch {
			case place == len(running):
				running = append(running, linear.Event{Partition: "x", Input: rapid.IntRange(-1, 2).Draw(t, "input")})
				offered = append(offered, sim.OwnStep[linear.Event]{Input: running[place]})
			case running[place].Output == nil && rapid.IntRange(0, 5).Draw(t, "cut off") < 5:
				running[place].Output = value
				if running[place].Input != -1 {
					value = running[place].Input.(int)
				}
			default:
				end := running[place]
				end.Place = place
				if end.Output == nil {
					end.Output = linear.Unknown{}
				} else if rapid.IntRange(0, 5).Draw(t, "lie") == 5 {
					end.Output = rapid.SampledFrom([]any{0, 1, 2, 3, linear.Unknown{}}).Draw(t, "output")
				}
				offered = append(offered, sim.OwnStep[linear.Event]{Input: end})
				running = slices.Delete(running, place, place+1)
			}
		}

		var history linear.History
		var marks sim.Marks
		for state := model.Table().Start(); len(state.Steps()) > 0; {
			marks |= state.Do(state.Steps()[0], func(outcome *sim.Outcome) { history.Record(outcome.Facts) })
			if monitor := marks == 0; monitor != history.Linearizable(swap) {
				t.Fatalf("the monitor says %v, and porcupine the opposite, of %+v", monitor, history.Partitions[0].Calls)
			}
		}
		verdicts[marks == 0]++
	})
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("the histories did not have both verdicts: %v", verdicts)
	}
}

func TestMonitorTakesAnyNumberOfOutputs(t *testing.T) {
	const outputs = 300
	for _, value := range []int{0, 63, 64, outputs - 1} {
		register := linear.Spec{
			Model: porcupine.Model{
				Init: func() any { return value },
				Step: func(state, _, output any) (bool, any) { return state == output, state },
			},
			Outputs: func(any) (all []any) {
				for output := range outputs {
					all = append(all, output)
				}
				return all
			},
		}
		observer := linear.NewMonitor(register, "linearizable").Observer(sim.Address{}, nil, "x")
		for output := range outputs {
			var findings sim.Findings
			running := observer.Observe(observer.Start, linear.Event{Input: "read"}, &findings)
			observer.Observe(running, linear.Event{Input: "read", Output: output}, &findings)
			if accepted := reflect.ValueOf(findings).IsZero(); accepted != (output == value) {
				t.Errorf("a read of %d returns %d; accepted: %v", value, output, accepted)
			}
		}
	}
}

func TestOutputThatIsNotListedIsASlip(t *testing.T) {
	incomplete := swap
	incomplete.Outputs = func(any) []any { return []any{1, 2} }
	observer := linear.NewMonitor(incomplete, "linearizable").Observer(sim.Address{}, nil, "x")
	read := func() (err error) {
		defer sim.Recover(&err)
		running := observer.Observe(observer.Start, linear.Event{Input: -1}, new(sim.Findings))
		observer.Observe(running, linear.Event{Input: -1, Output: 0}, new(sim.Findings))
		return nil
	}
	if _, ok := errors.AsType[*sim.ModelError](read()); !ok {
		t.Error("a right answer that Spec.Outputs leaves out was not named as a slip")
	}
}
