package sim

import (
	"context"
	"errors"
	"runtime/debug"
	"runtime/metrics"
)

// ErrMemory ends a search that would pass Options.MaxMemory.
var ErrMemory = errors.New("the memory limit was reached")

// Heed aborts the search if the context has ended. It is cheap enough to go before every handler call.
func Heed(ctx context.Context) {
	if ctx.Err() != nil {
		Abort(context.Cause(ctx))
	}
}

// Reserve aborts the search if the context has ended, or if allocating this many more bytes would
// pass the memory limit.
func (o Options) Reserve(ctx context.Context, bytes int) {
	Heed(ctx)
	fits := func() bool { return o.MaxMemory == 0 || memoryInUse()+int64(bytes) <= o.MaxMemory }
	if fits() {
		return
	}
	// Demanding some slack keeps a search at the limit from collecting garbage at every step.
	bytes += int(o.MaxMemory / 16)
	debug.FreeOSMemory()
	if !fits() {
		Abort(ErrMemory)
	}
}

func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

type aborted struct{ error }

// Abort ends the search or replay that is running with an error. A handler calls it when it cannot
// go on, as when the real system behind it has stopped making sense.
func Abort(err error) { panic(aborted{err}) }

// Recover, when deferred, turns an Abort into an error.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case aborted:
		*err = cause.error
	default:
		panic(cause)
	}
}
