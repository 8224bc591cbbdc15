package fencetest

import (
	"context"
	"maps"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencesim/fencesim/internal/needs"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// These gates have goroutines or channels of their own. Like time_test.go, this file must sort after the tests on stores.

func TestWorkThatACallLeavesBehindIsNoPass(t *testing.T) {
	for name, h := range map[string]hooks{
		"a goroutine that does nothing unless it is late": {open: func(_ context.Context, g *timely, id gate.ID) {
			if !g.sealed(id) {
				go func() {
					if g.sealed(id) {
						g.forget(id)
					}
				}()
			}
		}},
		"beside a threshold, for which the search starts again": {
			seal: stampSeal,
			open: func(_ context.Context, g *timely, _ gate.ID) {
				go func() {}()
				g.notes["late"] = strconv.FormatBool(g.age("seal") > time.Hour)
			},
		},
		"a worker": func() hooks {
			var queue chan gate.ID
			return hooks{start: func(g *timely) {
				own := make(chan gate.ID, 9)
				queue = own
				go func() {
					for range own {
						g.stamp("seen")
					}
				}()
			}, open: func(_ context.Context, _ *timely, id gate.ID) { queue <- id }}
		}(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			mustFail(t, `inconclusive.*open leaves work to a goroutine`, h)
		})
	}
}

// queued holds a channel as its lock across a pause. With a pause after the wait too, the woken call has a step of its own.
type queued struct {
	ledger
	turn   chan struct{}
	pauses bool
}

func (g *queued) take(ctx context.Context) (release func()) {
	turn := g.turn
	turn <- struct{}{}
	if g.pauses {
		gate.Pause(ctx)
	}
	return func() { <-turn }
}

func (g *queued) Label(ctx context.Context, id gate.ID, hash, label string) (gate.Result, error) {
	defer g.take(ctx)()
	if !g.admits(id, hash, label) {
		return gate.Reject, nil
	}
	gate.Pause(ctx)
	return g.authorize(id), nil
}

func (g *queued) Seal(ctx context.Context, id gate.ID) (int, error) {
	defer g.take(ctx)()
	return g.ledger.Seal(ctx, id)
}

func (g *queued) Restart(context.Context) error {
	g.turn = make(chan struct{}, 1)
	return nil
}

func TestAChannelMayServeAsALock(t *testing.T) {
	t.Parallel()
	check := func(t testing.TB, pauses bool) {
		Check(t, func() *queued { return &queued{newLedger(), make(chan struct{}, 1), pauses} }, oneOfEach("faults.restarts.log=1")...)
	}
	check(t, true)
	needs.Failure(t, "was woken by another", func(t testing.TB) { check(t, false) })
}

// reloading loses its records in a restart, and has a goroutine bring them back.
type reloading struct{ *timely }

func (g reloading) Restart(context.Context) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	disk := maps.Clone(g.jobs)
	clear(g.jobs)
	go func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		maps.Copy(g.jobs, disk)
	}()
	return nil
}

func TestAReloadThatARestartLeavesBehindIsNoPass(t *testing.T) {
	t.Parallel()
	needs.Failure(t, `(?s)inconclusive.*restart leaves work to a goroutine`, func(t testing.TB) {
		Check(t, func() reloading { return reloading{hooks{}.newGate()} }, oneOfEach("faults.restarts.log=1")...)
	})
}

// It is not parallel, since the goroutine is only looked for if their number has grown.
func TestAJanitorThatAllGatesShareIsNoPass(t *testing.T) {
	startJanitor := sync.OnceFunc(func() { go func(done <-chan struct{}) { <-done }(t.Context().Done()) })
	mustFail(t, `inconclusive.*a goroutine outlasts the gate`, hooks{start: func(*timely) { startJanitor() }})
}

func sweepFromTheTest(stop <-chan struct{}) { tickUntil(stop) }
func sweepFromAnother(stop <-chan struct{}) { tickUntil(stop) }
func sweepForTheFirst()                     {}
func sweepWhenSealed()                      {}

func tickUntil(stop <-chan struct{}) {
	select {
	case <-time.Tick(time.Hour):
	case <-stop:
	}
}

// It is not parallel, since other checks would find these timers too.
func TestATimerThatAllGatesShareIsNoPass(t *testing.T) {
	var others sync.WaitGroup
	defer others.Wait()
	stop := make(chan struct{})
	defer close(stop)
	others.Go(func() { sweepFromTheTest(stop) })
	go func() { go sweepFromAnother(stop) }()
	debounce := time.AfterFunc(time.Hour, sweepWhenSealed)
	debounce.Stop()
	defer debounce.Stop()
	first := sync.OnceValue(func() *time.Timer { return time.AfterFunc(time.Hour, sweepForTheFirst) })
	defer func() { first().Stop() }()
	h := hooks{start: func(*timely) { first() }, open: func(context.Context, *timely, gate.ID) { debounce.Reset(time.Hour) }}

	const names = `RealClock\("fencetest.TestATimer[\w.]*", "fencetest.sweepForTheFirst", "fencetest.sweepWhenSealed", "sync[^"]*"\)`
	mustFail(t, `inconclusive.*`+names, h)
	t.Run("at random", func(t *testing.T) {
		needs.CI(t)
		needs.Failure(t, `inconclusive.*sweepForTheFirst`, func(t testing.TB) { Random(t, h.newGate, oneOfEach()...) })
	})
	Check(t, h.newGate, append(oneOfEach(), RealClock("fencetest.", "sync."))...)
}

func TestATimerOfAnotherGateIsNoConcern(t *testing.T) {
	t.Parallel()
	h := hooks{seal: func(_ context.Context, g *timely, _ gate.ID) { time.AfterFunc(time.Hour, func() { g.sealed(theOnly) }) }}
	_, _ = h.newGate().Seal(t.Context(), theOnly) // So would a unit test.
	Check(t, h.newGate, oneOfEach("faults.duplicates=0")...)
}

func TestATickerThatAllGatesHoldIsNoPass(t *testing.T) {
	t.Parallel()
	type polling struct {
		*timely
		ticker *time.Ticker
	}
	shared := time.NewTicker(time.Hour)
	needs.Failure(t, `(?s)inconclusive.*holds a timer or a ticker`, func(t testing.TB) {
		Check(t, func() polling { return polling{hooks{}.newGate(), shared} }, oneOfEach()...)
	})
	Check(t, func() polling { return polling{hooks{}.newGate(), time.NewTicker(time.Hour)} }, oneOfEach()...)
}

// Where this fails, Go ends the process.
func TestAGateMayUseTheContextAndTheCleanupsOfItsTest(t *testing.T) {
	t.Parallel()
	outer, cancel := context.WithCancel(t.Context())
	defer cancel()
	var running atomic.Int32
	Check(t, hooks{start: func(*timely) {
		running.Add(1)
		ended := make(chan struct{})
		ctx := t.Context()
		go func() {
			<-ctx.Done()
			close(ended)
		}()
		t.Cleanup(func() {
			<-ended
			running.Add(-1)
		})
		context.AfterFunc(outer, func() { <-ended })
	}}.newGate, oneOfEach()...)
	if left := running.Load(); left != 1 {
		t.Errorf("%d gates have not been cleaned up, but only the first should wait for the test's end", left)
	}
}

// A cache commonly stops its janitor from a finalizer, which must not touch the bubble's channel.
func TestAFinalizerDoesNotEndTheProcess(t *testing.T) {
	t.Parallel()
	Check(t, hooks{start: func(g *timely) {
		stop := make(chan bool)
		go func() { <-stop }()
		runtime.SetFinalizer(g, func(*timely) { stop <- true })
	}}.newGate, oneOfEach()...)
	runtime.GC()
}

// closing has a janitor that ends with the gate, or with the test.
type closing struct {
	*timely
	Stop func()
}

func (g closing) Close() { g.Stop() }

func TestAGateThatClosesLeavesNoGoroutine(t *testing.T) {
	before := runtime.NumGoroutine()
	Check(t, func() closing {
		ctx, stop := context.WithCancel(t.Context())
		go func() { <-ctx.Done() }()
		return closing{hooks{}.newGate(), stop}
	}, oneOfEach()...)
	for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("there were %d goroutines, and are %d", before, runtime.NumGoroutine())
		}
	}
}
