package harness_test

import (
	"github.com/fencesim/fencesim/harness"
	"github.com/fencesim/fencesim/internal/fence/protocol"
)

func init() { harness.Fence = protocol.Fence(nil) }
