package fencetest

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/examples/gates/memory"
	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/model/fence/gate"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func checkWithDuplicates[G gate.Gate](t *testing.T, newGate func() G, duplicates string, options ...Option) reports.Result {
	t.Helper()
	subject := inMemory(t, newGate, options)
	small := []string{"bounds.generations=1", "bounds.answers=yes", "faults.restarts=0", "faults.duplicates=" + duplicates}
	scenario, err := scenarios.Default().With(append(small, subject.assignments...)...)
	if err == nil {
		scenario, err = scenario.WithGate(subject.supply)
	}
	if err != nil {
		t.Fatal(err)
	}
	result, err := harness.Checker{NoExplain: true}.Check(t.Context(), protocol.Of(scenario))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// A wearyGate never pauses. It counts its seals up to a limit, and reopens a record at the seal that reaches a number.
type wearyGate struct {
	Status              gate.Status
	Auths               int
	Seals, Limit, Opens int
}

func (w *wearyGate) Open(context.Context, gate.ID, string) error {
	if w.Status == gate.Absent {
		w.Status = gate.Open
	}
	return nil
}

func (w *wearyGate) Label(context.Context, gate.ID, string, string) (gate.Result, error) {
	if w.Status != gate.Open {
		return gate.Reject, nil
	}
	w.Auths = 1
	return gate.Accept, nil
}

func (w *wearyGate) Seal(context.Context, gate.ID) (int, error) {
	w.Seals = min(w.Seals+1, w.Limit)
	w.Status = gate.Sealed
	if w.Seals == w.Opens {
		w.Status = gate.Open
	}
	return w.Auths, nil
}

func (w *wearyGate) Read(context.Context, gate.ID) (gate.Record, error) {
	return gate.Record{Status: w.Status, Auths: w.Auths}, nil
}

func TestAnyNumberOfDuplicates(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		gate   wearyGate
		want   reports.Verdict
		reason string
	}{
		"a sound gate":                {wearyGate{Status: gate.Absent, Limit: 1}, reports.Holds, ""},
		"a fault at the fourth seal":  {wearyGate{Status: gate.Absent, Limit: 4, Opens: 4}, reports.Violated, ""},
		"a fault at the seventh seal": {wearyGate{Status: gate.Absent, Limit: 7, Opens: 7}, reports.Inconclusive, "leaves a property open"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newGate := func() *wearyGate { return new(c.gate) }
			if bounded := checkWithDuplicates(t, newGate, "1", WholeCalls()); bounded.Verdict != reports.Holds {
				t.Errorf("with one duplicate it is %s: %s", bounded.Verdict, bounded.Reason)
			}
			result := checkWithDuplicates(t, newGate, "any", WholeCalls())
			if result.Verdict != c.want || !strings.Contains(result.Reason, c.reason) || result.Kept != nil {
				t.Errorf("it is %s (%s), and keeps %v", result.Verdict, result.Reason, result.Kept)
			}
		})
	}
}

// A gate that may decline a seal is asked again and again, so here the planner's own steps have no end either.
func TestAnyNumberUnderAContract(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		label, seal, contract string
		want                  reports.Verdict
	}{
		"it declines, as it may":      {"plain", "declines if authorized", "contract.seal=may-decline", reports.Holds},
		"it closes, as it may":        {"closes", "plain", "contract.accept=closes", reports.Holds},
		"it races":                    {"races", "declines if authorized", "contract.seal=may-decline", reports.Violated},
		"it does nothing but decline": {"plain", "declines", "contract.seal=may-decline", reports.Inconclusive},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			newGate := func() quirky {
				return quirky{ledger: newLedger(), label: c.label, seal: c.seal, deeds: func(string) {}}
			}
			result := checkWithDuplicates(t, newGate, "any", Set(c.contract))
			if result.Verdict != c.want || c.want == reports.Holds && result.Engine != reports.EngineProof {
				t.Errorf("it is %s (%s), by the engine %s", result.Verdict, result.Reason, result.Engine)
			}
		})
	}
}

func TestAContractHidesNoFaultThatTakesManyDuplicates(t *testing.T) {
	t.Parallel()
	newGate := func() *wearyGate { return &wearyGate{Status: gate.Absent, Limit: 7, Opens: 7} }
	result := checkWithDuplicates(t, newGate, "any", WholeCalls(), Set("contract.label=may-refuse", "contract.waive=[linearizable]"))
	if result.Verdict != reports.Inconclusive || !strings.Contains(result.Reason, "leaves a property open") {
		t.Errorf("it is %s (%s)", result.Verdict, result.Reason)
	}
}

// An idleWorker has a background job with no pause in it.
type idleWorker struct{ *memory.Gate }

func (idleWorker) Background(context.Context) error { return nil }

func TestAConditionThatOnlyTheProofMeetsIsStated(t *testing.T) {
	t.Parallel()
	newGate := func() idleWorker { return idleWorker{memory.New()} }
	result := checkWithDuplicates(t, newGate, "0", Set("faults.background=0", "faults.background=any"))
	if !slices.ContainsFunc(result.Provided, func(condition string) bool { return strings.Contains(condition, "background") }) {
		t.Errorf("it is %s (%s), provided %q", result.Verdict, result.Reason, result.Provided)
	}
}

func TestAGateThatPausesKeepsABoundOnOverlap(t *testing.T) {
	t.Parallel()
	result := checkWithDuplicates(t, memory.New, "any")
	if result.Verdict != reports.Holds || !slices.Contains(result.Provided, "there are at most 2 unfinished calls at a time") {
		t.Errorf("it is %s (%s), provided %q", result.Verdict, result.Reason, result.Provided)
	}
}
