package timed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/timed"
)

// A client sends one payment, and the bank books every copy of it that arrives.
func Example() {
	client, bank := sim.Address{Node: "client"}, sim.Address{Node: "bank"}
	model := &sim.Model[string]{
		Properties: []sim.Property{{Name: "paid-once"}},
		Faults:     map[string]int{sim.Duplicates: 3},
		Route:      func(string) (from, to sim.Address) { return client, bank },
	}
	sim.AddNode(model, sim.Node[bool, string]{At: client, Sends: []string{"pay"}})
	sim.AddNode(model, sim.Node[int, string]{At: bank, Handle: func(paid int, _ string, out *sim.Effects[string]) int {
		if paid > 0 {
			out.Break("paid-once", "one payment", "another")
		}
		return paid + 1
	}})

	table := model.Table()
	simulator, err := timed.New(table, timed.Plan{
		Copies: 1, Duplicates: 0.1, Redelivery: "1s", Downtime: "0",
		Rule: func(*sim.Input) timed.Rule { return timed.Rule{Delay: "20ms"} },
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	for draw := (timed.Draw{Seed: 1}); ; draw.Number++ {
		history, err := simulator.Draw(ctx, draw, nil)
		if err != nil {
			log.Fatal(err)
		}
		if history.Marks.Has(0) {
			path, _ := simulator.Path(ctx, draw, history.Breaks[0])
			path, _ = timed.Shrink(table, path, 0)
			for _, step := range path {
				fmt.Printf("%vms %s\n", step.Time.Milliseconds(), table.Name(step.Step))
			}
			return
		}
	}
	// Output:
	// 20ms duplicate pay
	// 1020ms deliver pay
}
