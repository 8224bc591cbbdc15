package store

import (
	"regexp"
	"slices"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// A call's timeout may run out while its statement is on the way, or waits for a lock. The call then goes on,
// and perhaps gives up a lock, but the statement lands all the same. Such a straggler stays a statement of its
// call, even if the client hangs up, so it is tried before and after each one that the call sends next. The call
// does not end before it has landed, so that bounds.max-delay limits it too.

// noteOverdue finds the calls of an instance whose timers have come due while they wait for their stores.
func (w *world) noteOverdue(in *instance) error {
	if in.waits == "" || !in.can.Has(live.CanOverdue) {
		return nil
	}
	if err := w.tellTime(in); err != nil {
		return err
	}
	for _, c := range w.callsOf(in) {
		if !c.running() || c.held != nil {
			continue
		}
		response, err := w.askAside(in, live.Request{Op: live.Overdue, Call: c.request.Call}, nil)
		if err != nil {
			return err
		}
		c.overdue = response.Paused
	}
	return nil
}

// isTimeToGiveUp says that the call's timers fire next. That is before a statement which could take effect
// all the same or waits for a lock, and after any other has run, since a client only sometimes has to prepare one first.
func (c *call) isTimeToGiveUp() bool {
	return c.overdue && slices.ContainsFunc(c.pending(), func(q *queued) bool {
		if q.straggles && c.outage.how != "" {
			return false
		}
		if q.result != nil {
			return q.wasStep
		}
		statement, is := q.Statement.(Transactional)
		return !is || !statement.NeedsCommit() || q.Waits()
	})
}

// timeOut runs the timers of a call that is overdue, and says whether another call could get in before its stragglers.
func (t *turn) timeOut() (pauses bool, err error) {
	if t.outage.how != "" {
		return t.giveUp()
	}
	t.letStraggle("timed out")
	err = t.runCode(func() error {
		if process, is := t.in.process.(Transparent); !is {
			t.in.process.Send(live.Request{Op: live.Resume, Call: t.request.Call})
		} else if process.PastDeadline(t.request.Call) && t.isIdle() {
			t.timeOutSockets(process)
		}
		return nil
	})
	if !slices.ContainsFunc(t.pending(), func(q *queued) bool { return q.straggles && q.result == nil }) {
		return false, err
	}
	t.did = append(t.did, "times out before its statement is done")
	return len(t.callsOf(t.in)) > 1, err
}

// letStraggle returns the statements that the call has waited for until now.
func (t *turn) letStraggle(why string) []*queued {
	t.overdue = false
	t.learn(why)
	sent := slices.DeleteFunc(t.pending(), func(q *queued) bool { return q.straggles })
	for _, q := range sent {
		q.straggles = true
	}
	return sent
}

// timeOutSockets is for Go's clients of Redis, which hand their timeout and the deadline of a context to their socket,
// where no jump reaches them. The clients of PostgreSQL watch the context themselves.
func (t *turn) timeOutSockets(process Transparent) {
	for _, l := range t.socketsToRedis() {
		l.deserted = true
		if !process.TimeOutRead(l.conn.RemoteAddr()) {
			l.conn.Close() // The client then sees the end of its connection, which is the next best.
		}
	}
}

// socketsToRedis returns those on which this call alone waits.
func (t *turn) socketsToRedis() (links []*link) {
	for _, l := range t.in.links {
		if l.deserted || !slices.Equal(l.owners(), []*call{t.call}) {
			continue
		}
		if _, is := l.queue[0].Statement.(Transactional); !is {
			links = append(links, l)
		}
	}
	return links
}

// isIdle says that the call has neither replied nor sent anything since it timed out.
func (t *turn) isIdle() bool {
	return slices.Contains(t.unheard(t.in), t.call) && len(t.in.claimable()) == 0
}

func (c *call) hasStraggler() bool {
	return slices.ContainsFunc(c.pending(), func(q *queued) bool { return q.straggles })
}

// awaitsStore says that a call has a statement on which it has not given up.
func (c *call) awaitsStore() bool {
	return slices.ContainsFunc(c.pending(), func(q *queued) bool { return !q.straggles })
}

// port matches the end of an address in an error, which differs for each connection.
var port = regexp.MustCompile(`(127\.0\.0\.1):\d+`)

// hear takes what the process says of a call. Only after a pause can the call go on beside its stragglers.
func (c *call) hear(response live.Response) {
	response.Error = port.ReplaceAllString(response.Error, "$1")
	c.overdue = false
	if c.outage.tries == 0 || !response.Paused && !response.Blocked { // It may pause between two tries.
		c.outage = outage{}
	}
	if c.hasStraggler() && (!response.Paused || response.Blocked) {
		c.held = &response
	} else {
		c.reply = &response
	}
}

// releaseReply follows the answer to a statement.
func (c *call) releaseReply() {
	if c.held != nil && !c.hasStatement() {
		c.reply = c.held
		c.held = nil
	}
}

// takeBackStragglers is for a call that does nothing else, and so waits for them after all.
func (t *turn) takeBackStragglers() {
	if !t.isIdle() {
		return
	}
	for _, l := range t.in.links {
		for _, q := range l.queue {
			q.straggles = q.straggles && (q.owner != t.call || l.deserted)
		}
	}
}

// desert closes the gate's side of a connection that has stragglers, and says whether there are any.
func (l *link) desert() bool {
	if len(l.queue) == 0 || !l.queue[0].straggles {
		return false
	}
	l.queue = slices.DeleteFunc(l.queue, func(q *queued) bool { return !q.straggles })
	l.deserted = true
	l.conn.Close()
	return true
}
