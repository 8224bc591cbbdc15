package bubble

import (
	"sync"
	"time"
	"unsafe"
)

// It is fatal to use a bubble's timer outside it, and go-redis keeps the timers of all its clients in one pool.
// These are that pool in its several versions. One that is not in the program is an empty variable.
var (
	//go:linkname redisTimers github.com/redis/go-redis/v9/internal.semTimers
	redisTimers sync.Pool
	//go:linkname olderRedisTimers github.com/redis/go-redis/v9/internal/pool.timers
	olderRedisTimers sync.Pool
	//go:linkname redis8Timers github.com/go-redis/redis/v8/internal/pool.timers
	redis8Timers sync.Pool
)

//go:linkname poolCleanup sync.poolCleanup
func poolCleanup()

// EmptyPools does to every sync.Pool what two garbage collections would.
func EmptyPools() {
	alone(func() {
		poolCleanup()
		poolCleanup()
	})
}

func init() {
	for _, pool := range []*sync.Pool{&redisTimers, &olderRedisTimers, &redis8Timers} {
		if makeTimer := pool.New; makeTimer != nil {
			pool.New = func() any { return release(makeTimer()) }
		}
	}
}

// release makes a new timer one that belongs to no bubble. If it is set inside one, it never fires.
//
//go:nocheckptr
//go:norace
func release(item any) any {
	if timer, is := item.(*time.Timer); is && tested.Load() != nil && timer.C != nil {
		channel := *(**runtimeChannel)(unsafe.Pointer(&timer.C))
		channel.bubble = nil
		channel.timer.isFake = false
	}
	return item
}
