package symbolic_test

import (
	"context"
	"fmt"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/symbolic"
)

// Independent nodes multiply the states, but only add to the cost.
func ExampleSearch() {
	at := func(node int) sim.Address { return sim.Address{Node: fmt.Sprint(node)} }
	model := &sim.Model[int]{Route: func(node int) (from, to sim.Address) { return at(node), at(node) }}
	for node := range 100 {
		sim.AddNode(model, sim.Node[bool, int]{
			At: at(node), Sends: []int{node},
			Handle: func(bool, int, *sim.Effects[int]) bool { return true },
		})
	}
	result, _ := symbolic.Search(context.Background(), model.Table(), sim.Options{})
	fmt.Println(result.States, "states")
	// Output: 1267650600228229401496703205376 states
}
