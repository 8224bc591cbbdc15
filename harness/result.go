package harness

import (
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
)

func newResult(scenario scenarios.Scenario) reports.Result {
	return reports.Result{Scenario: scenario.Name, About: scenario.About, Config: &scenario.Config, SuppliedGate: scenario.Supplied()}
}

// judge gives each property its verdict, and the result its own. The gaps are those that the marks do not show.
func judge(result *reports.Result, table *sim.Table, marks sim.Marks, extent fence.Extent, gaps ...verdict.Gap) {
	account := fence.AccountFor(table, marks, extent)
	evidence := verdict.Evidence{Broken: marks&table.Breakable() != 0}
	evidence.Miss(slices.Concat(gaps, account.Gaps)...)
	result.Verdict = reports.Verdict(evidence.Verdict())
	result.Reason = evidence.Reason()
	if !evidence.Broken {
		result.Provided = account.Provided
	}
	for i := range table.Breakable().All() {
		evidence.Broken = marks.Has(i)
		property := reports.Property{Name: table.Properties[i].Name, Verdict: reports.Verdict(evidence.Verdict())}
		if !evidence.Broken && len(gaps) == 0 && slices.Contains(account.Unchecked, property.Name) {
			property.Verdict = reports.NotChecked
		}
		result.Properties = append(result.Properties, property)
	}
}

const noLateYes = "no sealed generation ever got a late yes, so the fence was never put to the test"

// requireLateYes takes back a pass that never put the fence to the test.
func requireLateYes(result *reports.Result, table *sim.Table, marks sim.Marks) {
	if result.Verdict == reports.Holds && marks&table.Marks(fence.LateYesArrives) == 0 {
		result.Verdict, result.Reason = reports.Inconclusive, noLateYes
	}
}

func ratio(lateLabel, belowOne bool) reports.Ratio {
	switch {
	case belowOne:
		return reports.RatioBelowOne
	case lateLabel:
		return reports.RatioOne
	}
	return reports.RatioNoLateLabel
}

// terms are those of an acceptance ratio over the histories that were drawn or recorded.
type terms struct {
	Numerator   int64 `json:"numerator"`
	Denominator int64 `json:"denominator"`
}

func (t terms) acceptance() reports.Acceptance {
	return reports.Acceptance{
		Numerator: fmt.Sprint(t.Numerator), Denominator: fmt.Sprint(t.Denominator), Ratio: ratio(t.Denominator > 0, t.Numerator < t.Denominator),
	}
}

func witnesses(table *sim.Table, marks sim.Marks) (all []reports.Witness) {
	for _, witness := range fence.Witnesses {
		all = append(all, reports.Witness{Name: witness.Name, Order: witness.Claim, Reached: marks&table.Marks(witness.Name) != 0})
	}
	return all
}

// addCounterexamples replays each path from scratch, so that nothing is shown on an engine's word
// alone. Properties that one path breaks equally soon share its listing.
func addCounterexamples(result *reports.Result, scenario scenarios.Scenario, table *sim.Table, paths map[int][]sim.Step) error {
	for i := range result.Properties {
		path, broken := paths[i]
		if !broken || result.Properties[i].Trace != nil {
			continue
		}
		trace := scenarios.NewTrace(scenario, table.Names(path))
		replayed, err := play(trace)
		if err != nil {
			return err
		}
		listing := replayed.listing
		listing.Breaches = slices.DeleteFunc(listing.Breaches, func(breach reports.Breach) bool {
			j := slices.IndexFunc(result.Properties, func(p reports.Property) bool { return p.Name == breach.Property })
			property := &result.Properties[j]
			if property.Trace != nil || breach.Step != len(path) || len(paths[j]) != len(path) {
				return true
			}
			property.Steps, property.Trace = len(path), trace
			return false
		})
		if result.Properties[i].Trace == nil && scenario.Supplied() {
			return notConfirmed(trace)
		} else if result.Properties[i].Trace == nil {
			return fmt.Errorf("a fault in fencesim: a counterexample to %s does not break it when replayed:\n%s", result.Properties[i].Name, trace.Command())
		}
		result.Listings = append(result.Listings, listing)
	}
	return nil
}
