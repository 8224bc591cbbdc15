package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/model/fence"
)

// On a store each trial is dear, and many ask what another has answered, in this scenario or an earlier one.

// A question is what a trial is to show, in words that are equal for two trials with the same answer.
type question struct {
	// ofCall has all that the call sends and sees, and ofData has the data besides.
	ofCall, ofData string
}

// findsThresholds is the question of tryLater.
func (t *trial) findsThresholds() question {
	call := fmt.Sprint(t.config.Bounds.MaxDelay, t.thresholds, t.from.timers, t.past(), t.tell(traffic))
	return question{call, call + t.from.data()}
}

// findsEffects is the question of tryAnotherJump. The longest jump evens out the ages of all times.
func (t *trial) findsEffects() question {
	outline := t.tell(func(r Response) string { return t.timeless(r.Did) })
	return question{fmt.Sprint("effects ", len(t.from.timers), t.tell(traffic)), "effects " + outline + t.timeless(t.from.data())}
}

func traffic(r Response) string { return r.Traffic }

// past is the story of the trial's call so far.
func (t *trial) past() []string {
	if len(t.steps) > 0 && t.steps[0].resume {
		return story(t.before, t.steps[0].call)
	}
	return story(t.before, nil)
}

// story words the jumps along a way, and the traffic among them of the call that it has left unfinished.
func story(way *trail, c *call) (words []string) {
	for ; way != nil; way = way.before {
		switch {
		case way.Kind == fence.Wait:
			words = append(words, way.Span.String())
		case c != nil && way.left == c:
			words = append(words, way.response.Traffic)
			c = nil
			if way.resume {
				c = way.call
			}
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

// tell words the trial's steps as they went with no jump.
func (t *trial) tell(step func(Response) string) string {
	var words []string
	for _, e := range t.steps {
		words = append(words, fmt.Sprint(request(e.Input), gist(e.response), step(e.response)))
	}
	return strings.Join(words, "\n")
}

// unlessSettled runs a test of the trial, unless one of the same question has passed. It says whether any has.
func (t *trial) unlessSettled(q question, test func(*trial) bool) bool {
	if !t.onStore() {
		return test(t)
	}
	known := &t.supply.jumps
	if !known.hasNew([]string{q.ofCall}) || !known.hasNew([]string{q.ofData}) {
		return true
	}
	if !test(t) {
		return false
	}
	t.settle(q)
	return true
}

func (t *trial) settle(q question) {
	if !t.onStore() {
		return
	}
	t.supply.jumps.note(q.ofData)
	if t.keepsTimeToItself() {
		t.supply.jumps.note(q.ofCall)
	}
}

// keepsTimeToItself says that no time reaches the store or is read there. All that time then decides is
// decided in the call's own code, by what it has seen, so other data would show nothing new.
func (t *trial) keepsTimeToItself() bool {
	lastTimer := slices.Max(append([]time.Duration{0}, t.from.timers...))
	return t.steps != nil && slices.EqualFunc(t.at(lastTimer).responses, t.at(fence.LongWait).responses, func(a, b Response) bool { return a.Traffic == b.Traffic })
}
