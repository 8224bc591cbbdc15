package proof

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A folded gate runs the handlers of a transparent one, but keeps its states few by forgetting how
// many there are of two things.
//
// Of equal unfinished calls it keeps two, which stand for two or more. A step of the first of them is
// the step of one out of exactly two. A step of the second is that of one out of more, and leaves two.
//
// Of a count it keeps 0, 1, low or high. Low stands for 2 up to some threshold, and high for all above.
// The threshold is never fixed: any increment of a low count may be the one that crosses it. So
// whichever two counts a property compares, there is a folded history that tells them apart.
type folded struct {
	fence.Transparent
	// keepsCalls leaves the calls as they are, because a bound limits them.
	keepsCalls bool
	// oneWaits checks what a patient monitor relies on: of a generation's unfinished calls, at most one is no label.
	oneWaits bool
}

// The folded counts. The gap between them shows an increment for what it is.
const (
	low  = 2
	high = 4
	// brink is what low counts are after the step cross, until the gate's next step. If that step
	// increments one of them, it becomes high.
	brink = low + 1
)

// cross is the step, and the endless budget, by which a folded history picks its threshold.
const cross = "cross"

func (f folded) Steps(state fence.GateState) []sim.OwnStep[fence.Input] {
	plain := f.recount(state, brink, low)
	steps := f.Transparent.Steps(plain)
	f.requireSameSteps(plain, steps)
	if f.occurrences(state, low) > 0 {
		steps = append(steps, sim.OwnStep[fence.Input]{Input: fence.Input{Kind: cross}, Fault: cross})
	}
	return steps
}

func (f folded) Running(state fence.GateState, g fence.Generation) []fence.Input {
	if g == (fence.Generation{}) {
		return nil
	}
	return f.Transparent.Running(state, g)
}

func (f folded) Read(state fence.GateState, g fence.Generation) fence.Reading {
	return f.Transparent.Read(f.recount(state, brink, low), g)
}

func (f folded) Do(state fence.GateState, in fence.Input) (fence.GateState, fence.Reply) {
	if in.Kind == cross {
		return f.recount(state, low, brink), fence.Reply{}
	}
	crossing := f.occurrences(state, brink) > 0
	state = f.recount(state, brink, low)
	if calls := f.callsFor(state, in); !f.keepsCalls && resumes(in) && in.N > 0 && calls[in.N] == calls[in.N-1] {
		state = f.WithCalls(state, in.Gen, append(calls, calls[in.N]))
	}
	next, reply := f.Transparent.Do(state, in)
	next = f.foldCalls(next)
	f.requireSameEffect(state, in, next, reply)
	if f.occurrences(next, low+1) > 1 {
		refuse(noBound, "one step of the gate raises several counts that are above 1")
	}

	foldCount := func(n int) int {
		if n == low+1 && !crossing {
			return low
		}
		if n > low {
			return high
		}
		return n
	}
	reply.Auths = foldCount(reply.Auths)
	return f.Recount(next, foldCount), reply
}

// resumes says that an input goes on with the unfinished call at place N.
func resumes(in fence.Input) bool { return in.Kind == fence.Append || in.Kind == fence.Resume }

func (f folded) callsFor(state fence.GateState, in fence.Input) []any {
	if !resumes(in) {
		return nil
	}
	return f.Calls(state, in.Gen)
}

// foldCalls sorts each generation's calls, and keeps two of those that are equal.
func (f folded) foldCalls(state fence.GateState) fence.GateState {
	if f.keepsCalls {
		return state
	}
	for _, g := range f.Generations(state) {
		var kept []any
		for _, call := range f.Calls(state, g) {
			if copies(kept, call) < 2 {
				kept = append(kept, call)
			}
		}
		slices.SortFunc(kept, func(a, b any) int { return cmp.Compare(fmt.Sprintf("%#v", a), fmt.Sprintf("%#v", b)) })
		state = f.WithCalls(state, g, kept)
		running := f.Running(state, g)
		if len(running) != len(kept) {
			refuse(fence.OverlapKey, "the gate has unfinished calls that it does not show")
		}
		if f.oneWaits && len(slices.DeleteFunc(running, func(call fence.Input) bool { return call.Kind == fence.Label })) > 1 {
			refuse(noBound, "several opens or seals can be unfinished at once")
		}
	}
	return state
}

func copies(calls []any, call any) (n int) {
	for _, other := range calls {
		n += bit(other == call)
	}
	return n
}

// recount replaces one value of the counts by another.
func (f folded) recount(state fence.GateState, from, to int) fence.GateState {
	return f.Recount(state, func(n int) int {
		if n == from {
			return to
		}
		return n
	})
}

// occurrences says how many counts have a value.
func (f folded) occurrences(state fence.GateState, value int) (found int) {
	f.Recount(state, func(n int) int {
		found += bit(n == value)
		return n
	})
	return found
}
