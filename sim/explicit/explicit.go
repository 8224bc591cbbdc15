// Package explicit searches a table state by state, breadth first. It keeps every state whole, so
// nothing is lost to a hash, and it can count histories exactly.
package explicit

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/fencesim/fencesim/sim"
)

// Engine is the explicit search. The zero value covers every state and counts no histories.
type Engine struct {
	// CountUpTo is the most states for which histories and the ratio are counted. Always is quicker for a
	// table that is known to have few enough.
	CountUpTo int
	// GiveUpAfter, if above zero, ends the search with ErrTooManyStates past this many states.
	GiveUpAfter int
}

// Always is the value of CountUpTo that counts at any size.
const Always = math.MaxInt

// ErrTooManyStates ends a search that is too large for this engine.
var ErrTooManyStates = errors.New("there are too many states for the explicit engine")

var errTooWide = fmt.Errorf("%w: one no longer fits in 2048 bits", ErrTooManyStates)

// Search is a sim.Engine. Its result is the same on any number of cores.
func (e Engine) Search(ctx context.Context, table *sim.Table, options sim.Options) (result sim.Result, err error) {
	if table.Timed() {
		return sim.SearchInTime(ctx, table, options, e.Search)
	}
	// Nobody knows beforehand how many bits a state needs. The ids outgrow a key early, if at all.
	for _, search := range []func(context.Context, Engine, *sim.Table, sim.Options) (sim.Result, error){
		searchWith[[1]uint64], searchWith[[2]uint64], searchWith[[4]uint64], searchWith[[32]uint64],
	} {
		result, err = search(ctx, e, table, options)
		if !errors.Is(err, errTooWide) {
			break
		}
	}
	return result, err
}
