package protocol_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/internal/gate/command"
	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func TestRunPlaysOrdersOnASuppliedGate(t *testing.T) {
	needs.Program(t, "python3")
	for gate, want := range map[string]string{
		"sound":  "holds [accept 1 reject] holds [reject 0] holds [unfinished]",
		"faulty": "holds [accept 1 reject] violated [accept 0] holds [unfinished]",
	} {
		supply := command.Supply(t.Context(), "python3 ../../../examples/gates/python/"+gate+".py", time.Minute)
		defer supply.Close()
		scenario, _ := scenarios.Default().WithGate(supply)
		report, err := harness.Run(t.Context(), protocol.All([]scenarios.Scenario{scenario}), []string{"yes, seal, yes", "yes, seal, append", "yes, restart log, append"})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, result := range report.Results {
			var results []string
			for _, event := range result.Orders[0].Events {
				results = append(results, strings.Fields(event.Result)...)
			}
			got = append(got, fmt.Sprintf("%s %s", result.Verdict, results))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %s", gate, got)
		}
	}
}

func TestAnInterruptedRunIsNoPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	report, err := harness.Run(ctx, protocol.All([]scenarios.Scenario{scenarios.Default()}), []string{"seal"})
	if err != nil || report.Outcome() != reports.Inconclusive {
		t.Fatal(report, err)
	}
}

func ExampleOf() {
	scenario, _ := scenarios.Bundled("check-then-append")
	report, _ := harness.Run(context.Background(), protocol.All([]scenarios.Scenario{scenario}), []string{"seal, yes", "yes, seal, append"})
	for _, result := range report.Results {
		fmt.Println(result.Orders[0].Order+":", result.Verdict)
	}
	// Output:
	// seal, yes: holds
	// yes, seal, append: violated
}
