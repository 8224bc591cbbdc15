package gogate

import (
	"reflect"
	"sync"
	"time"
)

// It is fatal to touch a bubble's channel from outside. A finalizer or a test's cleanup would do that to end
// what a gate has left running, such as a pool that it does not close.

// immortals keeps such gates from their finalizers.
var immortals struct {
	sync.Mutex
	gates []any
}

// remains is what the gates of a service that have been replaced have left.
type remains struct {
	// unclosed are the gates that had no way to be closed.
	unclosed   []any
	goroutines int
}

// bury is called once the present gate has been dropped, and all has come to rest.
func (s *service) bury() {
	if s.bubble == nil {
		return
	}
	before := s.goroutines
	s.goroutines = s.bubble.Goroutines()
	if s.goroutines > before || s.unclosed != nil {
		immortals.Lock()
		defer immortals.Unlock()
		immortals.gates = append(immortals.gates, s.gate)
	}
}

// leaveBubble closes the clients that are still open, so that to close them again does nothing.
func (s *service) leaveBubble() {
	const grace = 100 * time.Millisecond
	s.bubble.Do(func() {
		for _, client := range (prospector{}).clients(reflect.ValueOf(s.unclosed)) {
			go closeGate(client)
		}
	})
	for began := time.Now(); s.bubble.Busy() > 0 && time.Since(began) < grace; {
		time.Sleep(moment)
	}
	s.bury()
	s.bubble.Close()
}
