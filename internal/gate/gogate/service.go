package gogate

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"strconv"
	"sync"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/model/fence/gate"
)

// A Builder makes a gate that finds its stores in env. Discard, if not nil, frees what the gate holds.
type Builder func(env []string) (g gate.Gate, discard func(), err error)

// Launcher starts instances of a gate that has a store. Its calls are goroutines, since they wait on sockets.
// Without a rehearsal, a pass rests on the user's word that the gate's own clock decides nothing.
func Launcher(build Builder, rehearses bool) store.Launcher {
	return func(env []string, deliver func(live.Response, error)) (store.Process, error) {
		s := &service{build: build, env: env, deliver: deliver, tasks: map[int]*task{}, locks: map[*gate.Mutex]*Call{}}
		s.dumper.locks = s.locks
		if rehearses {
			return rehearser{s}, nil
		}
		return s, nil
	}
}

// A service is one instance. The store's driver lets only one of its calls run at a time.
type service struct {
	build   Builder
	env     []string
	deliver func(live.Response, error)
	running sync.WaitGroup

	mu      sync.Mutex
	gate    gate.Gate
	discard func()
	tasks   map[int]*task
	locks   map[*gate.Mutex]*Call
	dumper  dumper
	// rehearsal is nil for a service on the real clock.
	rehearsal *rehearsal
}

// A task is an unfinished call of a service.
type task struct {
	*service
	number int
	// goroutine is how its trace begins among those of all goroutines.
	goroutine []byte
	// resume brings each choice, and is closed when the call is cut off.
	resume chan int
	locked int
}

func (s *service) Send(r live.Request) {
	if s.rehearsal != nil {
		s.rehearsal.send(r)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, works := s.gate.(gate.Worker)
	switch r.Op {
	case live.Resume:
		s.tasks[r.Call].resume <- r.Choice
	case live.Abandon:
		s.abandon()
		go func() {
			s.running.Wait()
			s.deliver(live.Response{}, nil)
		}()
	case live.Reset, live.Restart, live.Read, live.Dump, live.Invariant, live.AtRest:
		go func() { s.deliver(s.manage(r)) }()
	default:
		if r.Op == live.Background && !works {
			s.deliver(live.Response{Unsupported: true, Call: r.Call}, nil)
			return
		}
		t := &task{service: s, number: r.Call, resume: make(chan int, 1)}
		s.tasks[r.Call] = t
		g := s.gate
		s.running.Go(func() { t.run(g, r) })
	}
}

func (s *service) abandon() {
	for _, t := range s.tasks {
		close(t.resume)
	}
	clear(s.tasks)
	clear(s.locks)
}

func (s *service) manage(r live.Request) (response live.Response, err error) {
	defer recoverInto(&response)
	s.mu.Lock()
	g := s.gate
	s.mu.Unlock()
	switch r.Op {
	case live.Read:
		return read(gate.WithScheduler(context.Background(), bystander{}), g, r)
	case live.Invariant, live.AtRest:
		return hold(gate.WithScheduler(context.Background(), bystander{}), g, r.Op), nil
	case live.Dump:
		return s.dump(g)
	}
	s.drop()
	g, discard, err := s.build(s.env)
	if err != nil {
		return live.Response{Error: "it could not be made: " + err.Error()}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gate = g
	s.discard = discard
	response, err = inspect(g)
	response.Can |= live.CanOverlap | live.CanAbandon
	return response, err
}

func (s *service) dump(g gate.Gate) (live.Response, error) {
	var value any = g
	if dumper, ok := g.(gate.Dumper); ok {
		value = dumper.Dump()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	state, err := s.dumper.dump(reflect.ValueOf(value))
	if errors.Is(err, errHeldLock) { // A call may hold one while it waits for the store. Waits finds who needs it.
		err = nil
	}
	return live.Response{State: state}, err
}

func (s *service) Close() {
	if s.rehearsal != nil {
		close(s.rehearsal.requests)
		return
	}
	s.drop()
}

// drop gives up the present gate.
func (s *service) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abandon()
	if s.discard != nil {
		go s.discard() // A pool may wait for a call that hangs.
	}
	s.discard = nil
}

func (t *task) run(g gate.Gate, r live.Request) {
	header := traceHeader()
	t.mu.Lock()
	t.goroutine = header[:bytes.IndexByte(header, '[')+1]
	t.mu.Unlock()

	var response live.Response
	gate.RunCall(func() { response = invoke(gate.WithScheduler(context.Background(), t), g, r) })
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tasks[t.number] == t {
		delete(t.tasks, t.number)
		response.Call = t.number
		t.deliver(response, nil)
	}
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

// A bystander schedules a read, which neither pauses nor waits.
type bystander struct{}

func (bystander) Pause()             {}
func (bystander) Choose(int) int     { panic(errChoiceOutside) }
func (bystander) Lock(*gate.Mutex)   {}
func (bystander) Unlock(*gate.Mutex) {}
