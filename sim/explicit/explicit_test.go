package explicit

import (
	"context"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/internal/simtest"
)

func TestAgreesWithNaiveSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { simtest.Check(t, Engine{CountUpTo: Always}.Search) })
}

// A search that counts no histories, or stops recording on the way, leaves out steps that commute.
func TestLeavingStepsOutOfWideKeysAgreesWithNaiveSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		engine := Engine{CountUpTo: rapid.SampledFrom([]int{0, 20, 20 * trialShare}).Draw(t, "counted")}
		simtest.Check(t, func(ctx context.Context, table *sim.Table, options sim.Options) (sim.Result, error) {
			return searchWith[[4]uint64](ctx, engine, table, options)
		})
	})
}
