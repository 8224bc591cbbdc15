package protocol

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/proof"
	"github.com/fencesim/fencesim/internal/spans"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
)

// The limits on attempts times generations for an exhaustive search, and for playing an order.
const (
	maxChecked = 256
	maxRun     = 10_000
)

// All is Of for several scenarios.
func All(all []scenarios.Scenario) []harness.Scenario {
	converted := make([]harness.Scenario, len(all))
	for i, s := range all {
		converted[i] = Of(s)
	}
	return converted
}

// A scenario has, as its methods, the parts that the harness asks for.
type scenario struct{ scenarios.Scenario }

// Of returns a scenario of the fence in the form that the harness takes.
func Of(from scenarios.Scenario) harness.Scenario {
	s := scenario{from}
	h := harness.Scenario{
		Name: s.Name, About: s.About, Source: s.Source, Changed: s.Changed,
		Setup:    setup(s.Config, s.Supplied()),
		Saved:    encode(s.ForTrace()),
		Identity: map[string]any{"the scenarios": []any{from, s.Changed}, "--gate": nil},
		Repeat:   s.Repeat(),
		Build:    s.build,
		With:     s.with,
		Choices:  s.choices,
		Prefix:   "design.",
		Account:  s.account,
		Clock:    s.clock,
		Order:    s.order,
		Extras: harness.Extras{
			Fits:               s.fits,
			Orders:             s.orders(),
			Witnesses:          fence.Witnesses,
			Argument:           s.argument(),
			Calls:              s.calls(),
			Acceptance:         s.acceptance,
			Stage:              func(table *sim.Table) reports.Stage { return stage(table, s.Supplied()) },
			Tell:               func(facts []any) (did, returns string) { return fence.Did(facts), fence.Returns(facts) },
			JudgedWhereItRaces: true,
			CanLose:            canLose,
			Subject:            s.subject,
			Variants:           variants,
			Foresee:            s.foresee,
		},
	}
	for _, name := range s.Expect.Violated {
		h.Expect = append(h.Expect, string(name))
	}
	if s.Supplied() {
		h.Supplied = s.Gate.Command()
		h.Identity["--gate"] = s.Gate.Digest()
		h.Narrowing = s.narrowing()
		if s.Bounds.Instances > 0 && s.Bounds.Overlap != 1 {
			h.TooLong = s.letsTimePass
		}
		h.Rung = s.Rung
		h.SideBySide = s.SideBySide
	} else { // the choices describe the built-in gate
		h.Fixes = &harness.Fixes{Hardest: scenario{scenarios.Default()}.withOne, Read: []string{fence.LateYesArrives}}
		h.Delay = s.delay()
		h.Lean = func(wanted []string) harness.System { return compile(fence.Lean(s.Config, wanted)) }
	}
	return h
}

func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value) // scenarios are plain data
	return data
}

func (s scenario) build(use harness.Use) harness.System {
	purpose := fence.ToPlay
	switch use {
	case harness.Checking:
		purpose = fence.ToCover
	case harness.Simulating:
		purpose = fence.ToSample
	}
	return compile(s.System(purpose))
}

func compile(system fence.System) harness.System {
	table := system.Model().Table()
	return harness.System{Table: table, Live: liveGate{system.Gate, table}}
}

// A liveGate is a gate as the harness sees it, which is in paths of steps and not in calls.
type liveGate struct {
	fence.Gate
	table *sim.Table
}

func (g liveGate) Verify(ctx context.Context, paths func(random int) [][]sim.Step) error {
	return g.Gate.Verify(ctx, func(random int) (histories [][]fence.Turn) {
		for _, path := range paths(random) {
			histories = append(histories, g.turns(path))
		}
		return histories
	})
}

// turns lists what the gate is asked along a path.
func (g liveGate) turns(path []sim.Step) (turns []fence.Turn) {
	state := g.table.Start()
	for _, step := range path {
		state.Do(step, func(outcome *sim.Outcome) { turns = append(turns, fence.Turns(outcome.Facts)...) })
	}
	return turns
}

func (s scenario) with(assignments ...string) (harness.Scenario, error) {
	changed, err := s.With(assignments...)
	switch {
	case err != nil || !s.Supplied():
	case changed.Design != changed.Design.Wiring():
		err = errors.New("of the design, only seal, advice and writers apply to a supplied gate")
	default:
		changed, err = changed.WithGate(s.Gate) // for its limit on the bounds
	}
	if err != nil {
		return harness.Scenario{}, err
	}
	return Of(changed), nil
}

func (s scenario) withOne(assignment string) (harness.Scenario, error) { return s.with(assignment) }

// admitContract refuses a contract where it would mean nothing.
func (s scenario) admitContract() error {
	if !s.Contract.IsZero() && !s.Supplied() {
		return fmt.Errorf("%s: a contract describes a gate of your own; give one with --gate, or choose the built-in one's design", s.Source)
	}
	return nil
}

func (s scenario) fits(use harness.Use) error {
	if err := s.admitContract(); err != nil {
		return err
	}
	if err := s.requireNumbers(); err != nil && use != harness.Checking {
		return err
	}
	switch use {
	case harness.Checking:
		return s.Within(maxChecked, "a check; it takes any in place of a number, and simulate takes more")
	case harness.Exploring:
		return s.Within(maxChecked, "the explorer; lower one with --set")
	case harness.Running:
		return s.Within(maxRun, "run")
	}
	if err := s.Timing.Fits(s.Bounds); err != nil {
		return fmt.Errorf("%s: %w", s.Source, err)
	}
	return nil
}

// delay is nil where no record expires, since no delay then changes a verdict.
func (s scenario) delay() *harness.Delay {
	if s.Design.TombstoneTTL == fence.Never {
		return nil
	}
	return &harness.Delay{Key: fence.MaxDelayKey, Longest: cmp.Or(s.Bounds.MaxDelay.Duration(), spans.Longest)}
}

// choices leaves only the wiring to change around a supplied gate.
func (s scenario) choices() []reports.Choice {
	choices := harness.ChoicesOf(s.Design, fence.Default().Design)
	if ttl := s.Design.TombstoneTTL; ttl != fence.Never {
		never := string(fence.Never)
		choices = append(choices, reports.Choice{
			Key: "tombstone-ttl", Value: string(ttl), Values: []string{never, string(ttl)}, Default: never, Doc: "How long a sealed record is kept.",
		})
	}
	return slices.DeleteFunc(choices, func(choice reports.Choice) bool {
		other := s.Design.With(choice.Key, choice.Values[len(choice.Values)-1])
		return s.Supplied() && other != other.Wiring()
	})
}

func (s scenario) account(table *sim.Table, marks sim.Marks, extent harness.Extent) harness.Account {
	of := fence.OneHistory
	if extent != harness.SomeHistories {
		of = fence.TheGate
	}
	gate := fence.AccountFor(table, marks, of)
	account := harness.Account{Gaps: gate.Gaps, Untested: gate.Untested, Unchecked: gate.Unchecked, Provided: gate.Provided}
	if s.Bounds.Overlap > 1 && of == fence.TheGate {
		account.Provided = append(account.Provided, fmt.Sprintf("at most %d calls overlap", s.Bounds.Overlap))
	}
	if gate.Timed && extent == harness.ASample {
		account.Provided = append(account.Provided, "the clock jumps only to a timer's deadline or by a year")
	} else if gate.Timed {
		account.Provided = append(account.Provided, s.Gate.Jumps(s.Bounds).String())
	}
	if marks&table.Marks(fence.LateYesArrives) == 0 {
		account.Untested = append(account.Untested, fence.NoLateYes)
	}
	return account
}

// acceptance counts the ratio where the histories were counted, and otherwise reads it off the witnesses.
func (s scenario) acceptance(table *sim.Table, found sim.Result, search harness.Search) (*reports.Acceptance, error) {
	has := func(name string) bool { return found.Marks&table.Marks(name) != 0 }
	var acceptance reports.Acceptance
	below := has(fence.RatioBelowOne)
	if counts := found.Counts; counts != nil && !counts.Unbounded {
		acceptance.Numerator = counts.Numerator.String()
		acceptance.Denominator = counts.Denominator.String()
		below = counts.Numerator.Cmp(counts.Denominator) < 0
	} else if !below && has(fence.LateLabel) && has(fence.SealedAuthCountUnchanged) {
		// Both happen, but never in one step. Only a search that remembers them can tell if in one history.
		if found.States == nil { // The proof has stood in for the search, which would be long.
			s.Config = proof.Smallest(s.Config)
		}
		system := s.System(fence.ToCover)
		defer system.Close()
		system.RememberLate = true
		remembering := system.Model().Table()
		wanted := remembering.Marks(fence.RatioBelowOne)
		further, err := search(remembering, sim.Options{Until: wanted, NoPaths: true})
		if err != nil {
			return nil, err
		}
		below = further.Marks&wanted != 0
	}
	acceptance.Ratio = reports.RatioOf(has(fence.LateLabel), below)
	return &acceptance, nil
}

// foresee builds a model in which a supplied gate's clock makes just the jumps of some steps.
func (s scenario) foresee(steps []string) func(harness.Use) harness.System {
	if s.Supplied() {
		s.Gate = s.Gate.Scripted(fence.WaitsIn(steps))
	}
	return s.build
}

// variants are a sealed(g, n) with other counts. Under another design the same reply may carry one of them.
func variants(input any) (others []any) {
	const mostAuths = 16
	in, _ := input.(fence.Input)
	for in.N = 0; in.Kind == fence.Sealed && in.N <= mostAuths; in.N++ {
		others = append(others, in)
	}
	return others
}

// canLose is false for a jump of the clock, which is on its way nowhere, and for a choice, which lies within a step.
func canLose(input any) bool {
	in, _ := input.(fence.Input)
	return in.Kind != fence.Wait && in.Choice == 0
}

// calls is nil where nobody promises that they can be linearized.
func (s scenario) calls() *harness.Calls {
	if s.Contract.Waives(fence.Linearizable) {
		return nil
	}
	return &harness.Calls{
		Spec:     s.Contract.Specification(),
		Property: fence.Linearizable,
		Name: func(input any) (operation, argument string) {
			call := input.(fence.Call)
			return string(call.Kind), string(call.Answer)
		},
	}
}
