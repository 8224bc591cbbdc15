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
	// builtAt is the world's clock when the gate was last made.
	builtAt int

	// memory is its dump, and fresh what that was when the gate had just been made.
	memory, fresh string
	memoryKnown   bool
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
	env = []string{"FENCESIM_STORE=" + w.kinds()}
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
		number := response.Call
		response.Gap = ""
		response.Call = 0
		i := slices.IndexFunc(w.calls, func(c *call) bool {
			return c.in == in && c.running() && (c.request.Call == number || !in.can.Has(live.CanOverlap))
		})
		if i >= 0 {
			w.calls[i].reply = &response
		} else if number == 0 || !in.can.Has(live.CanOverlap) { // Any other is of a call that was cut off.
			in.reply = &response
		}
	}
	return inbox != nil, nil
}

// ask sends a request that is no call, and lets through the statements that it causes.
func (w *world) ask(in *instance, request live.Request) (live.Response, error) {
	in.reply = nil
	in.process.Send(request)
	return w.serveUntilReply(in)
}

func (w *world) serveUntilReply(in *instance) (live.Response, error) {
	for in.reply == nil {
		if _, err := w.receive(in, longWait); err != nil {
			return live.Response{}, err
		}
		if _, err := w.serve(in, w.passThrough); err != nil {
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
	w.statements++
	for {
		result, err = w.run(l, statement)
		if err != nil || !result.Unfinished {
			return result, err
		}
	}
}

// occupied says that the process takes no request now, because it waits for its store.
func (w *world) occupied(in *instance) bool {
	return !in.can.Has(live.CanOverlap) && slices.ContainsFunc(w.callsOf(in), (*call).running)
}

// readMemory brings an instance's dump up to date, if it can be asked.
func (w *world) readMemory(in *instance) error {
	if in.memoryKnown || w.occupied(in) {
		return nil
	}
	// A statement that a call sends meanwhile must not be let through, so nothing is served.
	in.reply = nil
	in.process.Send(live.Request{Op: live.Dump})
	serve := w.passThrough
	if len(w.callsOf(in)) > 0 {
		serve = nil
	}
	for in.reply == nil {
		_, err := w.receive(in, longWait)
		if err == nil {
			_, err = w.serve(in, serve)
		}
		if err != nil {
			return err
		}
	}
	if in.reply.Error != "" {
		return errors.New("the gate's dump broke down: " + in.reply.Error)
	}
	in.memory = cmp.Or(in.reply.State, "null")
	in.memoryKnown = true
	w.checkMemoryForTimes(in)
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
