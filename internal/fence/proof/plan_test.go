package proof

import (
	"testing"

	"github.com/fencesim/fencesim/model/fence"
)

func TestOnlyAServiceKeepsItsBoundOnTimeouts(t *testing.T) {
	for instances, want := range map[int]int{0: fence.Any, 2: 1} {
		config := fence.Default()
		config.Bounds.Instances = instances
		config.Faults.Timeouts = fence.Any
		p := firstPlan(config, fence.Default(), true)
		if got := widen(p.config).Faults.Timeouts; got != want || (p.kept != nil) != (want == 1) {
			t.Errorf("with %d instances, the budget is %d and the plan keeps %v", instances, got, p.kept)
		}
	}
}
