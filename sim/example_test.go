package sim_test

import (
	"context"
	"fmt"
	"strconv"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/symbolic"
)

// A bank that pays out on every request pays twice when the network repeats one.
func Example() {
	shop, bank := sim.Address{Node: "shop"}, sim.Address{Node: "bank"}
	model := &sim.Model[string]{
		Properties: []sim.Property{{Name: "pays-once"}},
		Faults:     map[string]int{sim.Duplicates: 1},
		Route:      func(string) (from, to sim.Address) { return shop, bank },
	}
	sim.AddNode(model, sim.Node[struct{}, string]{At: shop, Sends: []string{"pay"}})
	sim.AddNode(model, sim.Node[int, string]{
		At: bank,
		Handle: func(paid int, _ string, out *sim.Effects[string]) int {
			paid++
			if paid > 1 {
				out.Break("pays-once", "1 payment", strconv.Itoa(paid))
			}
			return paid
		},
	})

	table := model.Table()
	result, _ := symbolic.Search(context.Background(), table, sim.Options{})
	fmt.Printf("%v states, broken by %q\n", result.States, table.Names(result.Paths[0]))
	// Output: 4 states, broken by ["duplicate pay" "deliver pay"]
}
