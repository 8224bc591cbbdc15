package sim

import (
	"context"
	"reflect"
	"slices"
)

// rerunsPerCheck is how many calls of the handlers one Recheck makes, at most.
const rerunsPerCheck = 4096

// A rerun calls a handler again, and aborts if the result is not what it was the first time.
type rerun func()

// pure runs one call of the model's code, and keeps it for Recheck. What words the call.
func pure[T any](t *Table, what func() string, call func() T) T {
	first := call()
	if t.assumePure {
		return first
	}
	t.reruns = append(t.reruns, func() {
		if !reflect.DeepEqual(first, call()) {
			slip("%s gave another result when it was run again. A handler must be pure: "+
				"no clock, randomness, map order or shared variable", what())
		}
	})
	if len(t.reruns) == rerunsPerCheck {
		t.Recheck(context.Background()) // so that they hold little memory
	}
	return first
}

// Recheck runs the handlers again on all that the table has learned since the last time, and aborts
// with a ModelError if a result differs. The table runs a handler once and trusts the result, so an
// impure one would otherwise hide all but one of its behaviours.
//
// The calls go in the reverse order, which shows a shared variable. A few calls get many rounds, since
// a loop over a small map takes its usual order seven times in eight.
func (t *Table) Recheck(ctx context.Context) {
	const mostRounds = 64
	if len(t.reruns) == 0 {
		return
	}
	for range min(mostRounds, max(1, rerunsPerCheck/len(t.reruns))) {
		slices.Reverse(t.reruns)
		for _, again := range t.reruns {
			Heed(ctx)
			again()
		}
	}
	t.reruns = nil
}
