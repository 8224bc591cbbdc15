// Package proof decides a fence for any number of attempts, generations, retries and faults.
//
// It runs the handlers of package fence, and has no copy of the protocol. It first cuts the model into
// slices of one generation (cut.go), in which the gate's calls and counts are folded (fold.go). It then
// covers each slice with an inductive invariant (cover.go). That can only show that a property holds.
// What it leaves open is broken in a finite instance, or else it stays open: no counterexample ever
// comes from the invariant.
//
// Each step checks its own conditions on the model in hand. Where one fails, the bound that the step
// would have removed remains. docs/proof.md has the argument.
package proof

import (
	"context"
	"errors"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
)

// A Prover decides one design.
type Prover struct {
	// Config is the question. Its limits may be fence.Any.
	Config fence.Config
	// Finite has the number that each limit keeps if it cannot be fence.Any.
	Finite fence.Config
	// Supply is nil for the built-in gate.
	Supply fence.Supply
	// Narrowest, if set, is the overlap to fall back on when a supplied gate has more than WidestStates states.
	Narrowest, WidestStates int
	// Options has the limit on memory, and hears of progress. Shortcut heeds the others too.
	Options sim.Options

	// gate and model stand in for the built-in gate and for the wiring, in tests that plant a fault there.
	gate  func(fence.Config) fence.Gate
	model func(fence.System) *sim.Model[fence.Input]
	// eager lets tests take the shortcut where a search is quick enough to compare it with.
	eager bool
}

// A Proof says which properties hold for any number, and where to look for the rest.
type Proof struct {
	// Covered is the question with the bounds that had to remain, which Kept words.
	Covered fence.Config
	Kept    []reports.KeptBound
	// Holds names the properties that no history within Covered breaks.
	Holds []string
	// Instance is a finite case of the question. It breaks as many of the other properties as could be
	// broken, and Why is the gap that is left for the rest. If Covered is finite, it is the Instance.
	Instance fence.Config
	Why      verdict.Gap
	// Gaps are what a supplied gate could not vouch for, and Provided the conditions of its pass.
	Gaps     []verdict.Gap
	Provided []string
}

// A Check names the properties that a finite config breaks.
type Check func(fence.Config) (broken []string, err error)

// Prove works the proof out. On an error, such as a timeout, it still names an instance.
func (p Prover) Prove(ctx context.Context, check Check) (Proof, error) {
	a := p.argue(ctx)
	instance, err := a.decide(check)
	return a.proof(instance), err
}

// Outline is a quicker Prove, which looks for no counterexample. It takes no pains over the
// properties that are known to break.
func (p Prover) Outline(ctx context.Context, broken ...string) (Proof, error) {
	a := p.argue(ctx)
	err := a.narrow(a.firstRound, everything)
	if err == nil {
		err = a.refine(^a.marks(broken))
	}
	return a.proof(a.instance(a.firstSize())), err
}

const everything = ^sim.Halt

// An argument is a proof in the making.
type argument struct {
	Prover
	ctx context.Context
	plan
	// open are the properties that have not been shown to hold.
	open sim.Marks
	// possible has every witness that a history may reach.
	possible sim.Marks
	// seen has the marks that some round came upon.
	seen sim.Marks
	// properties are those of the model, once one has been built.
	properties []sim.Property
	why        verdict.Gap
	// evidence and provided are the gaps and the conditions of a supplied gate.
	evidence verdict.Evidence
	provided []string
}

func (p Prover) argue(ctx context.Context) *argument {
	if p.model == nil {
		p.model = fence.System.Model
	}
	return &argument{
		Prover: p, ctx: ctx, plan: firstPlan(p.Config, p.Finite, p.Supply != nil),
		open: everything, possible: everything,
		why: "the proof for any number leaves a property open, and no small history breaks it; check it with finite bounds",
	}
}

func (a *argument) proof(instance fence.Config) Proof {
	proof := Proof{Covered: a.config, Kept: a.kept, Instance: instance, Why: a.why, Gaps: a.evidence.Gaps, Provided: a.provided}
	for i, property := range a.properties {
		if property.Kind != sim.Sometimes && !a.open.Has(i) {
			proof.Holds = append(proof.Holds, property.Name)
		}
	}
	return proof
}

func (a *argument) marks(names []string) (marks sim.Marks) {
	for i, property := range a.properties {
		if slices.Contains(names, property.Name) {
			marks |= 1 << i
		}
	}
	return marks
}

// decide closes what it can, and returns the smallest instance that breaks the most of the rest.
func (a *argument) decide(check Check) (best fence.Config, err error) {
	// This check comes first, so that a timeout cannot hide an easy counterexample.
	best = a.instance(a.firstSize())
	broken, err := check(best)
	if err != nil || a.config.Unbounded() == nil {
		return best, err
	}
	if a.Supply != nil && broken != nil { // Real code may count without end once it is broken.
		a.why = "the proof for any number is not tried on a gate that breaks a property"
		return best, nil
	}

	err = a.narrow(a.firstRound, everything)
	if err == nil && a.kept != nil {
		best = a.instance(a.firstSize())
		broken, err = check(best)
	}
	if err == nil && a.config.Unbounded() != nil {
		err = a.refine(^a.marks(broken))
	}
	if a.config.Unbounded() == nil {
		return a.config, err
	}
	for size := a.firstSize() + 1; err == nil && a.suspects(broken) && affordable(a.config, size); size++ {
		var more []string
		more, err = check(a.instance(size))
		if len(more) > len(broken) {
			best = a.instance(size)
			broken = more
		}
	}
	return best, err
}

// suspects says that a round saw a property break, and that no instance has shown how.
func (a *argument) suspects(broken []string) bool {
	return a.open&a.seen&^a.marks(broken) != 0
}

// refine tries the finer rounds on those of the goals that are still open.
func (a *argument) refine(goals sim.Marks) error {
	for _, r := range a.finerRounds() {
		wanted := a.open & goals
		if r.patient {
			wanted &= a.marks([]string{fence.Linearizable})
		}
		if wanted == 0 || a.abandoned {
			continue
		}
		if err := a.narrow(func() round { return r }, wanted); err != nil {
			return err
		}
	}
	return nil
}

// narrow closes the goals that one round shows to hold. Where a condition fails, it keeps a bound and tries again.
func (a *argument) narrow(pick func() round, goals sim.Marks) error {
	for !a.abandoned {
		r := pick()
		possible, err := a.cover(r, goals)
		a.seen |= possible
		if err == nil {
			a.close(goals, possible)
			return nil
		}
		refused, ok := errors.AsType[refusal](err)
		if !ok {
			return err
		}
		if !a.keep(refused, a.Finite) {
			if !r.patient {
				a.why = verdict.Gap("there is no proof for any number, because " + refused.reason + "; check it with finite bounds")
			}
			return nil
		}
	}
	return nil
}

// close takes in what a round found. The round ended early if all its goals are possible, and then says nothing.
func (a *argument) close(goals, possible sim.Marks) {
	var breakable sim.Marks
	for i, property := range a.properties {
		if property.Kind != sim.Sometimes {
			breakable |= 1 << i
		}
	}
	proved := goals & breakable &^ possible
	a.open &= breakable &^ proved
	if proved != 0 {
		a.possible &= possible
	}
}

// system returns the protocol around a fresh gate.
func (a *argument) system(config fence.Config) fence.System {
	system := fence.NewSystem(config, a.Supply, fence.ToCover)
	if a.gate != nil {
		system.Gate = a.gate(config)
	}
	return system
}
