package gogate

import (
	"bytes"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// Waits implements store.Transparent. Go has no other way to see that than the goroutine's trace.
func (s *service) Waits(call int) bool {
	var header []byte
	s.mu.Lock()
	if t := s.tasks[call]; t != nil {
		header = t.goroutine
	}
	s.mu.Unlock()
	if header == nil {
		return false
	}
	_, trace, _ := bytes.Cut(allStacks(), header)
	trace, _, _ = bytes.Cut(trace, []byte("\n\n"))
	return isParked(string(trace))
}

var (
	lockWait = regexp.MustCompile(`^(sync\.(RW)?Mutex\.R?Lock|sync\.Cond\.Wait|chan send)`)
	poolWait = regexp.MustCompile(`^select.*\n(database/sql\.\(\*DB\)\.conn\(|golang\.org/x/sync/semaphore\.|github\.com/redis/go-redis/.*\.(waitTurn|Acquire)\()`)
)

// isParked is given a goroutine's trace from its state on, as in "select]:\nmain.f()\n\tmain.go:3".
// It is true of one that waits for a lock of the user's, or for a connection of a full pool. A lock
// inside a library is held only for a moment, and any other wait may end by itself.
func isParked(trace string) bool {
	if !lockWait.MatchString(trace) {
		return poolWait.MatchString(trace)
	}
	for _, line := range strings.Split(trace, "\n")[1:] {
		if !hasPrefix(line, "\t", "sync.", "internal/sync.", "runtime.") {
			return !isPlumbing(line) && !hasPrefix(line, clients...) && !hasPrefix(line, standard...)
		}
	}
	return false
}

// standard is the parts of the standard library that a call takes locks in.
var standard = []string{"context.", "crypto/", "database/sql.", "io.", "log.", "log/", "math/rand", "net.", "os.", "reflect.", "testing.", "time."}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// traceHeader returns the first line of the caller's trace, such as "goroutine 7 [running]:".
func traceHeader() []byte {
	trace := make([]byte, 80)
	header, _, _ := bytes.Cut(trace[:runtime.Stack(trace, false)], []byte("\n"))
	return header
}

func allStacks() []byte {
	for size := 1 << 18; ; size *= 4 {
		stacks := make([]byte, size)
		if n := runtime.Stack(stacks, true); n < size {
			return stacks[:n]
		}
	}
}
