package store

import (
	"syscall"
	"time"
)

// A bell on Windows does not wait. Every socket is tried in turn, for a moment each.
type bell struct{}

func newBell() (*bell, error) { return &bell{}, nil }
func (*bell) ring()           {}
func (*bell) close()          {}

func (*bell) wait(sockets []syscall.Conn, _ time.Duration) (ready []int, err error) {
	for i := range sockets {
		ready = append(ready, i)
	}
	return ready, nil
}

func readDeadline() time.Time { return time.Now().Add(time.Millisecond) }
