package gogate

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/gate/gogate/bubble"
	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// A Builder makes a gate that finds its stores in env. Discard, if not nil, frees what the gate holds.
type Builder func(env []string) (g gate.Gate, discard func(), err error)

// Launcher starts instances of a gate that has a store. Each runs in a bubble of its own, unless it is to keep the real clock.
// The gap is that which Try has found, if any.
func Launcher(host *Host, build Builder, realClock bool, gap string) store.Launcher {
	return func(env []string, deliver func(live.Response, error)) (store.Process, error) {
		s := &service{host: host, build: build, env: env, gap: gap, tasks: map[int]*task{}, begun: map[int]*task{}, locks: map[*gate.Mutex]*Call{}}
		s.dumper.locks = s.locks
		if !realClock {
			s.bubble = bubble.Stand()
		}
		if !realClock && s.bubble == nil {
			s.gap = unknownRuntime
		}
		s.deliver = func(response live.Response, err error) {
			response.Clock = s.bubble != nil // Nothing shows a look at the clock, so any code may have had one.
			deliver(response, err)
		}
		return s, nil
	}
}

// A service is one instance. The store's driver lets only one of its calls run at a time.
type service struct {
	host    *Host
	build   Builder
	env     []string
	deliver func(live.Response, error)
	running sync.WaitGroup
	gap     string

	// bubble is nil for a service on the real clock.
	bubble *bubble.Standing
	watch
	timetable
	remains
	// then is what is left to do for a request, once all that it has cut off has come to rest.
	then func()
	// begun has the last call of each number, even once it has ended.
	begun map[int]*task
	// readTimeouts are those of the first gate's clients.
	readTimeouts []time.Duration

	mu      sync.Mutex
	gate    gate.Gate
	discard func()
	loan    loan
	tasks   map[int]*task
	locks   map[*gate.Mutex]*Call
	dumper  dumper
}

func (s *service) Send(r live.Request) {
	if r.Op == live.Overdue {
		s.deliver(live.Response{Paused: s.isOverdue(s.begun[r.Call])}, nil)
		return
	}
	s.fired = 0
	for _, e := range s.entries {
		e.passing = r.Op == live.Abandon && e.owner != nil
	}
	if r.Op == live.Reset || r.Op == live.Restart {
		s.endTimers()
	}
	if s.bubble != nil && r.Op != live.Dump {
		s.bubble.Enter()
	}
	s.do(func() { s.start(r) })
}

// do calls a function where the gate's channels may be used, and where its goroutines must be started.
func (s *service) do(work func()) {
	if s.bubble == nil {
		work()
	} else {
		s.bubble.Do(work)
	}
}

// start begins the work for a request.
func (s *service) start(r live.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.gate
	_, works := g.(gate.Worker)
	switch r.Op {
	case live.Resume:
		s.tasks[r.Call].resume <- r.Choice
	case live.Abandon:
		s.abandon()
		s.afterRest(func() { s.deliver(live.Response{}, nil) })
	case live.Reset, live.Restart:
		s.drop()
		s.afterRest(func() {
			s.bury()
			go s.answer(s.rebuild)
		})
	case live.Read:
		go s.answer(func() (live.Response, error) { return read(aside(), g, r) })
	case live.Invariant, live.AtRest:
		go s.answer(func() (live.Response, error) { return hold(aside(), g, r.Op), nil })
	case live.Dump:
		words, left := s.waits()
		go s.answer(func() (live.Response, error) {
			state, err := s.dump(g)
			return withUnfinished(state, fewOfAKind(words), left), err
		})
	default:
		if r.Op == live.Background && !works {
			s.deliver(live.Response{Unsupported: true, Call: r.Call}, nil)
			return
		}
		t := &task{service: s, number: r.Call, request: r, resume: make(chan int, 1)}
		s.tasks[r.Call] = t
		s.begun[r.Call] = t
		s.running.Go(func() { t.run(g) })
	}
}

// afterRest does something once the calls that were cut off have ended, or can be left behind.
func (s *service) afterRest(then func()) {
	if s.bubble != nil {
		s.then = then
		return
	}
	go func() {
		s.running.Wait()
		then()
	}()
}

func (s *service) abandon() {
	for _, t := range s.tasks {
		close(t.resume)
	}
	clear(s.tasks)
	clear(s.locks)
}

// answer delivers the reply to a request that is no call.
func (s *service) answer(work func() (live.Response, error)) {
	var response live.Response
	var err error
	defer func() { s.deliver(response, err) }()
	defer recoverInto(&response)
	response, err = work()
}

func (s *service) rebuild() (live.Response, error) {
	var g gate.Gate
	var discard func()
	var err error
	var lent loan
	lent.take(s.host, func() { g, discard, err = s.build(s.env) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loan = lent
	if err != nil {
		return live.Response{Error: "it could not be made: " + err.Error()}, nil
	}
	if s.gate == nil && s.bubble != nil && holdsRealTimer(g) {
		s.gap = sharedTimerGap
	}
	if s.gate == nil {
		s.readTimeouts = readTimeouts(g)
	}
	s.gate = g
	s.discard = discard
	response, err := inspect(g)
	response.Can |= live.CanOverlap | live.CanAbandon
	response.Gap = s.gap
	if s.bubble != nil {
		response.Can |= live.CanClock | live.CanOverdue | live.CanTimeOut | live.HidesReadings
	}
	return response, err
}

func (s *service) dump(g gate.Gate) (string, error) {
	var value any = g
	if dumper, ok := g.(gate.Dumper); ok {
		value = dumper.Dump()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	state, err := s.dumper.dump(reflect.ValueOf(value))
	if errors.Is(err, errHeldLock) { // A call may hold one while it waits for the store. Rests finds who needs it.
		err = nil
	}
	return state, err
}

func (s *service) Close() {
	s.endTimers()
	s.do(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.drop()
	})
	if s.bubble != nil {
		s.leaveBubble()
	}
}

// drop gives up the present gate.
func (s *service) drop() {
	s.abandon()
	if s.discard != nil {
		s.loan.cleanups = append(s.loan.cleanups, s.discard)
	} else if s.gate != nil && s.bubble != nil {
		s.unclosed = append(s.unclosed, s.gate)
	}
	s.discard = nil
	s.loan.end()
}

// A bystander schedules a read, which neither pauses nor waits.
type bystander struct{}

func aside() context.Context { return gate.WithScheduler(context.Background(), bystander{}) }

func (bystander) Pause()             {}
func (bystander) Choose(int) int     { panic(errChoiceOutside) }
func (bystander) Lock(*gate.Mutex)   {}
func (bystander) Unlock(*gate.Mutex) {}
