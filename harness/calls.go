package harness

import (
	"fmt"
	"math"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/internal/timeline"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// confirm holds the monitor's verdict on a listing against porcupine's. It gives the listing the
// calls on the first object that porcupine rejects.
func (c Calls) confirm(listing *reports.Listing, events []sim.Event) error {
	rejected := c.firstRejected(events)
	if _, broken := listing.Breach(c.Property); broken != (rejected != nil) {
		return fmt.Errorf("the model's monitor of %s and porcupine disagree on this history:\n%s", c.Property, listing.Command)
	}
	for _, operation := range rejected {
		call := reports.Call{Call: fmt.Sprint(operation.Input), Returns: fmt.Sprint(operation.Output), Start: int(operation.Call)}
		if c.Name != nil {
			call.Call, call.Answer = c.Name(operation.Input)
		}
		if operation.Return != math.MaxInt64 {
			call.End = int(operation.Return)
		}
		listing.Calls = append(listing.Calls, call)
	}
	if rejected != nil {
		listing.Timeline = func() string { return timeline.Page(c.Spec.Porcupine(), slices.Clone(rejected)) }
	}
	return nil
}

// firstRejected returns the calls of the first partition that cannot be linearized, timed in steps.
func (c Calls) firstRejected(events []sim.Event) []porcupine.Operation {
	var history linear.History
	stepAt := []int64{0} // by the history's clock, which ticks as each call starts or ends
	for i, event := range events {
		history.Record(event.Facts)
		for _, fact := range event.Facts {
			if _, ticks := fact.(linear.Event); ticks {
				stepAt = append(stepAt, int64(i+1))
			}
		}
	}
	model := c.Spec.Porcupine()
	for _, partition := range history.Partitions {
		if porcupine.CheckOperations(model, partition.Calls) {
			continue
		}
		for i, call := range partition.Calls {
			partition.Calls[i].Call = stepAt[call.Call]
			if call.Return != math.MaxInt64 {
				partition.Calls[i].Return = stepAt[call.Return]
			}
		}
		return partition.Calls
	}
	return nil
}
