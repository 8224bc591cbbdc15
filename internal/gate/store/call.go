package store

import (
	"slices"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// A call is an unfinished open, label, seal or background job.
type call struct {
	request live.Request
	// in is nil until the call has reached an instance, and again once it is answered.
	in *instance
	// reply is what the process last said of it. It is nil while the call runs or waits for its store.
	reply *live.Response
	// paused says that live knows of that reply, which is a pause of the gate's own.
	paused bool
	// answered says that the call has ended, and that a restart could still lose its reply.
	answered bool
	// overdue says that one of its timers has come due while it was running, and has yet to fire.
	overdue bool
	// timedOut says that it has heard of a timeout on a server. Any error then only fails it.
	timedOut bool
	// gaveUp says the same of a timeout of its client library, and outage has any more of those that are to come.
	gaveUp bool
	outage outage
	// held takes the place of reply until its stragglers have landed.
	held *live.Response

	// seen is all that it has learned, and masked is the same with the ids and times hidden.
	seen, masked []string
	sightings    []sighting
	// heardAt is the sum of the jumps when it learned its last line.
	heardAt time.Duration
	// streak counts the lines that it has learned in vain from the data as it is, while it shared its connection.
	streak int
	// reached is its progress, and state tells it from every other unfinished call of the same request.
	reached, state string
	// last is the response to its last step.
	last live.Response
}

func (c *call) running() bool { return c.in != nil && c.reply == nil }
func (c *call) ended() bool   { return c.reply != nil && !c.reply.Paused && !c.reply.Blocked }

// pending returns the statements that it has sent, and that are not answered yet.
func (c *call) pending() (own []*queued) {
	for _, l := range c.in.links {
		for _, q := range l.queue {
			if q.owner == c {
				own = append(own, q)
			}
		}
	}
	return own
}

func (c *call) hasStatement() bool { return c.pending() != nil }

func (w *world) callsOf(in *instance) []*call {
	return slices.DeleteFunc(slices.Clone(w.calls), func(c *call) bool { return c.in != in })
}

// forget drops some of the lines that the call has learned. It no longer matters where after
// some line it has read the clock.
func (c *call) forget(from, to, readBy int) {
	c.seen = slices.Delete(c.seen, from, to)
	c.masked = slices.Delete(c.masked, from, to)
	for i := range c.sightings {
		c.sightings[i].learned = min(c.sightings[i].learned, readBy)
	}
}
