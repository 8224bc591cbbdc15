package fencetest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/fencesim/fencesim/examples/gates/memory"
	"github.com/fencesim/fencesim/harness/fencetest"
)

func ExampleCheck() {
	t := &headlines{} // in a test, this is the *testing.T
	fencetest.Check(t, memory.New)
	// Output:
	// one-generation: holds, provided that open and seal are atomic (they never paused)
	// every-answer: holds, provided that open and seal are atomic (they never paused)
	// two-generations: holds, provided that open and seal are atomic (they never paused)
	// two-attempts: holds, provided that open and seal are atomic (they never paused)
	// three-generations: holds, provided that open and seal are atomic (they never paused)
	// default: holds, provided that open and seal are atomic (they never paused)
}

// headlines prints the first line of all that is logged.
type headlines struct{ testing.TB }

func (*headlines) Helper()                          {}
func (*headlines) Cleanup(func())                   {}
func (*headlines) Context() context.Context         { return context.Background() }
func (*headlines) Fatalf(format string, all ...any) { panic(fmt.Sprintf(format, all...)) }

func (*headlines) Logf(format string, all ...any) {
	headline, _, _ := strings.Cut(fmt.Sprintf(format, all...), "\n")
	fmt.Println(headline)
}
