package gogate

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fencesim/fencesim/model/fence/gate"
)

// A goroutine that serves every gate, such as a package's one janitor, is outside the bubble. No jump
// reaches its timers, so a pass would say nothing about them.

const outsiderGap = "a goroutine outlasts the gate, as it is started by an init function or only once, and no time passes for it; " +
	"start one for each gate, or state with fencetest.RealClock() that time decides nothing"

// makeFirst returns a gate and how many goroutines it has started. It leaves a panic to be reported when the next is made.
func makeFirst(newGate func() gate.Gate) (first gate.Gate, started int) {
	defer func() { _ = recover() }()
	before := runtime.NumGoroutine()
	label := fmt.Sprintf("%p", &first)
	pprof.Do(context.Background(), pprof.Labels("fencesim", label), func(context.Context) { first = newGate() })
	if runtime.NumGoroutine() == before {
		return first, 0
	}
	// Other tests start goroutines too. Each paragraph of the profile begins with a count, and has the labels.
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // A Builder takes all.
	_, paragraphs, _ := strings.Cut(profile.String(), "\n")
	for paragraph := range strings.SplitSeq(paragraphs, "\n\n") {
		if count, _, _ := strings.Cut(paragraph, " "); strings.Contains(paragraph, strconv.Quote(label)) {
			n, _ := strconv.Atoi(count)
			started += n
		}
	}
	return first, started
}

// startedByMain has the traces of the goroutines that are older than the tests.
var startedByMain = sync.OnceValue(func() [][]byte {
	return slices.DeleteFunc(bytes.Split(allStacks(), []byte("\n\n")), func(trace []byte) bool {
		return !bytes.Contains(trace, []byte(" in goroutine 1\n")) || bytes.Contains(trace, []byte("\ncreated by testing."))
	})
})

// hasInitGoroutine says that one of those runs code of the gate's package.
func hasInitGoroutine(g gate.Gate) bool {
	kind := reflect.TypeOf(g)
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	return slices.ContainsFunc(startedByMain(), func(trace []byte) bool { return bytes.Contains(trace, []byte("\n"+kind.PkgPath()+".")) })
}
