package harness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/big"

	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/explicit"
	"github.com/fencesim/fencesim/sim/symbolic"
)

// Engines are the values of Checker.Engine.
var Engines = []string{"auto", "explicit", "symbolic"}

const (
	// smallStates is about where the symbolic engine overtakes the explicit one.
	smallStates = 5000
	// countedStates is the most for which histories are counted unasked.
	countedStates = 1 << 20
)

// search returns what was found and by which engine. Only counts of states decide that, never time,
// so the same input gives the same result on any machine.
func (c Checker) search(ctx context.Context, table *sim.Table, options sim.Options) (sim.Result, reports.Engine, error) {
	options.MaxMemory = c.MaxMemory
	counter := explicit.Engine{CountUpTo: countedStates}
	if options.Until != 0 || c.uncounted {
		counter.CountUpTo = 0
	} else if c.Count {
		counter.CountUpTo = explicit.Always
	}
	if c.Engine == "explicit" {
		found, err := counter.Search(ctx, table, options)
		return found, reports.EngineExplicit, err
	}
	var shallow sim.Result
	if c.Engine != "symbolic" {
		var err error
		shallow, err = explicit.Engine{CountUpTo: counter.CountUpTo, GiveUpAfter: smallStates}.Search(ctx, table, options)
		if !errors.Is(err, explicit.ErrTooManyStates) {
			return shallow, reports.EngineExplicit, err
		}
	}

	found, err := symbolic.Search(ctx, table, options)
	if err != nil {
		found.Marks |= shallow.Marks
		maps.Copy(found.Paths, shallow.Paths)
		return found, reports.EngineSymbolic, err
	}
	if found.Coarse || counter.CountUpTo != explicit.Always && found.States.Cmp(big.NewInt(int64(counter.CountUpTo))) > 0 {
		return found, reports.EngineSymbolic, nil
	}
	options.NoPaths = true
	counter.CountUpTo = explicit.Always
	counted, err := counter.Search(ctx, table, options)
	if err == nil && (counted.States.Cmp(found.States) != 0 || counted.Marks != found.Marks) {
		err = fmt.Errorf("a fault in fencesim: its engines disagree, with %v and %v states", counted.States, found.States)
	}
	found.Counts = counted.Counts
	return found, reports.EngineSymbolic, err
}
