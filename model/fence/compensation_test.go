package fence_test

import (
	"slices"
	"testing"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/reports"
	"github.com/fencesim/fencesim/scenarios"
)

func TestEachCompensationInTheDefaultScenario(t *testing.T) {
	t.Parallel()
	for value, want := range map[fence.Compensation][]string{
		fence.CompensateWithSeal:   nil,
		fence.CompensateBeforeSeal: {fence.AtMostOneCompensation},
		fence.CompensateAfterSeal:  {fence.EverySealCompensated},
		fence.Outbox:               {fence.AtMostOneCompensation},
		fence.KeyedOutbox:          nil,
	} {
		s := scenarios.Default()
		s.Design.Compensation = value
		result := check(t, s, false)
		if got := result.Named(reports.Violated); !slices.Equal(got, want) || want == nil && result.Verdict != reports.Holds {
			t.Errorf("%s: %s, breaking %q; want %q", value, result.Verdict, got, want)
		}
		if listed := result.Property(fence.EverySealCompensated) != nil; listed == (value == fence.CompensateWithSeal) {
			t.Errorf("%s: every-seal-compensated is listed: %v", value, listed)
		}
	}
}

func TestBothSoundCompensationsAreOfferedAsFixes(t *testing.T) {
	t.Parallel()
	result := check(t, smallest(t, "design.compensation=after-seal faults.restarts.log=1"), true)
	var sound []string
	for _, fix := range result.Listings[0].Breaches[0].Explanation.Fixes {
		if !fix.Untested && !fix.Fragile && fix.Breaks == nil {
			sound = append(sound, fix.Value)
		}
	}
	if want := []string{"with-seal", "outbox-keyed"}; !slices.Equal(sound, want) {
		t.Errorf("the fixes are %q, want %q", sound, want)
	}
}
