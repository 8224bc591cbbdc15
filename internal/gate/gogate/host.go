package gogate

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// When a test ends, it cancels its context and runs its cleanups. That is outside any bubble, where it is fatal to
// touch a gate's channels. So each gate is lent a context and cleanups of its own, which end with it. That takes
// some fields of packages testing and context. Where a version of Go lacks them, nothing is lent.

// A Host is the test in which a check runs.
type Host struct {
	// Context is the test's own. While a gate is being made, the test gives another.
	Context context.Context
	lookout

	// current and cleanups are the test's fields.
	current  *context.Context
	cleanups *[]func()
	// older has the contexts that were derived from the test's before any bubble. It is nil until then.
	older map[context.Context]bool
}

// NewHost must be called by the test's goroutine. Trusted names the functions whose timers decide nothing.
func NewHost(test testing.TB, trusted []string) *Host {
	h := &Host{Context: test.Context(), lookout: newLookout(trusted)}
	h.current = field[context.Context](test, "ctx")
	h.cleanups = field[[]func()](test, "cleanups")
	if h.current == nil || h.cleanups == nil {
		h.current = new(context.Context)
		h.cleanups = new([]func())
	}
	return h
}

const crashAdvice = `fencesim: if the fatal error above names synctest, a channel or a timer that a gate had made was used by another instance, ` +
	`by another test or after the check. Keep it in the gate and end it in Close, derive the gate's contexts from t.Context(), or pass fencetest.RealClock().`

// prepare is called before the gates that follow the first are made in a bubble.
func (h *Host) prepare(first gate.Gate) {
	if h.older != nil {
		return
	}
	h.home = strings.TrimSuffix(packageOf(first), "_test")
	h.older = map[context.Context]bool{}
	prune(h.Context, func(child context.Context) bool {
		h.older[child] = true
		return true
	})
	bubble.ExplainCrashes(crashAdvice)
	bubble.EmptyPools() // A real timer would never fire in a bubble.
}

// Close is for when the gates have been closed. What they have derived from the test's context is then
// never cancelled, and no sync.Pool keeps their timers.
func (h *Host) Close() {
	if h.older == nil {
		return
	}
	*h.current = h.Context
	prune(h.Context, func(child context.Context) bool { return h.older[child] })
	bubble.EmptyPools()
}

// prune visits all that has been derived from a context, and cuts off what is not to be kept.
func prune(ctx context.Context, keep func(child context.Context) bool) {
	ctx.Done() // The channel is made on first use, which must not be in a bubble.
	mu, children := field[sync.Mutex](ctx, "mu"), fieldValue(ctx, "children")
	if mu == nil || children.Kind() != reflect.Map {
		return
	}
	mu.Lock()
	defer mu.Unlock()
	for _, key := range children.MapKeys() {
		if child := key.Interface().(context.Context); keep(child) {
			prune(child, keep)
		} else {
			children.SetMapIndex(key, reflect.Value{})
		}
	}
}

// fieldValue returns a field of the struct that a pointer leads to, or else the zero Value.
func fieldValue(pointer any, name string) reflect.Value {
	v := reflect.Indirect(reflect.ValueOf(pointer))
	if v.Kind() != reflect.Struct || !v.CanAddr() || !v.FieldByName(name).IsValid() {
		return reflect.Value{}
	}
	return exposed(v.FieldByName(name)).Elem()
}

func field[T any](pointer any, name string) (found *T) {
	if v := fieldValue(pointer, name); v.IsValid() {
		found, _ = v.Addr().Interface().(*T)
	}
	return found
}

// A loan is what one gate has had in place of the test's context and cleanups.
type loan struct {
	cancel   func()
	cleanups []func()
}

// take calls the function that makes a gate.
func (l *loan) take(h *Host, makeGate func()) {
	before := len(*h.cleanups)
	*h.current, l.cancel = context.WithCancel(context.WithoutCancel(h.Context))
	defer func() {
		*h.current = h.Context
		l.cleanups = slices.Clone((*h.cleanups)[before:])
		*h.cleanups = (*h.cleanups)[:before]
	}()
	makeGate()
}

// end does what the end of the test would have done.
func (l *loan) end() {
	if l.cancel != nil {
		l.cancel()
	}
	if cleanups := l.cleanups; len(cleanups) > 0 {
		go cleanUp(cleanups) // One may wait for the gate's goroutines, or for a call that hangs.
	}
	*l = loan{}
}

func cleanUp(cleanups []func()) {
	defer recoverInto(new(live.Response)) // One may close the gate a second time.
	for _, cleanup := range cleanups {
		defer cleanup()
	}
}
