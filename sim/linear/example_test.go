package linear_test

import (
	"fmt"

	"github.com/anishathalye/porcupine"

	"github.com/fencesim/fencesim/sim/linear"
)

// Of two overlapping calls to take a lock, only one may get it.
func ExampleHistory() {
	lock := linear.Spec{
		Model: porcupine.Model{
			Init: func() any { return false },
			Step: func(taken, _, got any) (bool, any) { return got != taken, true },
		},
		Outputs: func(any) []any { return []any{true, false} },
	}
	start, succeed := linear.Event{Input: "take"}, linear.Event{Input: "take", Output: true}

	var history linear.History
	history.Record([]any{start, start, succeed})
	fmt.Println(history.Linearizable(lock))
	history.Record([]any{succeed})
	fmt.Println(history.Linearizable(lock))
	// Output:
	// true
	// false
}
