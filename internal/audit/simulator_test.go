package audit_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/audit"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

// A log shows less than the simulator sees, and its reads can break linearizability where the calls alone do not.
var seenOtherwiseInALog = map[string][]string{
	"fence=none":              {fence.SealedAuthCountUnchanged, fence.SealIsTerminal, fence.AtMostOneCompensation, fence.Linearizable},
	"stale-yes=open-next":     {fence.Linearizable},
	"early-seal=ignore":       {fence.SealIsTerminal, fence.Linearizable},
	"token=not-on-labels":     {fence.SealedAuthCountUnchanged, fence.OnlyMatchingYesAuthorizes, fence.Linearizable},
	"token=not-on-seals":      {fence.SealedAuthCountUnchanged, fence.Linearizable},
	"seal=after-label":        nil,
	"compensation=after-seal": nil,
}

// simulate gives the simulator's result, and the path of its log.
func simulate(t *testing.T, scenario scenarios.Scenario) (reports.Result, string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	result, err := harness.Simulator{Runs: 3000, Seed: 1, Histories: log}.Simulate(t.Context(), protocol.Of(scenario))
	if err != nil {
		t.Fatal(err)
	}
	return result, log.Name()
}

func TestAuditAgreesWithTheSimulatorOnExpiringTombstones(t *testing.T) {
	for name, want := range map[string]reports.Verdict{
		"tombstone-long-enough": reports.Holds,
		"tombstone-expires":     reports.Violated,
		"tombstone-too-short":   reports.Inconclusive, // A log cannot show that a late seal compensated again.
	} {
		scenario, _ := scenarios.Bundled(name)
		simulated, log := simulate(t, scenario)
		for _, follow := range []bool{false, true} {
			auditor := audit.Auditor{Follow: follow, Options: audit.Options{TombstoneTTL: scenario.Design.TombstoneTTL.Duration()}}
			if got, err := auditor.Audit(t.Context(), []string{log}); err != nil || got.Verdict != want || (simulated.Verdict == reports.Holds) != (want == reports.Holds) {
				t.Errorf("%s: the simulator says %s, and the audit %s (%s), %v", name, simulated.Verdict, got.Verdict, got.Reason, err)
			}
		}
	}
}

func TestAuditAgreesWithTheSimulator(t *testing.T) {
	for _, choice := range (fence.Design{}).Choices() {
		for _, value := range choice.Values[1:] {
			t.Run(choice.Key+"="+value, func(t *testing.T) {
				t.Parallel()
				scenario, _ := scenarios.Default().With("design." + choice.Key + "=" + value)
				simulated, log := simulate(t, scenario)
				want, differs := seenOtherwiseInALog[choice.Key+"="+value]
				if !differs {
					want = simulated.Named(reports.Violated)
				}
				if sound := value == "after-open" || value == "late-yes" || value == "outbox-keyed"; sound != (simulated.Verdict == reports.Holds) {
					t.Fatalf("the simulator says %s", simulated.Verdict)
				}
				file, err := audit.Auditor{}.Audit(t.Context(), []string{log})
				if err != nil || !slices.Equal(file.Named(reports.Violated), want) || !differs && *file.Acceptance != *simulated.Acceptance {
					t.Errorf("the audit broke %v with a ratio of %v, %v; want %v and %v", file.Named(reports.Violated), file.Acceptance, err, want, simulated.Acceptance)
				}
				stream, err := audit.Auditor{Follow: true}.Audit(t.Context(), []string{log})
				if err != nil || stream.Verdict != file.Verdict {
					t.Errorf("a stream gives %s, %v, and a file %s", stream.Verdict, err, file.Verdict)
				}
			})
		}
	}
}
