package live

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// A gate that reads its clock may only stamp a record, or it may decide by a threshold that nothing shows,
// as in `if now - started > 6 minutes`. So after a search, each step that read the clock is taken again
// after the longest jump. If all go as before, time decides nothing, and the search stands. If one does not,
// bisection finds the shortest jump that changes it, and the search starts again with that jump as a step.

// maxThresholds limits the jumps that every state is offered.
const maxThresholds = 4

// errThresholds has the search start again, by way of SlowDown.
var errThresholds = errors.New("the gate decides by its clock, so it needs a search in which time passes")

// timeText matches a time in the usual forms. One that it misses only costs a needless search.
var timeText = regexp.MustCompile(`\b\d{9,}(\.\d+)?|\d{4}-\d\d-\d\d([T ][\d:.]+)?|datetime\.date(time)?\([\d, ]+`)

// hiddenTime matches what stands for times in the dump of a driver that CanAge.
var hiddenTime = regexp.MustCompile(`(<|\\u003c)(time|deadline)(>|\\u003e)( old)?|,"` + AgedKey + `":"\w*"`)

// incidental matches what may differ after a jump though the gate has decided alike: the deadline of a
// timer that it has just set, the number of the instance that a call has reached, and what a store's driver
// works out from facts that include the ages, which is the names of ids and the digest of unfinished calls.
var incidental = regexp.MustCompile(`(due|instance) \d+|\\u003c[^\\]*\\u003e|,"` + UnfinishedKey + `":"\w*"`)

// roundSpans are the thresholds that can be told apart while real time runs on.
var roundSpans = []time.Duration{
	10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 7 * day, 30 * day, 90 * day, fence.LongWait,
}

const day = 24 * time.Hour

// jumps is what the gates of one supply have learned of its clock.
type jumps struct {
	mu                  sync.Mutex
	thresholds, offered []time.Duration
	declined, realTime  bool
}

// racesRealTime says that the gate decides by the real clock. A driver must then not answer from what it
// has saved, as that grows old by itself.
func (j *jumps) racesRealTime() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.realTime
}

func (j *jumps) add(spans []time.Duration, realTime bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.thresholds = distinct(slices.Concat(j.thresholds, spans))
	j.realTime = j.realTime || realTime
}

func (j *jumps) known() []time.Duration {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.thresholds
}

func (j *jumps) offer(span time.Duration, declined bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.declined = j.declined || declined
	if !slices.Contains(j.offered, span) {
		j.offered = append(j.offered, span)
	}
}

// AddJumps implements fence.Supply.
func (s *Supply) AddJumps(spans ...time.Duration) { s.jumps.add(spans, false) }

// Jumps implements fence.Supply.
func (s *Supply) Jumps() (spans []time.Duration, declined bool) {
	s.jumps.mu.Lock()
	defer s.jumps.mu.Unlock()
	return distinct(s.jumps.offered), s.jumps.declined
}

// missesJumps says that the supply has thresholds which this gate's search did not know.
func (g *Gate) missesJumps() bool { return !slices.Equal(g.thresholds, g.supply.jumps.known()) }

// findThresholds tries the steps that were taken before any jump.
func (g *Gate) findThresholds(ctx context.Context) error {
	if !g.can.Has(CanClock) {
		return nil
	}
	tried := map[any]bool{}
	for _, n := range g.nodes {
		if ctx.Err() != nil {
			sim.Abort(context.Cause(ctx))
		}
		// On a store each try is dear, so there the calls are only tried alone.
		if n.era != nil || n.chooser() != nil || g.sparesReads() && len(n.calls) > 0 {
			continue
		}
		if !tried[n.view] && (g.ages(n) || slices.ContainsFunc(n.records, func(r Response) bool { return r.Clock })) {
			tried[n.view] = true
			g.tryLater(n, nil)
		}
		for _, e := range n.edges {
			// What a step does depends on its own call and on the view, whichever other calls are unfinished.
			key := [2]any{n.view, e.move}
			if !tried[key] && e.to != nil && e.Kind != fence.Wait && slices.ContainsFunc(chosen(e), g.mayReadClock) {
				tried[key] = true
				g.tryLater(n, e)
			}
		}
	}
	if g.missesJumps() {
		return errThresholds
	}
	return nil
}

// chosen lists an edge, and those that follow it within its step once a choice is made.
func chosen(e *edge) []*edge {
	if e.response.Choices == 0 || e.to == nil {
		return []*edge{e}
	}
	return append([]*edge{e}, e.to.edges...)
}

// tryLater adds the first and the last threshold at which a step changes. With no edge, that is the look at the node.
func (g *Gate) tryLater(n *node, e *edge) {
	if len(g.supply.jumps.known()) > maxThresholds {
		return
	}
	t := g.trial(n, e)
	last := t.at(fence.LongWait)
	if last.declined || last == t.learned() {
		return
	}
	found := t.first(func(o outcome) bool { return o != t.at(0) })
	if last.shown != t.at(0).shown {
		found = append(found, t.first(func(o outcome) bool { return o.shown == last.shown })...)
	}
	found = slices.DeleteFunc(found, func(span time.Duration) bool { return slices.Contains(n.timers, span) })
	if len(found) > 0 {
		g.supply.jumps.add(append(found, fence.LongWait), g.can.Has(CanAge))
	}
}

// A trial takes the rest of one call from a node, after jumps of various lengths.
type trial struct {
	*Gate
	from     *node
	edges    []*edge
	outcomes map[time.Duration]outcome
}

// An outcome is how a trial went, with all times left out.
type outcome struct {
	// shown has the replies and the records.
	shown, dump string
	declined    bool
}

func (g *Gate) trial(n *node, e *edge) *trial {
	t := &trial{Gate: g, from: n, outcomes: map[time.Duration]outcome{}}
	if e != nil && e.to == n {
		t.edges = []*edge{e}
	} else if e != nil {
		t.edges = wholeCall(e)
	}
	return t
}

func outcomeOf(responses []Response, dump string) outcome {
	var shown strings.Builder
	for _, r := range responses {
		if r.Blocked { // How a driver words that depends on whether it had to try.
			r.Did = ""
		}
		fmt.Fprintln(&shown, r, r.Did)
	}
	timeless := func(text string) string {
		for _, pattern := range []*regexp.Regexp{incidental, timeText, hiddenTime} {
			text = pattern.ReplaceAllString(text, "")
		}
		return text
	}
	if hiddenTime.MatchString(dump) { // The order of a store's rows follows the names of their ids.
		parts := strings.FieldsFunc(timeless(dump), func(r rune) bool { return strings.ContainsRune("[],", r) })
		dump = strings.Join(slices.Sorted(slices.Values(parts)), ",")
	}
	return outcome{shown: timeless(shown.String()), dump: timeless(dump)}
}

// learned is the outcome that the search has seen.
func (t *trial) learned() outcome {
	var responses []Response
	end := t.from
	for _, e := range t.edges {
		responses = append(responses, e.response)
		end = e.to
	}
	return outcomeOf(append(responses, end.records...), end.dump)
}

// at plays the trial on the real gate.
func (t *trial) at(span time.Duration) outcome {
	if known, tried := t.outcomes[span]; tried {
		return known
	}
	defer t.takeTurn()()
	p := &plan{cautious: t.can.Has(CanAge) && span != fence.LongWait && span != 0}
	p.replay(t.Gate, t.from.path)
	if span > 0 {
		p.send(request(waitFor(span)), expectation{op: Advance, trail: p.trail})
	}
	first := len(p.requests)
	for _, e := range t.edges {
		p.ask(e)
		p.took(e)
	}
	p.node = nil
	p.look(t.Gate)
	responses := t.run(p)
	var result outcome
	switch last := lastOf(responses); {
	case last.Error != "":
		result.shown = "it broke down"
	case t.hasDump:
		result = outcomeOf(responses[first:len(responses)-1], last.State)
	default:
		result = outcomeOf(responses[first:], "")
	}
	result.declined = len(responses) >= first && responses[first-1].Unsupported
	t.outcomes[span] = result
	return result
}

// first returns the shortest jump whose outcome has changed, if there is one. The known deadlines are
// tried first, since most steps that change do so at one of those.
func (t *trial) first(changed func(outcome) bool) []time.Duration {
	if !changed(t.at(fence.LongWait)) {
		return nil
	}
	if t.can.Has(CanAge) {
		spans := distinct(slices.Concat(t.from.timers, roundSpans))
		first := sort.Search(len(spans)-1, func(i int) bool { return changed(t.at(spans[i])) })
		return []time.Duration{spans[first]}
	}
	const tick = time.Millisecond
	for _, span := range slices.Concat(t.from.timers, t.supply.jumps.known()) {
		if changed(t.at(span)) && !changed(t.at(span-tick)) {
			return []time.Duration{span}
		}
	}
	ticks := sort.Search(int(fence.LongWait/tick), func(i int) bool { return changed(t.at(time.Duration(i) * tick)) })
	return []time.Duration{time.Duration(max(1, ticks)) * tick}
}
