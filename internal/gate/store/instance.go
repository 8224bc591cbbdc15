package store

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// An instance is one process of the gate, with its connections. Each has listeners of its own, which
// is how we know whose a connection is.
type instance struct {
	process   Process
	can       live.Abilities
	listeners []*net.TCPListener
	links     []*link
	// builtAt is the world's count of uses when the gate was last made.
	builtAt int

	// memory is its dump, and fresh what that was when the gate had just been made.
	memory, fresh string
	memoryKnown   bool
	// waits is what its dump says of its timers, and timers the time that is left to each.
	waits, timers string
	// clock is what it was last told, and readClock says that it has read that since this was cleared.
	clock     clock
	readClock bool
	// keepsRealClock says that it cannot be told, so that its times are translated by way of skew.
	keepsRealClock bool
	skew           skew
	// keepsCalls says that it still has calls that were cut off, until its next reset.
	keepsCalls bool
	// tangle has every step since one of its calls began to wait for another inside the process. We
	// cannot be sure whose a statement is from then on, so only the whole history tells its state.
	tangle []string

	// reply is the answer to a request that is no call, once it has come.
	reply *live.Response

	bell  *bell
	mu    sync.Mutex
	inbox []delivery
}

type delivery struct {
	response live.Response
	err      error
}

// listen adds an instance that has no process yet, and returns the environment for one.
func (w *world) listen() (in *instance, env []string, err error) {
	if w.bell == nil {
		w.bell, err = newBell()
		if err != nil {
			return nil, nil, err
		}
	}
	in = &instance{bell: w.bell}
	w.instances = append(w.instances, in)
	env = []string{"FENCESIM_STORE=" + w.kinds(), fmt.Sprint("FENCESIM_NOW=", clock{}.now().UnixMilli())}
	for _, database := range w.databases {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, nil, err
		}
		in.listeners = append(in.listeners, listener)
		env = append(env, database.Env(listener.Addr().String())...)
	}
	return in, env, nil
}

// launch adds an instance with a process.
func (w *world) launch() error {
	in, env, err := w.listen()
	if err != nil {
		return err
	}
	in.process, err = w.Launch(env, in.deliver)
	return err
}

func (in *instance) deliver(response live.Response, err error) {
	in.mu.Lock()
	in.inbox = append(in.inbox, delivery{response, err})
	in.mu.Unlock()
	in.bell.ring()
}

// takeReplies gives each reply that has come to its call, and says whether there was any.
func (w *world) takeReplies(in *instance) (bool, error) {
	in.mu.Lock()
	inbox := in.inbox
	in.inbox = nil
	in.mu.Unlock()
	for _, d := range inbox {
		response := d.response
		if d.err != nil {
			return true, d.err
		}
		if response.Crashed {
			return true, breakdown{response}
		}
		w.miss(response.Gap)
		in.readClock = in.readClock || response.Clock
		number := response.Call
		response.Clock = false
		response.Gap = ""
		response.Call = 0
		i := slices.IndexFunc(w.calls, func(c *call) bool {
			return c.in == in && c.running() && (c.request.Call == number || !in.can.Has(live.CanOverlap))
		})
		if i >= 0 {
			w.calls[i].hear(response)
		} else if number == 0 || !in.can.Has(live.CanOverlap) { // Any other is of a call that was cut off.
			in.reply = &response
		}
	}
	return inbox != nil, nil
}

// ask sends a request that is no call, and lets through the statements that it causes.
func (w *world) ask(in *instance, request live.Request) (live.Response, error) {
	if request.Op == live.Reset {
		in.rewindClock()
	} else if err := w.tellTime(in); err != nil {
		return live.Response{}, err
	}
	if len(w.callsOf(in)) == 0 {
		in.skew.forget()
	}
	in.readClock = false
	in.reply = nil
	in.process.Send(request)
	response, err := w.serveUntilReply(in, w.passThrough)
	w.readClock = w.readClock || in.readClock
	return response, err
}

// askAside sends a request that should cause no statement. One that a call sends meanwhile must stay
// where it is, so shared gets them only if the instance has no call.
func (w *world) askAside(in *instance, request live.Request, shared runner) (live.Response, error) {
	if len(w.callsOf(in)) > 0 {
		shared = nil
	}
	in.reply = nil
	in.process.Send(request)
	return w.serveUntilReply(in, shared)
}

func (w *world) serveUntilReply(in *instance, shared runner) (live.Response, error) {
	if process, is := in.process.(Transparent); is {
		return w.restAfterReply(in, process, shared)
	}
	for in.reply == nil {
		if _, err := w.receive(in, longWait); err != nil {
			return live.Response{}, err
		}
		if _, err := w.serve(in, shared); err != nil {
			return live.Response{}, err
		}
	}
	return *in.reply, nil
}

// passThrough runs a statement that belongs to no call.
func (w *world) passThrough(l *link, statement Statement) (Result, error) {
	result, err := w.runWhole(l, statement)
	if err == nil && result.Blocked {
		err = fmt.Errorf("a statement outside any call waits for a lock, but a read must never wait: %s", statement)
	}
	return result, err
}

// runWhole runs a statement to its end, or until it is blocked.
func (w *world) runWhole(l *link, statement Statement) (result Result, err error) {
	result, err = w.run(l, statement)
	for err == nil && result.Unfinished {
		result, err = w.run(l, statement)
	}
	if !result.Prelude {
		w.statements++
	}
	return result, err
}

// occupied says that the process takes no request now, because it waits for its store.
func (w *world) occupied(in *instance) bool {
	return !in.can.Has(live.CanOverlap) && slices.ContainsFunc(w.callsOf(in), (*call).running)
}

func (w *world) readMemories() error {
	for _, in := range w.workers {
		if err := w.readMemory(in); err != nil {
			return err
		}
	}
	return nil
}

// readMemory brings an instance's dump up to date, if it can be asked.
func (w *world) readMemory(in *instance) error {
	if in.memoryKnown || w.occupied(in) {
		return nil
	}
	if err := w.tellTime(in); err != nil {
		return err
	}
	dump, err := w.askAside(in, live.Request{Op: live.Dump}, w.passThrough)
	if err != nil {
		return err
	}
	if dump.Error != "" {
		return errors.New("the gate's dump broke down: " + dump.Error)
	}
	in.memory, in.waits = splitWaits(cmp.Or(dump.State, "null"))
	in.timers = dump.Timers
	in.memoryKnown = true
	w.setsTimers = w.setsTimers || in.waits != ""
	if in.keepsRealClock {
		in.memory = w.hideRealTimes(in, in.memory)
	}
	return nil
}

func (in *instance) close() {
	// With its sockets gone first, a process that waits for its store cannot hang on.
	for _, listener := range in.listeners {
		listener.Close()
	}
	for _, l := range in.links {
		l.conn.Close()
	}
	if in.process != nil {
		in.process.Close()
	}
}
