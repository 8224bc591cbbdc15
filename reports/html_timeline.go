package reports

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim/linear"
)

// timelineTime bounds porcupine's search for the longest legal orders of the calls.
const timelineTime = 5 * time.Second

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
	return porcupinePage(fence.Specification.Porcupine(), operations)
}

// porcupinePage returns porcupine's own drawing of operations that are in the order of their starts.
func porcupinePage(model porcupine.Model, operations []porcupine.Operation) string {
	if len(operations) == 0 {
		return ""
	}
	// It draws a row for each client, so calls that overlap need different ones.
	var busyUntil []int64
	for i, operation := range operations {
		row := slices.IndexFunc(busyUntil, func(end int64) bool { return end < operation.Call })
		if row < 0 {
			row, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		operations[i].ClientId, busyUntil[row] = row, operation.Return
	}
	// Its page takes a state's description for markup.
	describe := model.DescribeState
	model.DescribeState = func(state any) string { return html.EscapeString(describe(state)) }

	_, info := porcupine.CheckOperationsVerbose(model, operations, timelineTime)
	var drawn strings.Builder
	_ = porcupine.Visualize(model, info, &drawn) // a Builder never fails
	return strings.ReplaceAll(drawn.String(), strconv.FormatInt(math.MaxInt64, 10), "not yet")
}
