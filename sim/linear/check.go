package linear

import (
	"math"
	"slices"

	"github.com/anishathalye/porcupine"
)

// Porcupine wants one next state for each call, and a call with no answer may have several: it takes
// effect or not. Spec.Porcupine therefore follows sets of states, which is many times slower. The
// model here follows single states, and lets porcupine's own search make the choice.

// An unanswered call has this in place of its output.
type unanswered struct {
	outputs []any
	// ends says that it has a last moment to take effect in.
	ends bool
}

// over is the input of a last call that is added to each history, and the state after that call.
// The calls that are still running, and never took effect, are linearized after it.
type over struct{}

// allows says whether these calls are linearizable.
func (s Spec) allows(calls []porcupine.Operation) bool {
	marked := make([]porcupine.Operation, 0, len(calls)+1)
	for _, call := range calls {
		if call.Output == (Unknown{}) {
			call.Output = &unanswered{s.Outputs(call.Input), call.Return != math.MaxInt64}
		}
		marked = append(marked, call)
	}
	marked = append(marked, porcupine.Operation{Input: over{}, Call: math.MaxInt64 - 1, Return: math.MaxInt64 - 1})

	forked := false
	step := func(state, input, output any) (bool, any) {
		u, open := output.(*unanswered)
		switch {
		case state == over{} || input == over{}:
			return true, over{}
		case !open:
			return s.Model.Step(state, input, output)
		}
		changed := s.changes(state, input, u.outputs)
		forked = forked || len(changed) > 1 || len(changed) == 1 && u.ends
		if len(changed) == 0 {
			return u.ends, state // a running call gains nothing by going before the end
		}
		return true, changed[0]
	}
	if porcupine.CheckOperations(porcupine.Model{Init: s.Model.Init, Step: step}, marked) {
		return true
	}
	// Where a call had a choice, only one side of it was tried.
	return forked && porcupine.CheckOperations(s.Porcupine(), calls)
}

// changes lists the other states that a call can lead to.
func (s Spec) changes(state, input any, outputs []any) (changed []any) {
	for _, output := range outputs {
		if ok, next := s.Model.Step(state, input, output); ok && next != state && !slices.Contains(changed, next) {
			changed = append(changed, next)
		}
	}
	return changed
}
