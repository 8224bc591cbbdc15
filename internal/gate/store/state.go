package store

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// The state of a world is its committed data, the memory of each instance, what each unfinished call
// has learned, and what each connection holds. All of it goes into one dump, so that an id gets the
// same name wherever it stands, and so that instances can be named by what they do and not by their
// numbers. A call's own State then only has to tell it from the other calls.

func digest(lines ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(lines, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// label names a call in the dump.
func (c *call) label() string { return c.request.String() + strings.Trim(c.state, `"`) }

// nameState gives a call that has just taken a step its State.
func (w *world) nameState(c *call, response live.Response) {
	var results []bool
	if c.in != nil {
		for _, l := range w.ready(c) {
			results = append(results, l.queue[0].result != nil)
		}
	}
	c.name(c.progress(response, results), w.calls)
}

// progress is equal for two calls that have come equally far, but for their ids. Results says of each
// statement that is ready whether it has run. The digest is spelled so that it cannot be taken for an id.
func (c *call) progress(response live.Response, results []bool) string {
	phase := fmt.Sprint(c.in == nil, response.Blocked, response.Choices, c.paused, c.sightings, results)
	return strings.Map(func(r rune) rune { return r - '0' + 'ぁ' }, digest(append([]string{phase}, c.masked...)...))
}

// name sets the State of a call that has come so far. A number tells it from the others that have too.
func (c *call) name(progress string, calls []*call) {
	if c.reached == progress {
		return
	}
	c.reached = progress
	isTwin := func(other *call) bool { return other.request.Call != c.request.Call && other.label() == c.label() }
	for twin := 0; twin == 0 || slices.ContainsFunc(calls, isTwin); twin++ {
		c.state = fmt.Sprintf(`"@%s/%d"`, progress, twin)
	}
}

// followers returns the other connections whose future depends on what a statement does.
func (w *world) followers(running *link) map[*link]Holding {
	var followers map[*link]Holding
	for _, in := range w.workers {
		for _, l := range in.links {
			if holding := l.session.Holds(); l != running && holding.Follows != FollowsNothing {
				if followers == nil {
					followers = map[*link]Holding{}
				}
				followers[l] = holding
			}
		}
	}
	return followers
}

// record adds a statement that has just run to the journals. What an open transaction has written and
// locked follows from its statements, and from the time and the committed data at which each of them ran.
func (t *turn) record(l *link, followers map[*link]Holding, result Result) error {
	entry := func(role string) string {
		return joinLines(slices.Concat([]string{fmt.Sprint(role, " after ", t.clock.jumped, " ", t.request)}, numbered("knew", t.seen), t.data.facts))
	}
	if l.session.Holds().Unseen {
		l.journal = append(l.journal, entry("ran"))
	}
	for follower, before := range followers {
		freed := follower.session.Holds() != before // It has waited, and goes on at this time.
		if before.Follows == FollowsAll || result.Wrote || freed {
			if err := t.readData(); err != nil {
				return err
			}
			follower.journal = append(follower.journal, entry("meanwhile"))
		}
	}
	return nil
}

// numbered makes facts of a list whose entries are sets of lines. Each line is a fact of its own, since
// rows that differ only in their ids cannot be put in an order before those are renamed.
func numbered(name string, entries []string) (facts []string) {
	for i, entry := range entries {
		prefix := name + " " + strconv.Itoa(i) + ": "
		for line := range strings.SplitSeq(entry, "\n") {
			facts = append(facts, prefix+line)
		}
	}
	return facts
}

// describe returns what an instance holds, apart from its memory and its calls.
func (w *world) describe(in *instance) (facts []string) {
	if in.waits != "" {
		facts = append(facts, "timers "+in.waits)
	}
	for _, c := range w.callsOf(in) {
		if c.streak > 0 {
			facts = append(facts, fmt.Sprint(c.label(), " has tried ", c.streak))
		}
		if c.overdue {
			facts = append(facts, c.label()+" is overdue")
		}
		if c.outage.how != "" {
			facts = append(facts, fmt.Sprint(c.label(), " times out ", c.outage.how, c.outage.tries))
		}
		if c.held != nil {
			facts = append(facts, c.label()+" "+c.held.String())
		}
	}
	facts = append(facts, numbered("tangle", in.tangle)...)
	for _, l := range in.links {
		queue := l.owners()
		holding := l.session.Holds()
		if l.forsaken {
			facts = append(facts, fmt.Sprint(queue[0].label(), " has left ", len(l.queue), " from ", asked(l.queue[0])))
		}
		if holding == (Holding{}) && len(queue) < 2 {
			continue
		}
		var owners []string
		for _, c := range queue {
			owners = append(owners, c.label())
		}
		user := ""
		if l.user != nil && l.user.in == in {
			user = l.user.label()
		}
		name := fmt.Sprintf("a connection of %s for %v holds %s", user, owners, holding.Text)
		if len(queue) > 0 && len(queue[0].pending()) > len(l.queue) { // What the call has learned does not tell which of its statements this is.
			name += " at " + asked(l.queue[0])
		}
		facts = append(append(facts, name), numbered(name, l.journal)...)
	}
	return facts
}

func joinLines(lines []string) string { return strings.Join(lines, "\n") }
