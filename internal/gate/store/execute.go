package store

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// ready returns the connections on which a statement of the call can run, in an order that repeats.
func (w *world) ready(c *call) (links []*link) {
	for _, l := range c.in.links {
		if len(l.queue) > 0 && l.queue[0].owner == c && !l.queue[0].Waits() {
			links = append(links, l)
		}
	}
	w.sortLinks(links)
	return links
}

func (w *world) sortLinks(links []*link) {
	slices.SortStableFunc(links, func(a, b *link) int {
		return cmp.Compare(w.names.Mask(a.nameFirst()), w.names.Mask(b.nameFirst()))
	})
}

// nameFirst tells a straggler from the next try of the same statement.
func (l *link) nameFirst() string { return fmt.Sprint(l.queue[0], " ", l.queue[0].straggles) }

// effortless returns a connection whose first statement is private, or has run already.
func (t *turn) effortless(links []*link) (*link, error) {
	for _, l := range links {
		if l.queue[0].result != nil {
			return l, nil
		}
		if private, err := t.isPrivate(l.queue[0]); private || err != nil {
			return l, err
		}
	}
	return nil, nil
}

// execute runs a connection's first statement as far as it goes.
func (t *turn) execute(l *link) error {
	head := l.queue[0]
	private, err := t.isPrivate(head)
	if err == nil {
		err = t.readData()
	}
	if err != nil {
		return err
	}
	followers := t.followers(l)
	result, err := t.run(l, head)
	if err != nil {
		return err
	}
	t.miss(result.Gap)
	t.wrote = t.wrote || result.Wrote
	t.timedOut = t.timedOut || result.TimedOut
	again := head.begun && result.Blocked
	head.begun = true
	if !result.Blocked && !result.Unfinished {
		head.result = &result
		head.wasStep = !private && !result.Prelude
	}
	if !private || result.Blocked {
		t.did = append(t.did, t.names.Mask(result.Did))
	}
	if result.Blocked && !head.Waits() {
		// The store cannot tell when it is worth another try, so this step ends here.
		t.reply = &live.Response{Blocked: true}
	}
	if result.Prelude && !private {
		t.preludes++
	}
	if result.Clock {
		t.traffic = append(t.traffic, t.clock.jumped.String())
	}
	if again || !result.Blocked && (private || result.Prelude) {
		return nil
	}

	// Any write may have stamps. Whether it has read the clock must not count, since the server's planner
	// does that on some runs and not on others.
	if result.Wrote || l.session.Holds().Unseen {
		if err := t.tick(); err != nil {
			return err
		}
	}
	// Where the store is as it was, the call goes on as if it had just been woken.
	idle := result.Earlier || result.Glance
	t.acted = t.acted || !idle
	t.woken = t.woken || idle
	t.holdsTime = t.holdsTime || result.Glance
	line := t.sortLines(result.Saw)
	t.traffic = append(t.traffic, t.names.Mask(asked(head)+line))
	if !result.Opaque {
		line = asked(head) + "\n" + line
	}
	if !result.Blocked && !l.forsaken && line != "" { // A commit that we have added tells the call nothing.
		t.learn(line)
	}
	return t.record(l, followers, result)
}
