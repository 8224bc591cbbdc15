package store

import (
	"slices"
	"strings"
	"time"
)

// Calls that spin on one connection must take turns, so none of them can be run on alone. They are taken to
// be blocked once each has tried a whole round on the data as it is.

// A streak is the last lines that a call has learned from the same data at the same time.
type streak struct {
	facts  []string
	jumped time.Duration
	lines  int
}

// streakOf is 0 if anything has changed since the call's last line.
func (w *world) streakOf(c *call) int {
	if c.streak.jumped != w.clock.jumped || !slices.Equal(c.streak.facts, w.data.facts) {
		return 0
	}
	return c.streak.lines
}

// linesToTry counts those of its round that a spinning call has yet to try on the data as it is. It is -1 for any other call.
func (w *world) linesToTry(c *call) int {
	if round, _ := w.round(c); round != nil {
		return max(0, len(round)-w.streakOf(c))
	}
	return -1
}

// queuesInVain says that the call shares its connection with others, and that none of them has anything left to try.
func (t *turn) queuesInVain() bool {
	return slices.ContainsFunc(t.in.links, func(l *link) bool {
		owners := l.owners()
		mayGoOn := func(c *call) bool {
			first := slices.IndexFunc(l.queue, func(q *queued) bool { return q.owner == c })
			round, _ := t.round(c)
			return t.linesToTry(c) != 0 || !strings.HasPrefix(round[0], t.timeless(asked(l.queue[first])))
		}
		return len(owners) > 1 && slices.Contains(owners, t.call) && !slices.ContainsFunc(owners, mayGoOn)
	})
}
