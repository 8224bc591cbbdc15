package explicit_test

import (
	"context"
	"fmt"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
)

// Three messages can arrive in six orders.
func ExampleEngine() {
	model := &sim.Model[string]{Route: func(string) (from, to sim.Address) { return from, to }}
	sim.AddNode(model, sim.Node[int, string]{
		Sends:  []string{"a", "b", "c"},
		Handle: func(received int, _ string, _ *sim.Effects[string]) int { return received + 1 },
	})
	result, _ := explicit.Engine{CountUpTo: explicit.Always}.Search(context.Background(), model.Table(), sim.Options{})
	fmt.Println(result.States, "states,", result.Counts.Histories, "histories")
	// Output: 8 states, 6 histories
}
