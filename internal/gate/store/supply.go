package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence"
)

// DefaultInstances is how many copies of a gate share its stores, unless bounds.instances says otherwise.
const DefaultInstances = 2

// A Process is one running copy of a gate. It speaks the gate protocol.
type Process interface {
	// Send does not wait for the reply.
	Send(live.Request)
	Close()
}

// A Launcher starts a process with more in its environment. The process hands each reply to deliver,
// from any goroutine. An error says that it cannot go on.
type Launcher func(env []string, deliver func(live.Response, error)) (Process, error)

// A Service is a user's gate together with its stores.
type Service struct {
	Servers []Server
	Launch  Launcher
	// Patience is how long one request may take.
	Patience time.Duration

	// readsClock says of each run of a call's code whether it reads the clock.
	readsClock sync.Map
	// patiences has for each how long its client library waits for the statement that follows.
	patiences sync.Map

	mu sync.Mutex
	// idle has the worlds of drivers that were closed. A check needs many drivers, and to start
	// several processes and a database for each would take longer than a small search.
	idle   []*world
	closed bool
}

func (s *Service) takeIdle(size int) *world {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.idle, func(w *world) bool { return w.size == size })
	if i < 0 {
		return nil
	}
	w := s.idle[i]
	s.idle = slices.Delete(s.idle, i, i+1)
	return w
}

func (s *Service) keepIdle(w *world) (kept bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.idle = append(s.idle, w)
	}
	return !s.closed
}

// SetUp makes the origin of each store, and runs setUp, if there is one, with a gate's environment.
func (s *Service) SetUp(ctx context.Context, setUp func(ctx context.Context, env []string) error) error {
	w := &world{Service: s}
	defer w.close()
	for _, server := range s.Servers {
		origin, err := server.Origin(ctx)
		if err != nil {
			return err
		}
		w.databases = append(w.databases, origin)
	}
	if setUp == nil {
		return nil
	}
	in, env, err := w.listen()
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.ctx = ctx
	if err := w.setClock(clock{}); err != nil {
		return err
	}
	running.Go(func() { in.deliver(live.Response{}, setUp(ctx, env)) })
	_, err = w.serveUntilReply(in, w.passThrough)
	return err
}

// Supply puts the service behind a supply, whose WholeCalls then runs each call in one step.
func (s *Service) Supply(ctx context.Context, supply *live.Supply) {
	supply.Opaque = false
	supply.Reusable = false // A driver is made for its scenario's bounds and faults. Only its world is used again.
	supply.Effort = live.Frugal
	supply.Independent = !slices.ContainsFunc(s.Servers, Server.Shared)
	supply.Assumes = "a statement is atomic up to the lock that it waits for, a commit is durable, a restart takes every instance at once, " +
		"a client library has no timeout but those in the manual, a server only times out a statement that waits for a lock, " +
		"and a call that repeats itself 200 times never gives up"
	supply.Start = func(config fence.Config) live.Driver {
		d := &driver{service: s, ctx: ctx, config: config, whole: supply.WholeCalls, exclusive: supply.Independent}
		if ctx.Err() != nil { // What was found before a timeout must still be confirmed.
			d.ctx = context.WithoutCancel(ctx)
		}
		return d
	}
}

// Bound fills in the bounds that a scenario leaves to the store, and lowers one that it cannot keep, so that its result states them.
func (s *Service) Bound(bounds fence.Bounds) fence.Bounds {
	if bounds.Instances == 0 {
		bounds.Instances = DefaultInstances
	}
	for _, server := range s.Servers {
		if limited, ok := server.(Limited); ok && limited.MaxOverlap() > 0 {
			bounds.Overlap = min(cmp.Or(bounds.Overlap, limited.MaxOverlap()), limited.MaxOverlap())
		}
	}
	return bounds
}

// Close removes all that was made on the servers.
func (s *Service) Close() {
	s.mu.Lock()
	idle := s.idle
	s.idle = nil
	s.closed = true
	s.mu.Unlock()
	for _, w := range idle {
		w.close()
	}
	for _, server := range s.Servers {
		server.Close()
	}
}

func (s *Service) kinds() string {
	var kinds []string
	for _, server := range s.Servers {
		kinds = append(kinds, server.Kind())
	}
	return strings.Join(kinds, ",")
}

// A breakdown is an error after which the gate's processes are of no more use. It is the gate's answer.
type breakdown struct{ response live.Response }

func (b breakdown) Error() string { return b.response.Error }

func hung(patience time.Duration) error {
	return breakdown{live.Response{Hung: true, Error: fmt.Sprintf("it hung: in %v it neither replied nor finished a statement (--gate-timeout allows more)", patience)}}
}

func isBreakdown(err error) bool {
	_, is := errors.AsType[breakdown](err)
	return is
}
