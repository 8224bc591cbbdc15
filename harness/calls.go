package harness

import (
	"fmt"
	"math"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// unlinearizable returns the calls of the first generation that porcupine rejects, timed in steps.
func unlinearizable(history linear.History, events []sim.Event) (calls []reports.Call) {
	stepAt := []int{0} // by the history's clock, which ticks as each call starts or ends
	for i, event := range events {
		for _, fact := range event.Facts {
			if _, ticks := fact.(linear.Event); ticks {
				stepAt = append(stepAt, i+1)
			}
		}
	}
	for _, partition := range history.Partitions {
		if porcupine.CheckOperations(fence.Specification.Porcupine(), partition.Calls) {
			continue
		}
		for _, operation := range partition.Calls {
			input := operation.Input.(fence.Call)
			call := reports.Call{Call: input.Kind, Answer: input.Answer, Returns: fmt.Sprint(operation.Output), Start: stepAt[operation.Call]}
			if operation.Return != math.MaxInt64 {
				call.End = stepAt[operation.Return]
			}
			calls = append(calls, call)
		}
		break
	}
	return calls
}
