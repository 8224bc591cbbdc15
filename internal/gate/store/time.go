package store

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
)

// A server's clock cannot be moved, and neither can that of every client. So when time passes, the data
// grows old instead: each time in it moves back. To `expires_at < now()` that is the same, whichever
// process reads the clock.

// agedLine starts a fact that says which time in another fact is from before a jump. The dump hides the
// times themselves, so only this tells a stamp that was renewed from one that was not.
const agedLine = "aged "

// advance lets time pass. A time that a call or a transaction holds could not grow old with the rest, so
// then only the keys that expire notice it.
func (w *world) advance(span time.Duration) (live.Response, error) {
	if err := w.readData(); err != nil {
		return live.Response{}, err
	}
	holdsTimes := slices.ContainsFunc(w.calls, func(c *call) bool { return w.names.Times(joinLines(c.seen)) != nil })
	for _, in := range w.workers {
		holdsTimes = holdsTimes || slices.ContainsFunc(in.links, (*link).holds)
	}
	if holdsTimes && !slices.ContainsFunc(w.data.timers, func(left time.Duration) bool { return left <= span }) {
		return live.Response{Unsupported: true}, nil
	}

	var response live.Response
	age := func(text string) string { return w.names.Age(text, live.Aging(span)) }
	w.stale = true
	for i, database := range w.databases {
		if !holdsTimes {
			if err := database.Age(w.ctx, w.data.snapshots[i], age); err != nil {
				return response, err
			}
		}
		if expiring, can := database.(Expiring); can {
			did, err := expiring.Expire(span)
			if err != nil {
				return response, err
			}
			response.Did = w.names.Mask(did)
		}
	}
	if holdsTimes {
		return response, nil
	}
	return response, w.markAllOld()
}

// markAllOld notes the times that the data now has.
func (w *world) markAllOld() error {
	w.old = nil
	if err := w.readData(); err != nil {
		return err
	}
	w.old = map[string]bool{}
	for _, t := range w.names.Times(joinLines(w.data.facts)) {
		w.old[t] = true
	}
	w.data.old = w.old
	w.data.facts = append(w.data.facts, w.agedFacts(w.data.facts)...)
	slices.Sort(w.data.facts)
	return nil
}

// agedFacts says which times in the facts are old.
func (w *world) agedFacts(facts []string) (aged []string) {
	if len(w.old) == 0 {
		return nil
	}
	for _, fact := range facts {
		for i, t := range w.names.Times(fact) {
			if w.old[t] {
				aged = append(aged, fmt.Sprint(agedLine, i, " in ", fact))
			}
		}
	}
	return aged
}

// checkMemoryForTimes reports the times that cannot grow old, as they are not in a store.
func (w *world) checkMemoryForTimes(in *instance) {
	if w.remembers && w.names.Times(in.memory) != nil || strings.Contains(w.names.Mask(in.memory), "<deadline>") {
		w.miss("the gate keeps a time in its memory, where time cannot pass for it; keep it in the store, or give the gate a dump without it if it decides nothing")
	}
}
