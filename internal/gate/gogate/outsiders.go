package gogate

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// A goroutine that serves every gate, such as a package's one janitor, is outside the bubble. No jump
// reaches its timers, so a pass would say nothing about them.

const outsiderGap = "a goroutine outlasts the gate, as it is started by an init function or only once, and no time passes for it; " +
	"start one for each gate, or state with fencetest.RealClock() that time decides nothing"

const sharedTimerGap = "the gate holds a timer or a ticker that was made before it, and no time passes for that; " +
	"make one for each gate, or state with fencetest.RealClock() that time decides nothing"

// A firstGate is made outside any bubble.
type firstGate struct {
	gate gate.Gate
	// started counts the goroutines of its own that it has started.
	started int
	// cleansUp says that it has given the test a cleanup, which may well close it.
	cleansUp bool
}

// makeFirst leaves a panic to be reported when the next gate is made.
func (h *Host) makeFirst(newGate func() gate.Gate) (first firstGate) {
	defer func() { _ = recover() }()
	goroutines, cleanups := goroutinesSoFar(), len(*h.cleanups)
	label := fmt.Sprintf("%p", &first)
	pprof.Do(context.Background(), pprof.Labels("fencesim", label), func(context.Context) { first.gate = newGate() })
	first.cleansUp = len(*h.cleanups) > cleanups
	if goroutinesSoFar() != goroutines {
		first.started = countOwn(label)
	}
	return first
}

func goroutinesSoFar() uint64 {
	created := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	metrics.Read(created)
	return created[0].Value.Uint64()
}

// countOwn counts the goroutines with a label, but for those of clients. Other tests start goroutines too.
func countOwn(label string) (own int) {
	var profile strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // A Builder takes all.
	_, paragraphs, _ := strings.Cut(strings.TrimSpace(profile.String()), "\n")
	for paragraph := range strings.SplitSeq(paragraphs, "\n\n") {
		// It begins with a count and the labels, and its last line has the function that they began with.
		count, _, _ := strings.Cut(paragraph, " ")
		last := strings.Fields(paragraph[strings.LastIndex(paragraph, "\n")+1:])
		switch {
		case !strings.Contains(paragraph, strconv.Quote(label)):
		case last[1] == "labels:": // They have yet to begin.
			runtime.Gosched()
			return countOwn(label)
		case !isClientCode(last[2]) && !hasPrefix(last[2], standard...):
			n, _ := strconv.Atoi(count)
			own += n
		}
	}
	return own
}

// Try makes a gate outside any bubble, so that all instances can use what is only made once. It returns
// a gap if that is a goroutine. A gate that fails or hangs is left to be reported when the next is made.
func (h *Host) Try(build Builder, env []string, patience time.Duration) (gap string) {
	gaps := make(chan string, 1)
	go func() {
		defer close(gaps)
		defer recoverInto(new(live.Response))
		first := h.try(build, env)
		if first.started > 0 {
			first.started -= h.try(build, env).started
		}
		h.prepare(first.gate)
		if first.gate != nil && (first.started > 0 || hasInitGoroutine(first.gate)) {
			gaps <- outsiderGap
		}
	}()
	select {
	case gap = <-gaps:
	case <-time.After(patience):
	}
	return gap
}

func (h *Host) try(build Builder, env []string) firstGate {
	var discard func()
	var err error
	first := h.makeFirst(func() (g gate.Gate) {
		g, discard, err = build(env)
		return g
	})
	if err != nil {
		return firstGate{}
	}
	if discard != nil && !first.cleansUp {
		discard()
	}
	return first
}

// startedByMain has the traces of the goroutines that are older than the tests.
var startedByMain = sync.OnceValue(func() [][]byte {
	return slices.DeleteFunc(bytes.Split(allStacks(), []byte("\n\n")), func(trace []byte) bool {
		return !bytes.Contains(trace, []byte(" in goroutine 1\n")) || bytes.Contains(trace, []byte("\ncreated by testing."))
	})
})

// hasInitGoroutine says that one of those runs code of the gate's package.
func hasInitGoroutine(g gate.Gate) bool {
	return slices.ContainsFunc(startedByMain(), func(trace []byte) bool { return bytes.Contains(trace, []byte("\n"+packageOf(g)+".")) })
}

func packageOf(g gate.Gate) string {
	if g == nil {
		return ""
	}
	kind := reflect.TypeOf(g)
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	return kind.PkgPath()
}
