package harness

import (
	"context"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
)

// Engines are the values of Checker.Engine.
var Engines = []string{"auto", "explicit", "symbolic"}

const countedStates = 1 << 20

func (c Checker) search(ctx context.Context, table *sim.Table, options sim.Options) (sim.Result, string, error) {
	engine := explicit.Engine{CountUpTo: countedStates}
	if c.Count {
		engine.CountUpTo = explicit.Always
	}
	found, err := engine.Search(ctx, table, options)
	return found, "explicit", err
}
