package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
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

// nameState returns the State of a call that has just taken a step. The digest is spelled so that it
// cannot be taken for an id.
func (w *world) nameState(c *call, response live.Response) string {
	phase := fmt.Sprint(c.in == nil, response.Blocked, response.Choices, c.paused, c.sightings)
	if c.in != nil {
		for _, l := range w.ready(c) {
			phase += fmt.Sprint(l.queue[0].result != nil)
		}
	}
	base := strings.Map(func(r rune) rune { return r - '0' + 'ぁ' }, digest(append([]string{phase}, c.masked...)...))
	if strings.Contains(c.state, base) { // It has not moved.
		return c.state
	}
	for twin := 0; ; twin++ {
		c.state = fmt.Sprintf(`"@%s/%d"`, base, twin)
		if !slices.ContainsFunc(w.calls, func(other *call) bool { return other != c && other.label() == c.label() }) {
			return c.state
		}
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

// describe returns what an instance holds, apart from its calls.
func (w *world) describe(in *instance) (facts []string) {
	if w.remembers || in.memory != in.fresh {
		facts = append(facts, memoryLine+in.memory)
	}
	if in.waits != "" {
		facts = append(facts, "timers "+in.waits)
	}
	facts = append(facts, numbered("tangle", in.tangle)...)
	for _, l := range in.links {
		queue := l.owners()
		holding := l.session.Holds()
		if holding == (Holding{}) && len(queue) < 2 {
			continue
		}
		var owners []string
		for _, c := range queue {
			owner := c.label()
			if len(queue) > 1 {
				owner += fmt.Sprint(" to try ", w.linesToTry(c))
			}
			owners = append(owners, owner)
		}
		user := ""
		if l.user != nil && l.user.in == in {
			user = l.user.label()
		}
		name := fmt.Sprintf("a connection of %s for %v holds %s", user, owners, holding.Text)
		facts = append(append(facts, name), numbered(name, l.journal)...)
	}
	return facts
}

// ranked returns the workers in an order that does not depend on their numbers: first those with
// calls, in the order of the calls, and then the others by what they hold.
func (w *world) ranked() ([]*instance, error) {
	keys := map[*instance]string{}
	for _, in := range w.workers {
		if w.remembers {
			if err := w.readMemory(in); err != nil {
				return nil, err
			}
		}
		var labels []string
		for _, c := range w.callsOf(in) {
			labels = append(labels, c.label())
		}
		if labels != nil {
			keys[in] = "busy " + slices.Min(labels)
		} else {
			keys[in] = "idle " + w.names.Mask(w.sortLines(joinLines(w.describe(in))))
		}
	}
	return slices.SortedStableFunc(slices.Values(w.workers), func(a, b *instance) int { return cmp.Compare(keys[a], keys[b]) }), nil
}

// candidates returns the instances that a new call may reach. Of idle ones that are alike, one stands for all.
func (w *world) candidates() (candidates []*instance, err error) {
	ranked, err := w.ranked()
	for _, in := range ranked {
		alike := func(other *instance) bool {
			if len(w.callsOf(in))+len(w.callsOf(other)) > 0 {
				return false
			}
			return w.alike(joinLines(w.describe(in)), joinLines(w.describe(other)))
		}
		if !w.occupied(in) && !slices.ContainsFunc(candidates, alike) {
			candidates = append(candidates, in)
		}
	}
	return candidates, err
}

// busyAmong counts the candidates that have calls, if a free one could stand in for them.
func (w *world) busyAmong(candidates []*instance) int {
	if w.remembers {
		return 0
	}
	firstFree := slices.IndexFunc(candidates, func(in *instance) bool { return len(w.callsOf(in)) == 0 })
	return max(firstFree, 0)
}

// alike says whether two texts differ at most in the ticks of their times.
func (w *world) alike(a, b string) bool {
	if a == b {
		return true
	}
	both := w.names.Rename([]string{a, b})
	return both[0] == both[1]
}

// A picture is the facts of a state. Readable has those that a read can see.
type picture struct {
	readable, running []string
	timers            string
}

// without returns the picture once a call that was answered has gone.
func (p picture) without(c *call) picture {
	p.running = slices.DeleteFunc(slices.Clone(p.running), func(fact string) bool { return strings.HasPrefix(fact, c.label()+" ") })
	return p
}

func (w *world) picture() (picture, error) {
	if w.careful {
		if err := w.checkData(); err != nil {
			return picture{}, err
		}
	}
	for _, in := range w.workers {
		if err := w.readMemory(in); err != nil {
			return picture{}, err
		}
		if !w.remembers && in.memory != in.fresh {
			w.miss("the gate's memory changes only in rare histories, so races between it and the store were not looked for; " +
				"if it decides nothing, give the gate a dump that leaves it out")
		}
	}
	ranked, err := w.ranked()
	var running, readable []string
	timers := live.JoinTimers(w.data.timers)
	for i, in := range ranked {
		timers += " " + in.timers
		name := fmt.Sprint("instance ", i+1, ": ")
		for _, fact := range w.describe(in) {
			if strings.HasPrefix(fact, memoryLine) {
				readable = append(readable, fmt.Sprintf("instance-%d-%s", i+1, fact))
			} else {
				running = append(running, name+fact)
			}
		}
	}
	for _, c := range w.calls {
		running = append(running, fmt.Sprintf("%s is at instance %d", c.label(), slices.Index(ranked, c.in)+1))
		running = append(running, numbered(c.label(), c.seen)...)
	}
	return picture{append(readable, w.data.facts...), running, timers}, err
}

// dumpOfEarlier is dumpOf for a picture that may be from an earlier run, whose ids must not be taken for constants.
func (w *world) dumpOfEarlier(p picture) live.Response {
	w.names.Reset(slices.Concat(p.readable, p.running, w.data.facts, w.known())...)
	return w.dumpOf(p)
}

// known returns every text of the world's that may hold an id, apart from its data.
func (w *world) known() (texts []string) {
	for _, c := range w.calls {
		texts = append(texts, c.seen...)
	}
	for _, in := range w.workers {
		texts = append(texts, w.describe(in)...)
	}
	return texts
}

// bareName matches the name of an id that stands in JSON in place of a number.
var bareName = regexp.MustCompile(`(": ?)(<[^<>"]+>)`)

// dumpOf shows in full what a read can see, for the messages that name a field. The rest is a digest.
func (w *world) dumpOf(p picture) live.Response {
	shown := w.names.Rename(p.readable)
	groups := map[string][]any{}
	for _, fact := range shown {
		// A fact is mostly a name and then JSON, as with a table and a row.
		name, rest, _ := strings.Cut(fact, " ")
		var value any = rest
		if quoted := bareName.ReplaceAllString(rest, `$1"#$2"`); json.Valid([]byte(quoted)) {
			value = json.RawMessage(quoted)
		}
		groups[name] = append(groups[name], value)
	}
	state := map[string]any{"data": groups}
	if len(p.running) > 0 {
		state[live.UnfinishedKey] = digest(w.names.Rename(slices.Concat(p.running, p.readable))...)
	}
	text, _ := json.Marshal(state) // All of it is strings and valid JSON.
	return live.Response{State: string(text), Saw: digest(shown...), Timers: p.timers}
}

func joinLines(lines []string) string { return strings.Join(lines, "\n") }
