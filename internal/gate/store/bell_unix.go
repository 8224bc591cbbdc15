//go:build unix

package store

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A bell lets one goroutine wait both for sockets and for word from other goroutines.
//
// The driver polls its sockets itself, since only then does "nothing is ready" mean that it has all
// that a gate has sent. A goroutine for each socket could be late.
type bell struct {
	heard, rung *os.File
	polled      []unix.PollFd
}

func newBell() (*bell, error) {
	heard, rung, err := os.Pipe()
	return &bell{heard: heard, rung: rung}, err
}

// ring may fail only once the bell is closed, and then nobody waits.
func (b *bell) ring() { _, _ = b.rung.Write([]byte{0}) }

// wait returns the places of the sockets that can be read, once there is one, or the bell has rung,
// or patience is over.
func (b *bell) wait(sockets []syscall.Conn, patience time.Duration) (ready []int, err error) {
	b.polled = b.polled[:0]
	for _, socket := range append(sockets, b.heard) {
		raw, err := socket.SyscallConn()
		if err == nil {
			err = raw.Control(func(fd uintptr) { b.polled = append(b.polled, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}) })
		}
		if err != nil {
			return nil, err
		}
	}
	if patience > 0 {
		// This thread may be the one that Go had watching the pipes and sockets of other goroutines. The
		// runtime takes up to 10 ms to notice that it is gone, but wakes another at once for a new goroutine.
		go func() {}()
	}
	for {
		_, err = unix.Poll(b.polled, int(patience.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			break
		}
	}
	for i := range sockets {
		if b.polled[i].Revents != 0 {
			ready = append(ready, i)
		}
	}
	if b.polled[len(sockets)].Revents != 0 {
		var rings [64]byte
		_, err = b.heard.Read(rings[:])
	}
	return ready, err
}

// readDeadline is none, as only a socket that is ready is read.
func readDeadline() time.Time { return time.Time{} }

func (b *bell) close() {
	b.heard.Close()
	b.rung.Close()
}
