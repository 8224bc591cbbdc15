package harness

import (
	"context"
	"time"

	"github.com/fencesim/fencesim/model/fence"
)

// CommandGate supplies the gate that a command line starts.
func CommandGate(context.Context, string, time.Duration) interface {
	fence.Supply
	Close()
} {
	panic("supplied gates are not connected yet")
}
