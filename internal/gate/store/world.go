package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/store/rename"
	"github.com/fencesim/fencesim/internal/verdict"
)

// startUp is how many times its patience a gate gets for its first reply. Several start at once.
const startUp = 6

// A world is the running instances of a gate, and the databases that they share.
type world struct {
	*Service
	// life ends with the check, and ctx with the time for the current request.
	life, ctx context.Context
	cancel    context.CancelFunc
	size      int
	// whole runs each call in one step. Crashes and timesOut say that the scenario has restarts and client timeouts.
	whole, crashes, timesOut bool
	maxDelay                 time.Duration

	databases []Database
	// workers take the calls. The reader takes the reads, so that these never wait for a call's connection.
	workers   []*instance
	reader    *instance
	instances []*instance
	bell      *bell
	names     *rename.Names

	// named is what the gate has of its own, as its reply to a reset names it.
	named live.Response
	// remembers says that the gate's memory changes. Each use of it must then be a step apart from
	// the statement before and the one after.
	remembers bool
	// setsTimers says that a dump has shown a timer.
	setsTimers bool
	// startsBusy says that a restart reads or writes the store, or sets a timer.
	startsBusy bool
	// careful makes each dump read the data afresh.
	careful bool
	// tried has the steps of calls that have been taken before.
	tried map[string]bool

	first, data *data
	// clock is what time it is, and firstClock where a reset puts it.
	clock, firstClock clock
	// frozen says that the clock must not tick, and readClock that the current request has read it.
	frozen, readClock bool
	// stale says that the data may have changed since it was read.
	stale bool
	calls []*call
	// shown is what the last dump was made of.
	shown *picture
	// meddled says that a statement of the current request was one that Meddles.
	meddled  bool
	lessons  map[string][]*lesson
	readings map[string]live.Response
	// endless has the loops that are known never to end by themselves.
	endless map[string]bool
	// vain names the lines that a call forgets once its loop has ended.
	vain []string
	// statements counts the steps that were no call's, and uses orders the uses of connections.
	statements, uses int
	gaps             []string
	// standing counts the gaps that the calibration found, and reported the times that one was given.
	standing, reported int
}

// data is what has been committed in all the stores.
type data struct {
	snapshots []Snapshot
	facts     []string
	timers    []time.Duration
}

// serveAs makes the world a driver's.
func (w *world) serveAs(d *driver) {
	w.life = d.ctx
	w.whole = d.whole
	w.crashes = d.config.Faults.Restarts.Log > 0
	w.timesOut = d.config.Faults.Timeouts > 0
	w.maxDelay = d.config.Bounds.MaxDelay.Duration()
	if w.lessons == nil || len(w.gaps) > w.standing { // A step that has shown a gap must show it to this driver too.
		w.lessons = map[string][]*lesson{}
		w.readings = map[string]live.Response{}
	}
	w.gaps = w.gaps[:w.standing]
}

func (w *world) open() error {
	for _, server := range w.Servers {
		database, err := server.Open(w.life)
		if err != nil {
			return err
		}
		w.databases = append(w.databases, database)
	}
	if err := w.within(startUp*w.Patience, func() error { return w.setClock(clock{}) }); err != nil {
		return err
	}
	for range w.size + 1 {
		if err := w.launch(); err != nil {
			return err
		}
	}
	w.workers = w.instances[:w.size]
	w.reader = w.instances[w.size]

	// A gate may create its tables when it starts, so the starting point is taken only then.
	for _, in := range w.instances {
		err := w.within(startUp*w.Patience, func() error { return w.build(in, live.Reset) })
		if err != nil {
			return err
		}
	}
	w.stale = true
	err := w.within(startUp*w.Patience, w.readData)
	w.first = w.data
	return err
}

// within does something that must not take longer than patience.
func (w *world) within(patience time.Duration, do func() error) error {
	w.ctx, w.cancel = context.WithTimeout(w.life, patience)
	defer func() { w.cancel() }()
	err := do()
	if _, isGap := errors.AsType[verdict.Gap](err); err != nil && !isGap && w.ctx.Err() != nil {
		return hung(patience)
	}
	return err
}

// renewPatience starts the time for the current request again.
func (w *world) renewPatience() {
	w.cancel()
	w.ctx, w.cancel = context.WithTimeout(w.life, w.Patience)
}

// answer takes one request of live's.
func (w *world) answer(request live.Request) (response live.Response, err error) {
	patience := w.Patience
	if request.Op == live.Reset || request.Op == live.Restart {
		patience *= time.Duration(len(w.instances))
	}
	w.readClock = false
	w.meddled = false
	err = w.within(patience, func() (err error) {
		switch request.Op {
		case live.Reset:
			err = w.reset()
			response = w.named
		case live.Invariant, live.AtRest:
			response, err = w.hold(request)
		case live.Advance:
			response, err = w.advance(time.Duration(request.Millis) * time.Millisecond)
		case live.Restart:
			err = w.restart()
		case live.Read:
			response, err = w.read(request)
		case live.Dump:
			w.shown, err = w.takePicture()
			if err == nil {
				response = w.shown.dump()
			}
		default:
			response, err = w.step(request)
		}
		if err != nil {
			return err
		}
		return errors.Join(w.readTimers(), w.readData())
	})
	response.Clock = w.readClock && request.Op != live.Reset && request.Op != live.Dump
	return response, err
}

func (w *world) reset() error {
	if err := errors.Join(w.cutOff(), w.restore(w.first, w.firstClock)); err != nil {
		return err
	}
	for _, in := range w.instances {
		if err := w.build(in, live.Reset); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) restart() error {
	if err := w.cutOff(); err != nil {
		return err
	}
	for _, in := range w.workers {
		if err := w.build(in, live.Restart); err != nil {
			return err
		}
	}
	return nil
}

// rewind puts the world of a gate with no memory back to a moment at which it was at rest.
func (w *world) rewind(to *picture) error {
	return w.within(w.Patience*time.Duration(len(w.instances)), func() error {
		if err := w.cutOff(); err != nil {
			return err
		}
		for _, in := range w.workers {
			if in.keepsCalls || in.waits != "" {
				if err := w.build(in, live.Reset); err != nil {
					return err
				}
			}
		}
		for _, c := range to.calls() {
			w.calls = append(w.calls, new(*c))
		}
		return w.restore(to.data, to.clock)
	})
}

// build has an instance make its gate afresh, by a reset or a restart.
func (w *world) build(in *instance, op live.Op) error {
	in.builtAt = w.uses
	in.keepsCalls = false
	response, err := w.ask(in, live.Request{Op: op})
	if err == nil && response.Unsupported {
		// With a store, a gate need write no restart: it is then simply built again.
		wrote := w.stale
		w.stale = false
		response, err = w.ask(in, live.Request{Op: live.Reset})
		if w.stale {
			w.miss("the gate declines a restart, and its reset writes to the store, so a restart cannot be played; give it one")
		}
		w.stale = w.stale || wrote
	}
	switch {
	case err != nil:
		return err
	case response.Error != "":
		return breakdown{response}
	case op == live.Reset:
		in.can = response.Can
		in.keepsRealClock = !in.hasClock()
		w.named = live.Response{Can: response.Can | live.CanClock, Actions: response.Actions}
		if in.keepsRealClock {
			w.named.Can |= live.KeepsRealClock
		}
		if in.hasClock() && !in.can.Has(live.CanOverlap) {
			w.miss("the gate names clock but not overlap, so it cannot be told of a jump while a call waits for its store")
		}
	}
	in.memoryKnown = false
	in.fresh = ""
	err = w.readMemory(in)
	in.fresh = in.memory
	return err
}

func (w *world) restore(to *data, at clock) error {
	for i, database := range w.databases {
		if err := database.Restore(w.ctx, to.snapshots[i]); err != nil {
			return err
		}
	}
	w.data = to
	w.stale = false
	w.names.Reset(to.facts...)
	return w.setClock(at)
}

func (w *world) readData() error {
	if !w.stale {
		return nil
	}
	read := &data{}
	for _, database := range w.databases {
		snapshot, err := database.Snapshot(w.ctx)
		if err != nil {
			return err
		}
		w.miss(snapshot.Gap)
		read.snapshots = append(read.snapshots, snapshot)
		read.facts = append(read.facts, snapshot.Facts...)
		read.timers = append(read.timers, snapshot.Timers...)
	}
	slices.Sort(read.facts)
	if w.data != nil && !slices.Equal(read.facts, w.data.facts) {
		w.endStreaks()
	}
	w.data = read
	w.stale = false
	return nil
}

// maxGaps keeps a result readable. One gap is enough to rule out a pass.
const maxGaps = 3

func (w *world) miss(gap string) {
	if gap == "" || len(w.gaps) >= maxGaps {
		return
	}
	if gap != w.names.Gap() {
		gap = w.names.Mask(gap)
	}
	if !slices.Contains(w.gaps, gap) {
		w.gaps = append(w.gaps, gap)
	}
}

// takeGap returns the gaps in turn, for ever, since the response to any one request may be dropped.
func (w *world) takeGap() string {
	w.miss(w.names.Gap())
	if len(w.gaps) == 0 {
		return ""
	}
	w.reported++
	return w.gaps[w.reported%len(w.gaps)]
}

func (w *world) close() {
	var closing sync.WaitGroup
	for _, in := range w.instances {
		closing.Go(in.close)
	}
	closing.Wait()
	for _, database := range w.databases {
		database.Close()
	}
	if w.bell != nil {
		w.bell.close()
	}
}
