// Package timeline draws the calls of a history that cannot be linearized.
package timeline

import (
	"html"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

// searchTime bounds porcupine's search for the longest legal orders of the calls.
const searchTime = 5 * time.Second

// Page returns porcupine's own drawing of operations that are in the order of their starts.
func Page(model porcupine.Model, operations []porcupine.Operation) string {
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

	_, info := porcupine.CheckOperationsVerbose(model, operations, searchTime)
	var drawn strings.Builder
	_ = porcupine.Visualize(model, info, &drawn) // a Builder never fails
	return strings.ReplaceAll(drawn.String(), strconv.FormatInt(math.MaxInt64, 10), "not yet")
}
