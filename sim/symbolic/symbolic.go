package symbolic

import (
	"context"
	"math/big"

	"github.com/fencesim/fencesim/sim"
)

// Search is a sim.Engine.
func Search(ctx context.Context, table *sim.Table, options sim.Options) (sim.Result, error) {
	if table.Timed() {
		return sim.SearchInTime(ctx, table, options, Search)
	}
	// Freeing nodes also forgets results that would be of use again, so it waits as long as memory allows.
	const bytesPerNode = 300
	collectAt := int64(1 << 23)
	if options.MaxMemory > 0 {
		collectAt = min(collectAt, options.MaxMemory/bytesPerNode)
	}
	usual := tuning{collectAt: int(collectAt), styles: stylesFor(table), heats: heats, pollEvery: 1 << 16, farEnough: 8}
	return usual.search(ctx, table, options)
}

// A tuning has the choices that change how fast a search is, and never what it finds.
type tuning struct {
	// collectAt is the number of nodes at which unused ones are first freed.
	collectAt int
	// styles are the layouts to try, the most promising first.
	styles []style
	heats  []heat
	// pollEvery is the work between two looks at the limits. The usual takes under a millisecond.
	pollEvery int
	// farEnough is the fewest levels for which a shortcut is tried.
	farEnough int
}

func (t tuning) search(ctx context.Context, table *sim.Table, options sim.Options) (sim.Result, error) {
	return options.Run(ctx, table, func(start *sim.State) (result sim.Result, rested bool, err error) {
		defer sim.Recover(&err)
		result = sim.Result{States: new(big.Int), Paths: map[int][]sim.Step{}}
		c := contest{tuning: t, ctx: ctx, table: table, options: options, start: start, wiring: newWiring(table, start), result: &result}
		rested = c.run().rested
		return result, rested, nil
	})
}
