package gogate

import (
	"bytes"
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// A task is a call of a service.
type task struct {
	*service
	number  int
	request live.Request
	// said is its reply, once it has ended.
	said live.Response
	// goroutine is how its trace begins among those of all goroutines.
	goroutine []byte
	// resume brings each choice, and is closed when the call is cut off.
	resume chan int
	locked int

	// naps counts those of its last step.
	naps int
	// timedOut says that the deadline of a context has passed during it.
	timedOut atomic.Bool
	// expiredAt is the sum of the jumps when it last did.
	expiredAt time.Duration
}

// cutOff is the number in the last word of a call that was cut off. It tells the driver to look again.
const cutOff = -1

func (t *task) run(g gate.Gate) {
	header := bubble.TraceHeader()
	t.mu.Lock()
	t.goroutine = header[:bytes.IndexByte(header, '[')+1]
	t.mu.Unlock()

	var response live.Response
	gate.RunCall(func() { response = invoke(gate.WithScheduler(context.Background(), t), g, t.request, t.ended) })
	t.mu.Lock()
	defer t.mu.Unlock()
	t.said = response
	t.said.Did = ""
	response.Call = cutOff
	if t.tasks[t.number] == t {
		delete(t.tasks, t.number)
		response.Call = t.number
	}
	t.deliver(response, nil)
}

// ended takes any error after a timeout for that timeout. Clients have many words for one, such as sql.ErrTxDone.
func (t *task) ended(response live.Response, err error) live.Response {
	if err != nil && t.timedOut.Load() {
		err = context.DeadlineExceeded
	}
	return ended(response, err)
}

// wait lets other calls run until this one is resumed, and unwinds it if it is cut off.
func (t *task) wait(response live.Response) (choice int) {
	response.Call = t.number
	t.deliver(response, nil)
	choice, resumed := <-t.resume
	if !resumed {
		panic(unwound{})
	}
	return choice
}

// Pause implements gate.Scheduler.
func (t *task) Pause() { t.wait(live.Response{Paused: true, Did: pausePlace().pauses}) }

// Choose implements gate.Scheduler.
func (t *task) Choose(n int) int {
	return t.wait(live.Response{Paused: true, Choices: n, Did: pausePlace().chooses})
}

// Lock implements gate.Scheduler.
func (t *task) Lock(m *gate.Mutex) {
	at := pausePlace()
	t.wait(live.Response{Paused: true, Did: at.pauses})
	for !t.tryLock(m) {
		t.wait(live.Response{Blocked: true, Did: at.blocks, State: strconv.Itoa(t.locked)})
	}
	t.locked++
}

func (t *task) tryLock(m *gate.Mutex) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	free := t.locks[m] == nil
	if free {
		t.locks[m] = &Call{}
	}
	return free
}

// Unlock implements gate.Scheduler.
func (t *task) Unlock(m *gate.Mutex) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.locks[m] == nil && t.tasks[t.number] == t {
		panic("unlock of an unlocked gate.Mutex")
	}
	delete(t.locks, m)
}
