package proof

import (
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// Folding is right only if the gate cannot tell the states apart that one folded state stands for. So
// every step is also taken from a state at the far end of them, and must come to the same.

const (
	// crowd is how many calls are added to those that stand for two or more.
	crowd = 100
	// A stretched count is its folded value times far, plus a multiple of spacing that is its own.
	far     = 1 << 20
	spacing = 16
)

// requireSameEffect checks a step that led from state to next.
func (f folded) requireSameEffect(state fence.GateState, in fence.Input, next fence.GateState, reply fence.Reply) {
	if crowded, moved := f.crowd(state, in); crowded != state || moved != in {
		other, otherReply := f.Transparent.Do(crowded, moved)
		if f.foldCalls(other) != next || otherReply != reply || !f.readsAlike(crowded, state) {
			refuse(fence.OverlapKey, "the gate looks at how many calls are unfinished, or at their order")
		}
	}
	if stretched := f.stretch(state); stretched != state {
		other, otherReply := f.Transparent.Do(stretched, in)
		otherReply.Auths = unstretch(otherReply.Auths)
		if f.foldCalls(f.Recount(other, unstretch)) != next || otherReply != reply || !f.readsAlike(stretched, state) {
			refuse(noBound, "the gate tells counts above 1 apart")
		}
	}
}

func (f folded) readsAlike(unfolded, state fence.GateState) bool {
	return !slices.ContainsFunc(f.Generations(state), func(g fence.Generation) bool {
		reading := f.Transparent.Read(unfolded, g)
		reading.Auths = unstretch(reading.Auths)
		reading.Compensations = unstretch(reading.Compensations)
		return reading != f.Transparent.Read(state, g)
	})
}

// requireSameSteps checks the steps that a state offers.
func (f folded) requireSameSteps(state fence.GateState, steps []sim.OwnStep[fence.Input]) {
	offers := f.offers(state, steps)
	crowded, _ := f.crowd(state, fence.Input{})
	if crowded != state {
		others := f.offers(crowded, f.Transparent.Steps(crowded))
		if len(others) != len(offers) || !includesAll(others, offers) {
			refuse(fence.OverlapKey, "the gate looks at how many calls are unfinished, or at their order")
		}
	}

	// Two counts that fold to one may differ, and a flush is then on offer. It does no harm to miss a
	// step that changes nothing but that.
	stretched := f.stretch(state)
	if stretched == state {
		return
	}
	others := f.Transparent.Steps(stretched)
	alike := includesAll(others, steps)
	for _, step := range others {
		if !slices.Contains(steps, step) {
			next, _ := f.Transparent.Do(stretched, step.Input)
			alike = alike && step.Input.Gen == fence.Generation{} && f.Recount(next, unstretch) == state
		}
	}
	if !alike {
		refuse(noBound, "the gate tells counts above 1 apart")
	}
}

// An offer is a step that knows its call by what it is, and not by its place.
type offer struct {
	step sim.OwnStep[fence.Input]
	call any
}

func (f folded) offers(state fence.GateState, steps []sim.OwnStep[fence.Input]) (offers []offer) {
	calls := map[fence.Generation][]any{}
	for _, g := range f.Generations(state) {
		calls[g] = f.Calls(state, g)
	}
	for _, step := range steps {
		o := offer{step: step}
		if resumes(step.Input) {
			o.call = calls[step.Input.Gen][step.Input.N]
			o.step.Input.N = 0
		}
		if !slices.Contains(offers, o) {
			offers = append(offers, o)
		}
	}
	return offers
}

func includesAll[T comparable](all, some []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}

// crowd returns the state with its calls in the opposite order and with many more of those that stand
// for many, and the input that goes on with the same call there.
func (f folded) crowd(state fence.GateState, in fence.Input) (fence.GateState, fence.Input) {
	if f.keepsCalls {
		return state, in
	}
	for _, g := range f.Generations(state) {
		calls := f.Calls(state, g)
		resumed := resumes(in) && in.Gen == g
		crowded := slices.Clone(calls)
		slices.Reverse(crowded)
		for i, call := range calls {
			exactlyTwo := resumed && call == calls[in.N] && copies(calls, call) == 2
			if copies(calls[:i], call) == 1 && !exactlyTwo {
				crowded = append(crowded, slices.Repeat([]any{call}, crowd)...)
			}
		}
		if resumed {
			in.N = len(calls) - 1 - in.N
		}
		state = f.WithCalls(state, g, crowded)
	}
	return state, in
}

// stretch makes every count above 1 huge, and different from all others.
func (f folded) stretch(state fence.GateState) fence.GateState {
	own := 0
	return f.Recount(state, func(n int) int {
		if n < low {
			return n
		}
		own += spacing
		return n*far + own
	})
}

// unstretch undoes stretch, and keeps an increment. Any other sum comes out as no folded step gives it.
func unstretch(n int) int {
	if n < far {
		return n
	}
	if n%spacing > 1 {
		return -1
	}
	return n/far + n%spacing
}
