package page_test

import (
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/gate/command"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/scenarios"
)

const pythonGates = "../../examples/gates/python"

func withPythonGate(t testing.TB, script string, assignments ...string) *scenarios.Trace {
	needs.Program(t, "python3")
	t.Setenv("PYTHONPATH", pythonGates)
	gate := command.Supply(t.Context(), `python3 -B "`+script+`"`, time.Minute)
	t.Cleanup(gate.Close)
	return &scenarios.Trace{Scenario: must(must(bundled("check-then-append").Scenario.With(assignments...)).WithGate(gate))}
}

func TestExplorerOfASuppliedGate(t *testing.T) {
	page := newTab(t, serve(t, withPythonGate(t, pythonGates+"/faulty.py"), 0))
	page.shows(".design small", "seal | advice | writers")
	page.offers("deliver open(g1): unsafe", "seal-timer(g1): safe")
	page.click(".shortest")
	page.shows(".breaking .action", "resume label(g1, yes)")
	page.await(`/pauses at .*\d+/.test(document.querySelector(".steps").textContent)`, "true")
	if !page.savedTrace().SuppliedGate {
		t.Error("the saved trace does not say that it needs a gate")
	}
}
