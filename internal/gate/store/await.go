package store

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/verdict"
)

const (
	// doubt is how long silent calls get before we believe that they wait for each other.
	doubt = 200 * time.Millisecond
	// tidying is how long a call that has ended gets to give up its transaction.
	tidying = time.Second

	memoryLine = "memory "
)

// runCode wakes the call's code, and waits until the process has done all that it will do by itself.
func (t *turn) runCode(wake func() error) error {
	in := t.in
	if err := t.tellTime(in); err != nil {
		return err
	}
	if t.remembers {
		if err := t.readMemory(in); err != nil {
			return err
		}
		t.learn(memoryLine + in.memory)
	}
	t.ranCode = true
	in.readClock = false
	t.doubtMemory()
	if err := t.runDueTimers(); err != nil {
		return err
	}
	if err := wake(); err != nil {
		return err
	}
	for {
		quiet, err := t.awaitQuiet(in)
		if err != nil {
			return err
		}
		if quiet {
			break
		}
	}
	t.takeBackStragglers()
	t.assign(in)
	return t.noteClock(in)
}

// doubtMemory notes that the code which is about to run may change its instance's memory. What code
// does follows from that memory and from what its call has learned. So while the memory has never
// changed, a step that left it alone before will do so again.
func (t *turn) doubtMemory() {
	if t.remembers {
		for _, in := range t.instances { // Instances in one process may share memory.
			in.memoryKnown = false
		}
		return
	}
	step := fmt.Sprint(t.request, t.clock.jumped, digest(t.masked...))
	if t.careful || t.setsTimers || t.in.tangle != nil || !t.tried[step] {
		t.in.memoryKnown = false
	}
	t.tried[step] = true
}

// isAlone says that the call has nothing in its process to wait for.
func (t *turn) isAlone() bool { return len(t.callsOf(t.in)) == 1 && !t.hasStraggler() }

// unheard returns the calls of an instance that have neither replied nor a statement, this turn's first.
func (t *turn) unheard(in *instance) []*call {
	calls := slices.DeleteFunc(t.callsOf(in), func(c *call) bool { return !c.running() || c.held != nil || c.awaitsStore() })
	if i := slices.Index(calls, t.call); i > 0 {
		calls = slices.Insert(slices.Delete(calls, i, i+1), 0, t.call)
	}
	return calls
}

// claimable returns the connections with statements that no running call owns.
func (in *instance) claimable() []*link {
	return slices.DeleteFunc(slices.Clone(in.links), func(l *link) bool {
		return !slices.ContainsFunc(l.queue, func(q *queued) bool { return q.owner == nil || q.owner.ended() })
	})
}

// awaitQuiet waits for a while, and says whether every call of the instance has now replied, sent a
// statement, or begun to wait for another call.
func (t *turn) awaitQuiet(in *instance) (bool, error) {
	if process, is := in.process.(Transparent); is {
		return t.restAfterCode(process)
	}
	if len(t.unheard(in)) > len(in.claimable()) && (t.isAlone() || !in.can.Has(live.CanSettle)) {
		active, err := t.receive(in, longWait)
		if err == nil {
			_, err = t.serve(in, nil)
		}
		if err == nil && !active && in.can.Has(live.CanSettle) {
			return t.settle(in) // An event loop may have more to say only when it is asked.
		}
		return false, err
	}
	if in.can.Has(live.CanSettle) {
		return t.settle(in)
	}
	served, err := t.serve(in, nil)
	return !served, err
}

// settle asks a process to say when it can run no further. That counts only if we gave it nothing meanwhile.
func (t *turn) settle(in *instance) (quiet bool, err error) {
	in.reply = nil
	in.process.Send(live.Request{Op: live.Settle})
	links := len(in.links)
	quiet = true
	for active := true; active || in.reply == nil; {
		patience := longWait
		if in.reply != nil {
			patience = 0
		}
		active, err = t.receive(in, patience)
		if t.ctx.Err() != nil && in.reply == nil && len(in.claimable()) > 0 {
			return false, verdict.Gap("the gate blocks its event loop on a statement; with a client that is not async, make none of the gate's methods async: " +
				in.claimable()[0].queue[0].String())
		}
		if err != nil {
			return false, err
		}
		served, err := t.serve(in, nil)
		if err != nil {
			return false, err
		}
		quiet = quiet && !served
	}
	missing := len(t.unheard(in)) - len(in.claimable())
	switch {
	case !quiet || len(in.links) > links:
		return false, nil
	case missing <= 0:
		return true, nil
	case t.isAlone():
		return false, nil
	}
	return t.confirmWaiting(in, missing)
}

// confirmWaiting is for a process that has settled while some of its calls are silent. They may wait
// for each other, or for bytes that the kernel of a busy machine has yet to hand over. So the first
// time that calls are in such a state, they are given a while longer.
func (t *turn) confirmWaiting(in *instance, missing int) (bool, error) {
	waiting := t.callsOf(in)
	if missing == 1 && t.hasStraggler() && slices.Contains(t.unheard(in), t.call) { // The others are not why.
		waiting = []*call{t.call}
	}
	var calls []string
	for _, c := range waiting {
		calls = append(calls, c.request.String()+digest(c.masked...))
	}
	state := digest(append(calls, strconv.Itoa(missing))...)
	if t.tried[state] {
		return true, nil
	}
	for end := time.Now().Add(doubt); time.Now().Before(end); {
		active, err := t.receive(in, longWait)
		if err != nil || active {
			return false, err
		}
	}
	t.tried[state] = true
	return true, nil
}

// assign gives the new statements to calls. Only one call runs at a time, so they are nearly always
// this turn's. But a call that waited inside the process may have been woken by it.
func (t *turn) assign(in *instance) {
	links := in.claimable()
	t.sortLinks(links)
	if i := slices.IndexFunc(links, func(l *link) bool { return l.user == t.call }); i > 0 {
		own := links[i]
		links = slices.Insert(slices.Delete(links, i, i+1), 0, own)
	}
	unheard := t.unheard(in)
	for _, l := range links {
		var owner *call
		switch {
		case len(unheard) > 0:
			owner = unheard[0]
			unheard = unheard[1:]
		case !t.ended():
			owner = t.call
		}
		for _, q := range l.queue {
			if q.owner == nil || q.owner.ended() {
				q.owner = owner
			}
		}
		if owner != nil {
			l.user = owner
		}
	}
	if len(unheard) > 0 && in.tangle == nil {
		in.tangle = []string{t.label() + " began"}
	}
}

// tidyUp serves what a call that has ended leaves behind. A driver may roll back on a thread of its own.
func (t *turn) tidyUp() error {
	in := t.in
	left := func(l *link) bool { return l.user == t.call && l.holds() }
	for end := time.Now().Add(tidying); ; {
		_, err := t.serve(in, func(l *link, statement Statement) (Result, error) {
			result, err := t.runAside(l, statement)
			if result.Wrote {
				t.miss("a call replies before all of its writes are done, and the orders in which they may land are not covered; wait for this one: " + statement.String())
			}
			return result, err
		})
		if err != nil || in.can.Has(live.CanSettle) || !slices.ContainsFunc(in.links, left) || time.Now().After(end) {
			return err
		}
		if _, err := t.receive(in, longWait); err != nil {
			return err
		}
	}
}

// catchStrays serves what an instance has sent while none of its calls was running.
func (w *world) catchStrays(in *instance) error {
	if _, err := w.receive(in, 0); err != nil {
		return err
	}
	_, err := w.serve(in, w.runStray)
	return err
}

func (w *world) runStray(l *link, statement Statement) (Result, error) {
	result, err := w.runAside(l, statement)
	if !result.Prelude {
		w.miss("the gate sends statements outside its calls, as from a timer or a thread, and their races are not covered; " +
			"turn that off, and run the job from background instead: " + statement.String())
	}
	return result, err
}

// runAside runs a statement that is no step, or refuses it if it would wait.
func (w *world) runAside(l *link, statement Statement) (Result, error) {
	result, err := w.runWhole(l, statement)
	if err == nil && result.Blocked {
		result, err = w.refuse(l, statement)
		result.Wrote = true // For all we know, it would have.
	}
	return result, err
}
