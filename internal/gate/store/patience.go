package store

import (
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/model/fence"
)

// A client library may give up on a statement by itself, as at its socket's timeout. Most services have such a
// timeout on every statement, and a jump of the clock for each would copy the whole search. So it is a fault
// that takes no time. What follows is as after any timeout, but the client may also try again, and a statement
// on a connection that it has closed may never arrive.

// maxTries ends the timeouts of a client that tries again for ever.
const maxTries = 16

const wholeAndImpatient = "a client library has a timeout, which cannot run out within a whole call; " +
	"set bounds.overlap=1 in place of --whole-calls or fencetest.WholeCalls(), or set faults.timeouts=0"

// An outage is a run of timeouts on one statement.
type outage struct {
	how fence.Timeout
	// statement is the last of those that the call had sent, with the ids and the times hidden.
	statement string
	// tries counts those that have timed out, and most is how many fit into the longest delay.
	tries, most int
}

// patience returns how long the client of a call will wait for the statement that it has sent, or 0 if it will not
// give up within the longest delay. The first answer stands for all runs of the same code.
func (t *turn) patience() (time.Duration, error) {
	if t.in == nil || !t.in.can.Has(live.CanTimeOut) || !t.running() || t.overdue || t.lastSent() == nil {
		return 0, nil
	}
	run := t.request.String() + digest(t.masked...)
	known, is := t.patiences.Load(run)
	if !is {
		span, err := t.askPatience()
		if err != nil {
			return 0, err
		}
		known, _ = t.patiences.LoadOrStore(run, span)
	}
	if span := known.(time.Duration); t.maxDelay == 0 || span <= t.maxDelay {
		return span, nil
	}
	return 0, nil
}

func (t *turn) askPatience() (time.Duration, error) {
	process, is := t.in.process.(Transparent)
	if !is {
		response, err := t.askAside(t.in, live.Request{Op: live.Patience, Call: t.request.Call}, nil)
		return live.FirstTimer(response.Timers), err
	}
	if links := t.socketsToRedis(); links != nil {
		return process.Patience(links[0].conn.RemoteAddr()), nil
	}
	return 0, nil
}

// lastSent returns the last statement that the call waits for and that has yet to run, if any.
func (t *turn) lastSent() *queued {
	for _, q := range slices.Backward(t.pending()) {
		if !q.straggles && q.result == nil {
			return q
		}
	}
	return nil
}

// wordLastSent hides its ids and times, and is empty if there is none.
func (t *turn) wordLastSent() string {
	if q := t.lastSent(); q != nil {
		return t.timeless(q.String())
	}
	return ""
}

// beginOutage has the call's client give up as soon as it can. After a jump in a trial, it may no longer be able to.
func (t *turn) beginOutage(how fence.Timeout) error {
	span, err := t.patience()
	if span == 0 {
		return err
	}
	t.overdue = true
	t.outage = outage{how: how, most: maxTries}
	if how == fence.Once {
		t.outage.most = 1
	} else if t.maxDelay > 0 {
		t.outage.most = min(maxTries, int(t.maxDelay/span))
	}
	return nil
}

// followOutage has the next try of the same statement time out too. Any other statement ends the outage.
func (t *turn) followOutage() {
	if t.outage.tries == 0 {
		return
	}
	switch t.wordLastSent() {
	case "":
	case t.outage.statement:
		t.overdue = true
	default:
		t.outage = outage{}
	}
}

// giveUp is timeOut for a client's own timeout.
func (t *turn) giveUp() (pauses bool, err error) {
	first := t.outage.tries == 0
	lost := !first || t.outage.how == fence.WithNoEffect
	t.gaveUp = true
	t.woken = true
	t.outage.statement = t.wordLastSent()
	t.outage.tries++
	if t.outage.tries == t.outage.most {
		t.outage = outage{}
	}
	sent := t.letStraggle("gave up")
	if first {
		t.did = append(t.did, "its client gives up on "+t.names.Mask(sent[0].String()))
	}
	err = t.runCode(func() error {
		if process, is := t.in.process.(Transparent); is {
			t.timeOutSockets(process)
		} else {
			t.in.process.Send(live.Request{Op: live.TimeOut, Call: t.request.Call})
		}
		return nil
	})
	if err == nil {
		err = t.leaveBehind(sent, lost)
	}
	if !sent[0].straggles { // The client waits for it after all, and so does not try again.
		t.outage = outage{}
	}
	lands := slices.ContainsFunc(t.pending(), func(q *queued) bool { return slices.Contains(sent, q) && q.result == nil })
	return lands && len(t.callsOf(t.in)) > 1, err
}

// leaveBehind deals with the statements whose connection the client has closed. On an open one, they are only late.
func (t *turn) leaveBehind(sent []*queued, lost bool) error {
	if _, err := t.receive(t.in, 0); err != nil { // The call may have been heard before the end of its connection.
		return err
	}
	defer t.releaseReply()
	for _, l := range slices.Clone(t.in.links) {
		if !l.deserted || !slices.Contains(sent, l.queue[0]) {
			continue
		}
		l.forsaken = true
		if lost {
			if err := t.hangUp(t.in, l); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayHaveActed says that a reply which denies any effect cannot be taken at its word. The client may have tried
// again, and met what its first try had done. To the caller, that is a call which has failed and was sent again.
func (c *call) mayHaveActed(reply live.Response) bool {
	return c.gaveUp && (reply.Declined || reply.Result == string(fence.Duplicate) || reply.Result == string(fence.Reject))
}
