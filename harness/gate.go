package harness

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/scenarios"
	"github.com/fencesim/fencesim/sim"
)

// verifyGate lets the gate test what a completed search took on trust. It offers the gate the
// counterexamples, and as many random histories as it asks for.
func verifyGate(ctx context.Context, gate fence.Gate, table *sim.Table, found sim.Result) (err error) {
	defer sim.Recover(&err)
	return gate.Verify(ctx, func(random int) (histories [][]fence.Turn) {
		for property := range (found.Marks & table.Breakable()).All() {
			histories = append(histories, turnsOf(table, found.Paths[property]))
		}
		dice := rand.New(rand.NewPCG(1, 1))
		for range random {
			path, _ := randomPath(table, dice.IntN, 0)
			histories = append(histories, turnsOf(table, path))
		}
		return histories
	})
}

// turnsOf lists what the gate is asked along a path.
func turnsOf(table *sim.Table, path []sim.Step) (turns []fence.Turn) {
	state := table.Start()
	for _, step := range path {
		state.Do(step, func(outcome *sim.Outcome) { turns = append(turns, fence.Turns(outcome.Facts)...) })
	}
	return turns
}

func notConfirmed(trace *scenarios.Trace) error {
	return fmt.Errorf("the gate answers the same calls differently: these steps broke a property, but not on a fresh gate:\n%s", strings.Join(trace.Steps, "; "))
}
