package bubble

import (
	"runtime"
	"sync"
	_ "unsafe" // for go:linkname
)

var processors struct {
	sync.Mutex
	holders, usual int
}

// OneProcessor has the whole process run on one processor until the result is called. A goroutine that is
// started or woken then does not run before the one that did so blocks, unless that one is preempted.
func OneProcessor() (release func()) {
	processors.Lock()
	defer processors.Unlock()
	if processors.holders == 0 {
		processors.usual = runtime.GOMAXPROCS(1)
	}
	processors.holders++
	return sync.OnceFunc(func() {
		processors.Lock()
		defer processors.Unlock()
		processors.holders--
		if processors.holders == 0 {
			runtime.GOMAXPROCS(processors.usual)
		}
	})
}

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// alone calls a function while no other goroutine can run. It must not block.
func alone(work func()) {
	defer OneProcessor()()
	procPin()
	defer procUnpin()
	work()
}

// StopFinalizers keeps the process from running any further function of runtime.SetFinalizer. Caches use one
// to stop their janitor, and it is fatal to touch a bubble's channel from outside. The finalizers share
// one goroutine, so one that never returns holds up all.
var StopFinalizers = sync.OnceFunc(func() {
	runtime.SetFinalizer(new(*int), func(**int) { select {} })
	runtime.GC()
})
