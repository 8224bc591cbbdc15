package harness_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
	"github.com/fencesim/fencesim/scenarios"
)

func ExampleSimulator_Simulate() {
	scenario, err := scenarios.Default().With("design.fence=none", "timing.seal=5s")
	if err != nil {
		log.Fatal(err)
	}
	result, err := harness.Simulator{Runs: 10_000, Seed: 1}.Simulate(context.Background(), protocol.Of(scenario))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s in %.0f%% of the timed histories\n", result.Verdict, 100*result.Simulation.Any.Rate)
	// Output: violated in 4% of the timed histories
}
