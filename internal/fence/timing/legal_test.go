package timing_test

import (
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/internal/fence/timing"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
	"github.com/fencesim/fencesim/sim/timed"
)

func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "250")
	m.Run()
}

func anyConfig(t *rapid.T) fence.Config {
	config := fence.Default()
	for _, choice := range config.Design.Choices() {
		config.Design = config.Design.With(choice.Key, rapid.SampledFrom(choice.Values).Draw(t, choice.Key))
	}
	config.Design.TombstoneTTL = rapid.SampledFrom([]fence.TTL{fence.Never, "3ms", "25ms"}).Draw(t, "ttl")
	config.Bounds.MaxDelay = rapid.SampledFrom([]fence.MaxDelay{fence.NoLimit, "2ms", "10ms"}).Draw(t, "max-delay")
	upTo := func(most int) int { return rapid.IntRange(0, most).Draw(t, "n") }
	config.Bounds.Attempts, config.Bounds.Generations, config.Bounds.Retries = 1+upTo(2), 1+upTo(2), upTo(2)
	config.Faults = fence.Faults{
		Duplicates: upTo(3), Drops: upTo(2), Strays: upTo(2),
		Restarts: fence.Restarts{Planner: upTo(2), Lane: upTo(2), Server: upTo(2), Log: upTo(2)},
	}
	return config
}

// anyTiming favours ties and frequent faults.
func anyTiming(t *rapid.T) timing.Timing {
	delay := func() timed.Delay {
		return rapid.SampledFrom([]timed.Delay{"0", "1ms", "0 to 3ms", "mean 10ms", "20ms", "1ms tail 30% 5ms"}).Draw(t, "delay")
	}
	return timing.Timing{
		Seal: delay(), Retry: delay(), Answer: delay(), Append: delay(), Flush: delay(), Compensation: delay(), Network: delay(), Redelivery: delay(), Downtime: delay(),
		Uptime:  timing.Uptime{Planner: delay(), Lane: delay(), Server: delay(), Log: delay()},
		Rates:   timing.Rates{Duplicates: 0.2, Drops: 0.05, Strays: 0.3},
		Answers: timing.Default().Answers,
	}
}

// The simulator runs copies of one attempt by its own stepping. The reference here is sim.State on the
// model of all the attempts, which the conformance suite holds to the protocol.
func TestEveryHistoryIsLegalAndJudgedRightly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := anyConfig(t)
		whole := fence.System{Config: config}.Model().Table()
		modelled := config
		if rapid.Bool().Draw(t, "copies") {
			modelled.Bounds.Attempts = 1
		}
		table := fence.System{Config: modelled}.Model().Table()
		plan := anyTiming(t).Plan(config.Design, config.Bounds.Attempts/modelled.Bounds.Attempts)
		plan.Batch = min(plan.Batch, rapid.IntRange(1, 3).Draw(t, "batch"))
		if whole.Timed() { // a batch that runs ahead is in time by its own clock only
			plan.Batch = 0
		}
		simulator, err := timed.New(table, plan)
		if err != nil {
			t.Fatal(err)
		}
		for n := range uint64(12) {
			r := reference{t: t, table: whole, state: whole.Start(), found: map[int]sim.Marks{}}
			history, err := simulator.Draw(t.Context(), timed.Draw{Seed: 1, Number: n, Hunt: n%2 == 1}, r.take)
			if err != nil {
				t.Fatal(err)
			}
			r.confirm(history)
		}
	})
}

type reference struct {
	t      *rapid.T
	table  *sim.Table
	state  *sim.State
	now    [3]timed.Time     // of each copy
	marks  []sim.Marks       // after each step
	found  map[int]sim.Marks // by observer
	calls  linear.History
	marked sim.Marks
}

func (r *reference) take(step timed.Step) {
	value := step.Input.Value
	if in, ok := value.(fence.Input); ok && step.Copy != timed.Every {
		in.Gen.Attempt += step.Copy
		value = in
	}
	possible := r.state.Steps()
	at := slices.IndexFunc(possible, func(p sim.Step) bool {
		return p.Kind == step.Kind && p.Input.Value == value && p.Input.To[0].Node == step.Input.To[0].Node
	})
	if at < 0 {
		r.t.Fatalf("%v %+v is not among %q", step.Kind, value, r.table.Names(possible))
	}
	for copy, now := range r.now {
		if copy == step.Copy || step.Copy == timed.Every {
			if r.now[copy] = step.Time; step.Time < now {
				r.t.Fatalf("the clock goes back from %d to %d", now, step.Time)
			}
		}
	}
	r.marked |= r.state.Do(possible[at], func(outcome *sim.Outcome) {
		r.calls.Record(outcome.Facts)
		for _, finding := range outcome.Findings {
			r.found[finding.By] |= r.table.Marks(finding.Property)
		}
	})
	r.marks = append(r.marks, r.marked)
}

func (r *reference) confirm(history *timed.History) {
	if !r.state.Quiet() {
		r.t.Fatalf("the history ends before %q", r.table.Names(r.state.Steps()))
	}
	if history.Marks != r.marked || history.Steps != len(r.marks) {
		r.t.Fatalf("the marks are %b after %d steps, want %b after %d", history.Marks, history.Steps, r.marked, len(r.marks))
	}
	for property := range history.Marks.All() {
		if want := 1 + slices.IndexFunc(r.marks, func(m sim.Marks) bool { return m.Has(property) }); history.Breaks[property].Step != want {
			r.t.Fatalf("%s is marked at step %d, want %d", r.table.Properties[property].Name, history.Breaks[property].Step, want)
		}
	}
	if want := r.calls.Linearizable(fence.Contract{}.Specification()); want != (history.Marks&r.table.Marks(fence.Linearizable) == 0) {
		r.t.Fatalf("porcupine says %v of the whole history", want)
	}
	for i, fault := range r.table.Faults {
		if want := fault.Limit - r.state.Left[i]; history.Spent[i] != want {
			r.t.Fatalf("%d %s were spent, want %d", history.Spent[i], fault.Name, want)
		}
	}
	var numerator, denominator int
	for _, marks := range r.found {
		if marks&r.table.Marks(fence.LateLabel) != 0 {
			if denominator++; marks&r.table.Marks(fence.SealedAuthCountUnchanged) == 0 {
				numerator++
			}
		}
	}
	if history.Numerator != numerator || history.Denominator != denominator {
		r.t.Fatalf("the ratio is %d/%d, want %d/%d", history.Numerator, history.Denominator, numerator, denominator)
	}
}

func TestPorcupineOverrulesTheMonitor(t *testing.T) {
	plan := timing.Default().Plan(fence.Design{}, 1)
	plan.Spec.Model.Step = func(state, _, _ any) (bool, any) { return false, state }
	simulator, err := timed.New(fence.System{Config: fence.Default()}.Model().Table(), plan)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := simulator.Draw(t.Context(), timed.Draw{}, nil); err == nil {
		t.Error("a history passed that porcupine refuses")
	}
}

func TestNoStepOfAShrunkFailureCanBeRemoved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := anyConfig(t)
		copies := config.Bounds.Attempts
		config.Bounds.Attempts = 1
		table := fence.System{Config: config}.Model().Table()
		simulator, _ := timed.New(table, timing.Default().Plan(config.Design, copies))
		draw := timed.Draw{Seed: rapid.Uint64().Draw(t, "seed"), Hunt: true}
		drawn, err := simulator.Draw(t.Context(), draw, nil)
		if err != nil {
			t.Fatal(err)
		}
		history := *drawn
		for property := range (history.Marks & table.Breakable()).All() {
			path, _ := simulator.Path(t.Context(), draw, history.Breaks[property])
			if path, err = timed.Shrink(table, path, property); err != nil {
				t.Fatal(err)
			}
			breaks := func(path []timed.Step) bool {
				state := table.Start()
				for _, step := range path {
					if !slices.Contains(state.Steps(), step.Step) {
						return false
					} else if state.Do(step.Step, nil).Has(property) {
						return true
					}
				}
				return false
			}
			if !breaks(path) || !slices.IsSortedFunc(path, func(a, b timed.Step) int { return int(a.Time - b.Time) }) {
				t.Fatalf("the shrunk path does not break %s, or goes back in time", table.Properties[property].Name)
			}
			for i := range path {
				if breaks(slices.Concat(path[:i], path[i+1:])) {
					t.Fatalf("step %d of %d can be removed", i+1, len(path))
				}
			}
		}
	})
}
