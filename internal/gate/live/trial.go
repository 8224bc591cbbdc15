package live

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/fencesim/fencesim/model/fence"
)

// tick is the shortest jump.
const tick = time.Millisecond

var (
	digits = regexp.MustCompile(`\d+`)
	// madeUp matches the numbers in names such as sa_savepoint_7, which drivers take from a counter or a thread.
	madeUp = regexp.MustCompile(`[A-Za-z_]\d+`)
)

// A trial takes some known steps again after a jump, to see whether its length makes a difference.
type trial struct {
	*Gate
	// before leads to the node at which the clock jumps, and steps follow that.
	before   *trail
	from     *node
	steps    []*edge
	outcomes map[time.Duration]*outcome
	// drift is the result of drifts, once that has been asked.
	drift *drift
}

// An outcome is how a trial went.
type outcome struct {
	// responses are those to the steps, and then to the reads.
	responses []Response
	dump      string
	declined  bool
}

// trial returns that of the rest of one call.
func (g *Gate) trial(n *node, e *edge) *trial { return g.trialOf(n.path, n, wholeCall(e)) }

func (g *Gate) trialOf(before *trail, from *node, steps []*edge) *trial {
	learned := &outcome{}
	end := from
	for _, e := range steps {
		if e.Kind != fence.Wait {
			learned.responses = append(learned.responses, e.response)
		}
		end = e.to
	}
	learned.responses = append(learned.responses, end.records...)
	learned.dump = end.dump
	return &trial{g, before, from, steps, map[time.Duration]*outcome{0: learned}, nil}
}

// at plays the trial on the real gate.
func (t *trial) at(span time.Duration) *outcome {
	if t.outcomes[span] == nil {
		t.outcomes[span] = t.play(span, false)
	}
	return t.outcomes[span]
}

// play jumps before the first step, or before each.
func (t *trial) play(span time.Duration, beforeEach bool) *outcome {
	defer t.takeTurn()()
	p := &t.scratch
	p.begin(cursor{})
	p.replay(t.Gate, t.before)
	first := len(p.requests)
	jump := func() { p.send(request(waitFor(span)), expectation{op: Advance, trail: p.trail}) }
	jump()
	for i, e := range t.steps {
		if beforeEach && i > 0 && e.choice == 0 {
			jump()
		}
		p.ask(e)
		p.took(e)
	}
	p.node = nil
	last := len(p.requests) - 1
	p.look(t.Gate)

	responses := slices.Clone(t.run(p))
	if len(responses) == len(p.requests) && t.ends() && responses[last].Paused {
		responses = append(responses[:last+1], t.finish(p, last, responses[last])...)
	}
	result := &outcome{}
	for i, response := range responses {
		switch op := p.requests[i].Op; {
		case i < first:
		case op == Dump && response.Error == "":
			result.dump = response.State
		case op == Advance && response.Error == "":
			result.declined = result.declined || response.Unsupported
		default:
			result.responses = append(result.responses, response)
		}
	}
	return result
}

// ends says that the last of the trial's steps has ended its call.
func (t *trial) ends() bool { return len(t.steps) > 0 && t.steps[len(t.steps)-1].left == nil }

// finish runs a call on alone that takes more steps after a jump than before, and returns a fresh look.
func (t *trial) finish(p *plan, last int, response Response) []Response {
	resume := Request{Op: Resume, Call: p.requests[last].Call}
	expected := p.expected[last]
	for i := 0; i < maxLoop && response.Paused && !response.Blocked; i++ {
		resume.Chosen = response.Choices > 0
		p = &plan{cursor: p.cursor, earlier: p}
		p.send(resume, expected)
		response = lastOf(t.run(p))
	}
	if response.Error != "" {
		return []Response{response}
	}
	p = &plan{cursor: p.cursor, earlier: p}
	p.look(t.Gate)
	return t.run(p)
}

// gist is what a response decides, without the words, which may hold a time.
func gist(r Response) Response {
	if r.Error != "" {
		return Response{Error: "an error"}
	}
	g := Response{
		Result: r.Result, Status: r.Status, Auths: r.Auths, Compensations: r.Compensations, Choices: r.Choices,
		Declined: r.Declined, Paused: r.Paused && !r.Blocked, Blocked: r.Blocked, Failed: r.Failed, Unsupported: r.Unsupported,
	}
	if r.Broken != "" {
		g.Broken = "its invariant"
	}
	return g
}

func (o *outcome) decidesAs(other *outcome) bool {
	return slices.EqualFunc(o.responses, other.responses, func(a, b Response) bool { return gist(a) == gist(b) })
}

// decidesAlike says that the replies and the records are the same after two jumps.
func (t *trial) decidesAlike(a, b time.Duration) bool { return t.at(a).decidesAs(t.at(b)) }

// goesAlike says that all else is the same too, but for the values of times.
func (t *trial) goesAlike(a, b time.Duration) bool {
	first, second := t.at(a), t.at(b)
	alike := func(a, b string) bool { return a == b || t.timeless(a) == t.timeless(b) }
	// How a driver words that a call is blocked depends on whether it had to try.
	wordsAlike := func(a, b Response) bool {
		didAlike := a.Did == b.Did || alike(madeUp.ReplaceAllString(a.Did, ""), madeUp.ReplaceAllString(b.Did, ""))
		return alike(a.Outcome, b.Outcome) && (a.Blocked || didAlike)
	}
	if !first.decidesAs(second) || !slices.EqualFunc(first.responses, second.responses, wordsAlike) {
		return false
	}
	return first.dump == second.dump || alike(first.dump, second.dump) && slices.Equal(t.renewed(a), t.renewed(b))
}

// renewed says of each stamp in the dump whether a jump has changed it, as a step may renew a lease only once
// that is old. A stamp may be in whole seconds, so a shorter jump would not show it.
func (t *trial) renewed(span time.Duration) (changed []bool) {
	was := t.skeletonOf(t.at(0).dump).stamps
	if was == nil {
		return nil
	}
	is := t.skeletonOf(t.at(max(span, time.Second)).dump).stamps
	for i := 0; len(is) == len(was) && i < len(is); i++ {
		changed = append(changed, is[i] != was[i])
	}
	return changed
}

// changes finds each jump between two that does not go as a tick less does, up to a number of them. It tries
// the likely ones first, and otherwise bisects. So it misses a change that is undone before the next jump that it tries.
func (t *trial) changes(low, high time.Duration, alike func(a, b time.Duration) bool, most int) []time.Duration {
	switch {
	case most <= 0 || alike(low, high):
		return nil
	case high-low <= tick && t.at(high).declined:
		return nil
	case high-low <= tick:
		return []time.Duration{high}
	}
	middle := (low + (high-low)/2).Truncate(tick)
	for _, likely := range slices.Concat(t.likely(), t.wakes) {
		if low < likely && likely <= high {
			middle = min(likely, high-tick)
			break
		}
	}
	found := t.changes(low, middle, alike, most)
	return append(found, t.changes(middle, high, alike, most-len(found))...)
}

// likely lists the deadlines that are known, and what the last jump has left of them.
func (t *trial) likely() []time.Duration {
	known := t.supply.jumps.known().thresholds
	spans := slices.Concat(t.from.timers, known)
	for _, span := range known {
		if era := t.from.era; era != nil && era.span < span && span != fence.LongWait {
			spans = append(spans, span-era.span)
		}
	}
	return slices.DeleteFunc(spans, func(span time.Duration) bool { return span == fence.LongWait })
}

// kinds has one for each record that the trial may meet. They are the same for one input on like records, whichever generation those are of.
func (t *trial) kinds() (kinds []string) {
	jumps := t.from.era.jumps()
	if t.onStore() {
		jumps = 0
	}
	step, records := "a look", t.from.records
	if len(t.steps) > 0 {
		// Which instance a call reaches is no other kind.
		first := t.steps[0]
		e := first
		if first.response.Busy > 0 && len(t.steps) > 1 {
			e = t.steps[1]
		}
		if i := slices.Index(t.generations, e.Gen); i >= 0 {
			records = records[i : i+1]
		}
		step = fmt.Sprint(e.Kind, e.Answer, e.Action, first.resume, e.to.data() == t.from.data(), gist(e.response))
	}
	for _, r := range records {
		kinds = append(kinds, fmt.Sprint(step, jumps, gist(r)))
	}
	return distinct(kinds)
}

// effects words each difference that the longest jump makes, whichever generation it is in.
func (t *trial) effects() (effects []string) {
	was, is := t.at(0), t.at(fence.LongWait)
	if is.declined || t.goesAlike(0, fence.LongWait) {
		return nil
	}
	for i := range min(len(was.responses), len(is.responses)) {
		// To be blocked is the effect of another call.
		if before, after := gist(was.responses[i]), gist(is.responses[i]); before != after && !after.Blocked {
			effects = append(effects, fmt.Sprint(before, " becomes ", after))
		}
	}
	before, after := t.tally(was.dump), t.tally(is.dump)
	for field, value := range t.steadyDifferences(0, fence.LongWait) {
		// A row that has only moved up in its list is no effect.
		if effect := t.becomes(field, value); value == "" || after[effect] > before[effect] {
			effects = append(effects, digits.ReplaceAllString(effect, ""))
		}
	}
	return effects
}

func (t *trial) becomes(field, value string) string {
	return t.timeless(digits.ReplaceAllString(field, "") + " becomes " + value)
}

// tally counts the values of a dump's fields, wherever they stand in their lists.
func (t *trial) tally(dump string) map[string]int {
	counts := map[string]int{}
	for field, value := range fields(dump) {
		counts[t.becomes(field, value)]++
	}
	return counts
}
