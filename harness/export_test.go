package harness

import (
	"testing"

	"github.com/fencesim/fencesim/reports"
)

// Fence is the protocol that the tests of this package run. Its package imports this one, so they
// cannot import it themselves, and fence_test.go sets it for them.
var Fence Protocol

// ProspectAfter is the explorer's last word on a position.
func ProspectAfter(t *testing.T, e *Explorer, steps ...string) reports.Prospect {
	replies := askExplorer[reports.Prospect](t, e, "next", path{Steps: steps})
	return replies[len(replies)-1]
}

// ShortestViolation is the explorer's way to one from the start.
func ShortestViolation(t *testing.T, e *Explorer) []string {
	return askExplorer[path](t, e, "shortest", path{})[0].Steps
}
