package symbolic

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/sim/internal/simtest"
)

func TestAgreesWithNaiveSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { simtest.Check(t, Search) })
}

// Small models never need a second layout or a collection, so this test forces both on them.
func TestTuningChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		flag := rapid.Bool()
		anyStyle := rapid.Custom(func(t *rapid.T) style {
			return style{flag.Draw(t, "busiest"), flag.Draw(t, "merged"), flag.Draw(t, "upside down")}
		})
		tuning := tuning{
			styles: rapid.SliceOfN(anyStyle, 1, 3).Draw(t, "styles"),
			heats:  []heat{{1, 1}, {100, 2}, {1000, 1}}, pollEvery: 50, farEnough: rapid.IntRange(1, 3).Draw(t, "far enough"),
		}
		simtest.Check(t, tuning.search)
	})
}
