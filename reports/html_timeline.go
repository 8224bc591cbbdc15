package reports

import (
	"fmt"
	"math"
	"strconv"

	"github.com/anishathalye/porcupine"

	drawing "github.com/fencesim/fencesim/internal/timeline"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim/linear"
)

// A Call is one call on a generation whose calls cannot be linearized.
type Call struct {
	Call   fence.Kind   `json:"call"`
	Answer fence.Answer `json:"answer,omitempty"`
	// Returns is "unknown" for a call that never answered.
	Returns string `json:"returns"`
	// Start and End are step numbers. End is 0 for a call that is still running.
	Start int `json:"start"`
	End   int `json:"end,omitempty"`
}

func (c Call) operation() porcupine.Operation {
	call := fence.Call{Kind: c.Call, Answer: c.Answer}
	operation := porcupine.Operation{Input: call, Output: c.Returns, Call: int64(c.Start), Return: int64(c.End)}
	if c.End == 0 {
		operation.Return = math.MaxInt64
	}
	if count, err := strconv.Atoi(c.Returns); err == nil {
		operation.Output = count
	}
	for _, output := range append(fence.Specification.Outputs(call), linear.Unknown{}) {
		if fmt.Sprint(output) == c.Returns {
			operation.Output = output
		}
	}
	return operation
}

func timeline(calls []Call) string {
	operations := make([]porcupine.Operation, len(calls))
	for i, call := range calls {
		operations[i] = call.operation()
	}
	return drawing.Page(fence.Specification.Porcupine(), operations)
}
