package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"
	"time"
)

const (
	// longWait is how often a wait looks whether its time is up.
	longWait = 50 * time.Millisecond
	// spareLinks is how many connections of its earlier gates an instance may keep. A pool that
	// outlives the gates keeps using its own, and the pools that were dropped are closed.
	spareLinks = 8
	// maxQueue limits the statements that one connection may have waiting.
	maxQueue = 100_000
)

// A link is a connection of an instance to one of its stores.
type link struct {
	conn    *net.TCPConn
	kind    string
	session Session
	unread  []byte
	queue   []*queued
	usedAt  int
	closed  bool
	// deserted says that the gate has closed it, and that only stragglers are left in the queue.
	deserted bool
	// forsaken says that its client did so at its own timeout. The call then learns nothing of them.
	forsaken bool

	// user is the last call that had a statement on it.
	user *call
	// journal has what the session's Holding leaves unseen.
	journal []string
}

// A queued statement has been sent by the gate, and is not answered yet.
type queued struct {
	Statement
	// owner is nil until the step in which it came has ended, and for good if no call sent it.
	owner *call
	// begun says that it has been blocked or unfinished.
	begun bool
	// straggles says that its call has timed out, and no longer waits for it.
	straggles bool
	// result is set once it has run, if the gate must not hear of that yet.
	result *Result
	// wasStep says that it was neither private nor a prelude.
	wasStep bool
}

func (l *link) holds() bool { return l.session.Holds() != Holding{} }

// owners lists the calls that have a statement waiting, in their order.
func (l *link) owners() (owners []*call) {
	for _, q := range l.queue {
		if q.owner != nil {
			owners = append(owners, q.owner)
		}
	}
	return slices.Compact(owners)
}

// receive takes in what an instance has sent, waiting for the first of it. It says whether there was anything.
func (w *world) receive(in *instance, patience time.Duration) (active bool, err error) {
	if w.ctx.Err() != nil {
		return false, context.Cause(w.ctx)
	}
	active, err = w.takeReplies(in)
	if err != nil {
		return false, err
	}
	if active {
		patience = 0
	}
	links := slices.DeleteFunc(slices.Clone(in.links), func(l *link) bool { return l.deserted })
	var sockets []syscall.Conn
	for _, l := range links {
		sockets = append(sockets, l.conn)
	}
	for _, listener := range in.listeners {
		sockets = append(sockets, listener)
	}
	ready, err := w.bell.wait(sockets, patience)
	if err != nil {
		return false, err
	}
	for _, i := range ready {
		var got bool
		if i < len(links) {
			got, err = w.readFrom(in, links[i])
		} else {
			got, err = w.accept(in, i-len(links))
		}
		if err != nil {
			return false, err
		}
		active = active || got
	}
	replied, err := w.takeReplies(in)
	return active || replied, err
}

func (w *world) accept(in *instance, store int) (bool, error) {
	listener := in.listeners[store]
	_ = listener.SetDeadline(readDeadline()) // If it fails, so does the accept.
	conn, err := listener.AcceptTCP()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	w.uses++
	l := &link{conn: conn, kind: w.Servers[store].Kind(), session: w.databases[store].Accept(), usedAt: w.uses}
	if onlooker, ok := l.session.(Onlooker); ok && in == w.reader {
		onlooker.LookOn()
	}
	in.links = append(in.links, l)

	old := slices.DeleteFunc(slices.Clone(in.links), func(l *link) bool { return l.usedAt > in.builtAt })
	if len(old) > spareLinks {
		err = w.hangUp(in, slices.MinFunc(old, func(a, b *link) int { return a.usedAt - b.usedAt }))
	}
	return true, err
}

func (w *world) readFrom(in *instance, l *link) (bool, error) {
	if l.closed {
		return false, nil
	}
	l.unread = slices.Grow(l.unread, 4<<10)
	_ = l.conn.SetReadDeadline(readDeadline()) // If it fails, so does the read.
	n, err := l.conn.Read(l.unread[len(l.unread):cap(l.unread)])
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return false, nil
	case err != nil && l.desert():
		return true, nil
	case err != nil:
		return true, w.hangUp(in, l)
	}
	w.uses++
	l.usedAt = w.uses
	l.unread = l.unread[:len(l.unread)+n]
	parsed := 0
	for parsed < len(l.unread) {
		statement, size, err := l.session.Parse(l.unread[parsed:])
		if err != nil {
			return true, fmt.Errorf("cannot take what the gate sent to %s: %w", l.kind, err)
		}
		if statement == nil {
			break
		}
		parsed += size
		if last, is := statement.(Transactional); is && last.IsFarewell() && l.desert() {
			return true, nil
		}
		if valued, must := w.translates(in, statement); must {
			valued.ChangeValues(w.toStores(in))
		}
		l.queue = append(l.queue, &queued{Statement: statement})
	}
	if len(l.queue) > maxQueue {
		return true, fmt.Errorf("the gate sent over %d statements to %s at once, which is the limit", maxQueue, l.kind)
	}
	l.unread = slices.Delete(l.unread, 0, parsed)
	return true, nil
}

func (w *world) hangUp(in *instance, l *link) error {
	in.links = slices.DeleteFunc(in.links, func(other *link) bool { return other == l })
	w.meddled = w.meddled || l.holds()
	l.closed = true
	l.queue = nil
	l.conn.Close()
	return l.session.Close(w.ctx)
}

// A runner deals with a statement that no call owns.
type runner func(*link, Statement) (Result, error)

// serve answers the statements that no call owns, and says whether there were any. The private ones
// simply run. The others are left to shared, and stay where they are if that is nil.
func (w *world) serve(in *instance, shared runner) (served bool, err error) {
	for _, l := range slices.Clone(in.links) {
		for len(l.queue) > 0 && l.queue[0].owner == nil {
			head := l.queue[0]
			private, err := w.isPrivate(head)
			var result Result
			switch {
			case err != nil:
			case private:
				result, err = w.run(l, head)
			case shared != nil:
				result, err = shared(l, head)
			}
			if err != nil {
				return served, err
			}
			if result.Blocked || !private && shared == nil {
				head.begun = head.begun || result.Blocked
				break
			}
			served = true
			if err := w.respond(in, l, result); err != nil {
				return served, err
			}
		}
	}
	return served, nil
}

func (w *world) isPrivate(q *queued) (bool, error) {
	if q.begun {
		return false, nil
	}
	return q.Private(w.ctx)
}

func (w *world) run(l *link, statement Statement) (Result, error) {
	result, err := statement.Run(w.ctx)
	w.stale = w.stale || result.Wrote
	w.readClock = w.readClock || result.Clock
	w.meddled = w.meddled || result.Meddles || result.Wrote || result.Blocked
	if l.journal != nil && !l.holds() {
		l.journal = nil
	}
	return result, err
}

// respond gives the gate the result of a connection's first statement.
func (w *world) respond(in *instance, l *link, result Result) error {
	if l.closed { // A client may hang up at a timeout.
		return nil
	}
	if valued, must := w.translates(in, l.queue[0].Statement); must && len(result.Reply) > 0 {
		result.Reply = valued.ChangeReply(result.Reply, w.fromStores(in))
	}
	l.queue = l.queue[1:]
	var err error
	if len(result.Reply) > 0 && !l.deserted {
		deadline, _ := w.ctx.Deadline()
		_ = l.conn.SetWriteDeadline(deadline) // If it fails, so does the write.
		_, err = l.conn.Write(result.Reply)
	}
	if err != nil || result.Hangup || l.deserted && len(l.queue) == 0 {
		return w.hangUp(in, l)
	}
	return nil
}
