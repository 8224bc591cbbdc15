// Command twophase checks Gray and Lamport's two-phase commit ("Consensus on Transaction Commit",
// 2006) on the public sim API. It is the tutorial for modelling a protocol of your own.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
	"github.com/fencesim/fencesim/sim/symbolic"
)

func main() {
	n := flag.Int("n", 3, "resource managers, from 1 to 16")
	engine := flag.String("engine", "symbolic", "symbolic or explicit")
	hasty := flag.Bool("hasty", false, "plant a fault: commit as soon as one resource manager is prepared")
	flag.Parse()
	log.SetFlags(0)
	search := map[string]sim.Engine{"symbolic": symbolic.Search, "explicit": explicit.Engine{}.Search}[*engine]
	if search == nil || *n < 1 || *n > 16 {
		log.Fatal("-engine is symbolic or explicit, and -n is from 1 to 16")
	}

	table := twoPhase(*n, *hasty).Table()
	result, err := search(context.Background(), table, sim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.States, "states")
	for property, path := range result.Paths {
		fmt.Println("Broken:", table.Properties[property].Claim)
		for i, step := range table.Names(path) {
			fmt.Printf("%3d  %s\n", i+1, step)
		}
	}
	if len(result.Paths) > 0 {
		log.Fatal("violated")
	}
}
