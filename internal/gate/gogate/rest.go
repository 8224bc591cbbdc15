package gogate

import (
	"bytes"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// A service rests when none of its goroutines will go on by itself. The bubble counts those that are busy, which
// includes those that wait on a socket, and the proxy knows on how many connections it owes an answer. If the two
// agree, that is all. Otherwise only the goroutines' traces can tell, and to get those stops the whole process.
const (
	// moment is how long goroutines that are about to block are waited for on the spot.
	moment = 100 * time.Microsecond
	// glance is the least silence after which the traces are read.
	glance = 2 * time.Millisecond
	// doubt is the silence after which a wait for something unknown is taken to last.
	doubt = time.Second
)

// A watch is what a service remembers between its looks at its goroutines.
type watch struct {
	// idlers is how many were busy at the last rest, beyond those that awaited an answer.
	idlers int
	// stirred says that they are about to block without a word to the proxy.
	stirred bool
	// interrupted says that a timer may have ended the wait of one on its socket, which no count shows.
	interrupted bool
	// readAt is when the traces were last read, and took how long that took.
	readAt time.Time
	took   time.Duration
}

// Rests implements store.Transparent.
func (s *service) Rests(silence store.Silence) bool {
	if s.bubble == nil {
		return silence.Missing <= 0 || silence.Call != 0 && s.mayRead(silence) && s.parkedCalls(s.readTraces()) >= silence.Missing
	}
	if !s.allBlocked(silence) {
		return false
	}
	s.interrupted = false
	s.idlers = max(0, s.bubble.Busy()-silence.Awaited)
	s.noteTimers(silence)
	return true
}

func (s *service) allBlocked(silence store.Silence) bool {
	if s.countsAgree(silence) {
		return !s.interrupted || silence.Awaited == 0 || s.tracesRest(silence)
	}
	return s.mayRead(silence) && s.tracesRest(silence)
}

func (s *service) countsAgree(silence store.Silence) bool {
	most := silence.Awaited
	if silence.Missing <= 0 { // Otherwise an idler may have been woken, and be the one that is to be heard.
		most += s.idlers
	}
	soon := silence.For < glance && (silence.Missing <= 0 || s.stirred || s.then != nil)
	s.stirred = false
	for began := time.Now(); s.bubble.Busy() > most; runtime.Gosched() {
		if !soon || time.Since(began) > moment {
			return false
		}
	}
	return true
}

// mayRead keeps the traces from taking most of the time in a process with many goroutines.
func (w *watch) mayRead(silence store.Silence) bool {
	return silence.For >= max(glance, w.took) && time.Since(w.readAt) >= w.took
}

func (w *watch) readTraces() [][]byte {
	began := time.Now()
	all := allStacks()
	w.readAt = time.Now()
	w.took = w.readAt.Sub(began)
	return bytes.Split(all, []byte("\n\n"))
}

func (s *service) tracesRest(silence store.Silence) bool {
	busy := slices.DeleteFunc(s.readTraces(), func(trace []byte) bool { return !s.bubble.IsBusy(trace) })
	if len(busy) <= s.bubble.Busy() { // One more is the bubble's own. A goroutine leaves it while it helps the garbage collector.
		return false
	}
	unknown := -silence.Awaited
	for _, trace := range busy {
		switch state := stateOf(trace); {
		case isParked(state):
		case cancelling.MatchString(state):
			return false
		case silence.Awaited > 0 && isClientCode(locker(state)): // A client may hold its lock until it is answered.
		case strings.HasPrefix(state, "IO wait"), locker(state) != "":
			unknown++
		case !hasPrefix(state, "select", "chan receive", "sync.WaitGroup"):
			return false
		case s.isCall(trace):
			unknown++
		}
	}
	return unknown <= 0 || silence.For >= doubt
}

func (s *service) parkedCalls(traces [][]byte) int {
	return len(slices.DeleteFunc(traces, func(trace []byte) bool { return !s.isCall(trace) || !isParked(stateOf(trace)) }))
}

func (s *service) isCall(trace []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tasks {
		if t.goroutine != nil && bytes.HasPrefix(trace, t.goroutine) {
			return true
		}
	}
	return false
}

// stateOf returns a goroutine's trace from its state on, as in "select]:\nmain.f()\n\tmain.go:3".
func stateOf(trace []byte) string {
	_, state, _ := bytes.Cut(trace, []byte("["))
	return string(state)
}

var (
	// cancelling matches a client that tells PostgreSQL of a timeout. The proxy answers that at once.
	cancelling = regexp.MustCompile(`\(\*PgConn\)\.CancelRequest\(|pq\.\(\*conn\)\.cancel\(`)
	lockWait   = regexp.MustCompile(`^(sync\.(RW)?Mutex\.R?Lock|sync\.Cond\.Wait|chan send)`)
	poolWait   = regexp.MustCompile(`^select.*\n(database/sql\.\(\*DB\)\.conn\(|golang\.org/x/sync/semaphore\.|github\.com/redis/go-redis/.*\.(waitTurn|Acquire)\()`)
)

// isParked is true of a goroutine that waits for a lock of the user's, or for a connection of a full pool.
// A lock inside a library is held only for a moment, and any other wait may end by itself.
func isParked(state string) bool {
	if by := locker(state); by != "" {
		return !isPlumbing(by) && !isClientCode(by) && !hasPrefix(by, standard...)
	}
	return poolWait.MatchString(state)
}

// locker returns the call in which a goroutine waits for a lock, or "" if it does not.
func locker(state string) string {
	if !lockWait.MatchString(state) {
		return ""
	}
	for _, line := range strings.Split(state, "\n")[1:] {
		if !hasPrefix(line, "\t", "sync.", "internal/sync.", "runtime.") {
			return line
		}
	}
	return ""
}

// standard is the parts of the standard library that a call takes locks in.
var standard = []string{"context.", "crypto/", "database/sql.", "io.", "log.", "log/", "math/rand", "net.", "os.", "reflect.", "testing.", "time."}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func allStacks() []byte {
	for size := 1 << 18; ; size *= 4 {
		stacks := make([]byte, size)
		if n := runtime.Stack(stacks, true); n < size {
			return stacks[:n]
		}
	}
}
