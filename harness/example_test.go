package harness_test

import (
	"context"
	"fmt"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func ExampleChecker() {
	scenario, _ := scenarios.Default().With("design.fence=at-gate")
	result, _ := harness.Checker{}.Check(context.Background(), protocol.Of(scenario))
	fmt.Println(result.Verdict, result.Named(reports.Violated))
	// Output: violated [sealed-auth-count-unchanged linearizable]
}
