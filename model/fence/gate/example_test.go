package gate_test

import (
	"context"
	"fmt"

	"github.com/fencesim/fencesim/model/fence/gate"
)

// In production the mutex is an ordinary one, and the pause does nothing.
func ExamplePause() {
	ctx := context.Background()
	var mutex gate.Mutex
	record := gate.Record{Status: gate.Open}

	mutex.Lock(ctx)
	if record.Status == gate.Open {
		gate.Pause(ctx) // a check lets a seal arrive here, and finds it blocked
		record.Auths++
	}
	mutex.Unlock(ctx)
	fmt.Println(record.Status, record.Auths)
	// Output: open 1
}
