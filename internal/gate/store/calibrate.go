package store

import (
	"errors"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/store/rename"
	"github.com/fencesim/fencesim/internal/verdict"
)

const (
	// maxSteps ends a run of steps that we take on our own, if the call does not.
	maxSteps = 50
	// unusedAttempt is in no scenario, so that what a reset fails to clear cannot spoil the search from its start.
	unusedAttempt = 900
)

// calibrate plays the usual calls twice before the search begins. That shows which values are random,
// whether the gate keeps anything in memory, and whether it uses the store that it is given at all.
func (w *world) calibrate() (err error) {
	c := calibration{world: w}
	w.names.Calibrate(func() []string {
		c.texts = nil
		err = errors.Join(err, c.play(err != nil))
		return c.texts
	})
	if err == nil && c.timed {
		err = c.tryOtherTicks()
	}
	// What these calls could not cover, the search will meet again if it matters to the scenario.
	w.gaps = nil
	if err == nil {
		w.careful = true
		err = w.within(w.Patience, w.checkData)
	}
	if c.bypassed != "" {
		w.miss(c.bypassed)
	}
	if slices.Contains(w.gaps, writtenAround) { // No dump of such a gate can be trusted, so a search could only mislead.
		return verdict.Gap(writtenAround)
	}
	if !c.wrote {
		w.miss("no call wrote anything through the proxy, so the gate's races cannot be seen; it must find its store in DATABASE_URL, the PG variables or REDIS_URL")
	}
	w.standing = len(w.gaps)
	// A gate that draws an id when it is made is told apart by it.
	w.remembers = c.changed || !slices.EqualFunc(w.names.Facts(c.firstMemory), w.names.Facts(w.workers[0].fresh), rename.Fact.Equal)
	return err
}

type calibration struct {
	*world
	texts          []string
	firstMemory    string
	changed, wrote bool
	timed          bool
	bypassed       string
}

// tryOtherTicks plays the calls once more, a little later. A time in a form that is not recognized, as
// in a pickle, then differs. It would tell every two histories apart, so such a gate gets no ticks.
func (c *calibration) tryOtherTicks() error {
	before := c.names.Mask(joinLines(c.texts))
	c.texts = nil
	c.firstClock = clock{ticks: 100}
	err := c.play(false)
	c.firstClock = clock{}
	c.frozen = c.names.Mask(joinLines(c.texts)) != before
	return err
}

func (c *calibration) play(skip bool) error {
	if skip {
		return nil
	}
	if _, err := c.answer(live.Request{Op: live.Reset}); err != nil {
		return err
	}
	if c.firstMemory == "" {
		c.firstMemory = c.workers[0].fresh
	}
	for i, in := range c.workers {
		for _, request := range live.UsualCalls(unusedAttempt+i, strings.Fields(c.named.Actions)) {
			if err := c.playCall(in, request); err != nil {
				return err
			}
		}
	}
	before := c.statements
	_, err := c.answer(live.Request{Op: live.Restart})
	c.startsBusy = c.statements > before || c.workers[0].waits != ""
	return err
}

// playCall runs one call alone on an instance, a statement at a time even where calls run whole.
func (c *calibration) playCall(in *instance, request live.Request) error {
	w := c.world
	workers, whole := w.workers, w.whole
	w.workers, w.whole = []*instance{in}, false
	defer func() { w.workers, w.whole = workers, whole }()

	request.Call = 1
	for range maxSteps {
		before := w.data
		response, err := w.answer(request)
		if err == nil {
			err = w.within(w.Patience, func() error { return w.readMemory(in) })
		}
		if err != nil {
			return err
		}
		c.timed = c.timed || response.Clock
		c.changed = c.changed || in.memory != in.fresh
		c.wrote = c.wrote || !slices.Equal(before.facts, w.data.facts)
		for _, snapshot := range w.data.snapshots {
			if snapshot.Gap != "" {
				c.bypassed = snapshot.Gap
			}
		}
		if len(w.calls) == 0 {
			c.texts = append(c.texts, in.memory, w.sortLines(joinLines(w.data.facts)))
			return nil
		}
		seen := w.calls[0].seen
		c.texts = append(c.texts, seen[max(0, len(seen)-2):]...)
		if response.Blocked {
			break
		}
		request = live.Request{Op: live.Resume, Call: 1, Chosen: response.Choices > 0}
	}
	return w.within(w.Patience, w.cutOff)
}
