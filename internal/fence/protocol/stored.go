package protocol

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/timeline"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// This file reads results back from the shards that merge is given. Those of the first release
// have no terms, claims, start states or traces of listings, which are worked out here.

func restore(result *reports.Result) (harness.Scenario, error) {
	stored := scenarios.Default()
	stored.Name = result.Scenario
	sections := map[string]any{"design": result.Design, "bounds": result.Bounds, "faults": result.Faults}
	if result.Contract != nil {
		sections["contract"] = result.Contract
	}
	config := encode(sections)
	if result.Design == nil || input.Decode("result.json", config, &stored.Config) != nil {
		return harness.Scenario{}, errors.New("it is not a result of fencesim")
	}
	if result.Terms == nil {
		result.Terms = setup(stored.Config, result.SuppliedGate).Terms
		result.Complete = result.States != "" && result.Acceptance != nil
		for _, property := range firstProperties(result.Setup) {
			if judged := result.Property(property.Name); judged != nil {
				judged.Claim = property.Claim
			}
		}
		if slices.ContainsFunc(result.Witnesses, func(w reports.Witness) bool { return w.Name == fence.LateYesArrives && !w.Reached }) {
			result.MarkUntested()
		}
	}
	for i := range result.Listings {
		restoreListing(&result.Listings[i], stored, result.SuppliedGate)
	}
	for _, order := range result.Orders {
		if order.Listing != nil {
			restoreListing(order.Listing, stored, result.SuppliedGate)
		}
	}
	return Of(stored), nil
}

func restoreListing(listing *reports.Listing, of scenarios.Scenario, supplied bool) {
	if stored := listing.Calls; stored != nil {
		spec := of.Contract.Specification()
		listing.Timeline = func() string { return timeline.Page(spec.Porcupine(), operations(spec, stored)) }
	}
	if listing.Trace == nil {
		listing.Trace = &reports.Trace{Format: reports.Format, Scenario: encode(of.ForTrace()), Steps: listing.StepNames(), SuppliedGate: supplied}
	}
	if listing.Stage.Nodes != nil {
		return
	}
	// A simulated failure was cut down to smaller bounds. No gate is needed, since every gate starts empty.
	played, err := scenarios.Parse("trace.json", listing.Trace.Scenario)
	if err == nil && played.Within(maxChecked, "a start state") == nil {
		listing.Stage = stage(fence.System{Config: played.Config}.Model().Table(), supplied)
	}
}

// operations turns stored calls back into those of the specification.
func operations(spec linear.Spec, stored []reports.Call) (all []porcupine.Operation) {
	for _, c := range stored {
		call := fence.Call{Kind: fence.Kind(c.Call), Answer: fence.Answer(c.Answer)}
		operation := porcupine.Operation{Input: call, Output: c.Returns, Call: int64(c.Start), Return: int64(c.End)}
		if c.End == 0 {
			operation.Return = math.MaxInt64
		}
		if count, err := strconv.Atoi(c.Returns); err == nil {
			operation.Output = count
		}
		for _, output := range slices.Concat(spec.Outputs(call), []any{linear.Unknown{}}) {
			if fmt.Sprint(output) == c.Returns {
				operation.Output = output
			}
		}
		all = append(all, operation)
	}
	return all
}

// firstProperties has the promises of the first release, in the order in which its shards count
// them, and then the witnesses.
func firstProperties(of reports.Setup) (properties []sim.Property) {
	names := []string{
		fence.SealedAuthCountUnchanged, fence.SealIsTerminal, fence.AtMostOneAuth, fence.OnlyMatchingYesAuthorizes,
		fence.AtMostOneCompensation, fence.OnlyPlannerOpensAndSeals, fence.Linearizable, fence.EveryGenerationSeals,
	}
	today := fence.AllProperties(nil)
	if of.SuppliedGate {
		names = append(names, fence.SealedOutcomeUnchanged, fence.GateAnswers)
		today = fence.AllProperties(fence.SuppliedProperties)
	}
	for _, name := range names {
		properties = append(properties, today[slices.IndexFunc(today, func(p sim.Property) bool { return p.Name == name })])
	}
	return append(properties, slices.DeleteFunc(today, func(p sim.Property) bool { return p.Kind != sim.Sometimes })...)
}
