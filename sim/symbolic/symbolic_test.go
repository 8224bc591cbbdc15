package symbolic

import (
	"context"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/simtest"
)

func TestAgreesWithNaiveSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { simtest.Check(t, Search) })
}

func TestFreeingNodesChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		simtest.Check(t, func(ctx context.Context, table *sim.Table, options sim.Options) (sim.Result, error) {
			return searchCollecting(ctx, table, options, 0)
		})
	})
}
