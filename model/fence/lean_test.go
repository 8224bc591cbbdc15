package fence_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/symbolic"
)

func TestALeanSystemRaisesTheMarksThatAreWanted(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := drawScenario(t, 2)
		answers := rapid.SampledFrom(fence.Default().Bounds.Answers)
		s.Bounds.Answers = rapid.SliceOfNDistinct(answers, 2, 5, rapid.ID).Draw(t, "answers")
		marksOf := func(table *sim.Table) sim.Marks {
			found, err := symbolic.Search(t.Context(), table, sim.Options{NoPaths: true})
			if err != nil {
				t.Skip(err)
			}
			return found.Marks
		}
		full := s.System(fence.ToCover).Model().Table()
		unwanted := rapid.SampledFrom([]string{fence.Linearizable, fence.EverySealCompensated, fence.RestartAsksAgain}).Draw(t, "unwanted")
		var wanted []string
		for _, property := range full.Properties {
			if property.Name != unwanted {
				wanted = append(wanted, property.Name)
			}
		}
		if got, want := marksOf(fence.Lean(s.Config, wanted).Model().Table()), marksOf(full); (got^want)&full.Marks(wanted...) != 0 {
			t.Fatalf("the marks are %b, and %b in the full system", got, want)
		}
	})
}
