package memory

import (
	"testing"

	"github.com/fencesim/fencesim/harness/fencetest"
)

func TestEveryHistory(t *testing.T) { fencetest.Check(t, New) }

func TestRandomHistories(t *testing.T) {
	fencetest.Random(t, New, fencetest.Set("bounds.generations=4", "faults.duplicates=5"))
}

func FuzzHistories(f *testing.F) { fencetest.Fuzz(f, New) }
