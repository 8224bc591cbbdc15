package store

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/store/rename"
)

// Instances share nothing but their stores. So what a step does follows from its own instance, from the
// data, and from those other instances that hold something there. The rest only look on. Each step that is
// really taken thus gives a lesson, which tells how it goes beside any other onlookers. That spares most
// steps and their replays, and leaves no state out.

// A lesson is what one step did to the data and to the instances that it involved.
type lesson struct {
	// ids are those from before the step.
	ids      rename.IDs
	after    *picture
	response live.Response
	// call is the number of the call that took the step.
	call int
	// aloof says that it would go the same beside an instance that holds only rows.
	aloof bool
}

// A part is a request, and the places of the instances that it involves.
type part struct {
	// what is the request without its number, and reached the words with which a choice of instance starts its response.
	what, reached string
	places        []int
}

// foresee returns the picture after a step that runs none of the gate's code, or else nil.
func (w *world) foresee(from, start *picture, request live.Request) (*picture, live.Response) {
	to := *from
	place, s := from.find(request)
	switch {
	case request.Op == live.Restart && !w.startsBusy: // All that a restart leaves of such a gate is the committed data.
		to.workers = start.workers
		to.loose = nil
		return &to, live.Response{}
	case request.Op == live.Resume && s.stuck && request.Timeout == "":
		return from, live.Response{Blocked: true, State: s.state, Impatient: s.last.Impatient}
	case request.Op == live.Resume && s.call != nil && s.answered:
		to.loose = without(from.loose, request)
		return &to, *s.reply
	case request.Call > 0 && request.Op != live.Resume && place < 0 && len(candidates(from.workers)) > 1:
		response := askWhich(from.workers)
		s.name(s.progress(response, nil), from.calls())
		response.State = s.state
		to.loose = append(slices.Clip(from.loose), s)
		return &to, response
	}
	return nil, live.Response{}
}

// find returns the call of a request, which may be a new one, and the place of its instance or -1.
func (p *picture) find(request live.Request) (place int, s sketch) {
	for place, worker := range slices.Concat([]portrait{{calls: p.loose}}, p.workers) {
		for _, s := range worker.calls {
			if s.request.Call == request.Call {
				return place - 1, s
			}
		}
	}
	return -1, sketch{call: &call{request: request}}
}

func without(calls []sketch, request live.Request) []sketch {
	return slices.DeleteFunc(slices.Clone(calls), func(s sketch) bool { return s.request.Call == request.Call })
}

// partsOf splits a request into what can be learned apart. A jump of the clock meets each instance by itself,
// unless a server's timeout may free a lock. The step of a call involves its own instance, and after that
// those that hold something.
func (p *picture) partsOf(request live.Request) (parts []part) {
	if request.Op == live.Advance && !slices.ContainsFunc(p.workers, func(worker portrait) bool { return worker.timesOut }) {
		for place := range p.workers {
			parts = append(parts, part{what: request.String(), places: []int{place}})
		}
		return parts
	}
	if request.Call == 0 {
		return nil
	}
	place, s := p.find(request)
	step := part{what: fmt.Sprint(s.label(), request.Chosen, request.Choice, request.Timeout)}
	if place < 0 {
		places := candidates(p.workers)
		needsChoice := len(places) > 1
		if s.answered || request.Choice >= len(places) || needsChoice != request.Chosen {
			return nil
		}
		place = places[request.Choice]
		step.what = s.request.String()
		if request.Chosen {
			step.reached = reaches(place) + "; "
		}
	}
	step.places = []int{place}
	for _, other := range ranked(p.workers) {
		if other != place && p.workers[other].holds {
			step.places = append(step.places, other)
		}
	}
	return []part{step}
}

// only leaves out all instances but some, which it puts in that order.
func (p *picture) only(places []int) *picture {
	cut := &picture{data: p.data, facts: p.facts, clock: p.clock}
	for _, place := range places {
		cut.workers = append(cut.workers, p.workers[place])
	}
	return cut
}

// topic is equal for two parts that go alike, but for the ids that it returns.
func (w *world) topic(p *picture, of part) (string, rename.IDs) {
	cut := p.only(of.places)
	for i := range cut.workers {
		cut.workers[i].rank = "" // They stay in their order.
	}
	readable, running, timers := cut.allFacts()
	texts, ids := rename.Number(append(running, readable...))
	setting := fmt.Sprint(w.whole, w.crashes, w.maxDelay, w.vain, []time.Duration{p.clock.passed, p.clock.jumped}, len(of.places))
	return digest(append(texts, timers, setting, of.what)...), ids
}

// study keeps the lessons of a step that was really taken.
func (w *world) study(from *picture, request live.Request, response live.Response, to *picture, meddled bool) {
	for _, part := range from.partsOf(request) {
		l := &lesson{after: to.only(part.places), response: response, call: request.Call, aloof: !meddled}
		l.response.Did = strings.TrimPrefix(response.Did+"; ", part.reached)
		if place, s := to.find(request); place < 0 && s.answered {
			l.after.loose = []sketch{s}
		}
		topic, ids := w.topic(from, part)
		l.ids = ids
		if _, known := w.lessonFor(topic, from, request); !known {
			w.lessons[topic] = append(w.lessons[topic], l)
		}
	}
}

// lessonFor needs one in which the call ends with the State that it would get here, beside its twins.
func (w *world) lessonFor(topic string, from *picture, request live.Request) (*lesson, bool) {
	for _, l := range w.lessons[topic] {
		_, was := from.find(request)
		_, is := l.after.find(live.Request{Call: l.call})
		named := *was.call
		named.name(is.reached, from.calls())
		if is.state == "" || is.state == named.state {
			return l, true
		}
	}
	return nil, false
}

// infer returns the picture after a step whose lessons are all known, or else nil.
func (w *world) infer(from *picture, request live.Request) (to *picture, response live.Response) {
	for _, part := range from.partsOf(request) {
		topic, ids := w.topic(from, part)
		l, known := w.lessonFor(topic, from, request)
		if others := part.places[1:]; !known && len(others) > 0 && !slices.ContainsFunc(others, func(i int) bool { return from.workers[i].wide }) {
			part.places = part.places[:1]
			topic, ids = w.topic(from, part)
			l, known = w.lessonFor(topic, from, request)
			known = known && l.aloof
		}
		if !known {
			return nil, live.Response{}
		}
		if to == nil {
			to = &picture{workers: slices.Clone(from.workers), loose: without(from.loose, request)}
		}
		l.apply(from, to, part, request, rename.Translate(l.ids, ids))
		readClock := response.Clock
		response = l.response
		response.Clock = response.Clock || readClock
		response.Did = strings.TrimSuffix(part.reached+response.Did, "; ")
	}
	return to, response
}

// apply puts what the lesson has changed into a picture.
func (l *lesson) apply(from, to *picture, of part, request live.Request, ids rename.Translation) {
	calls := from.calls()
	redraw := func(sketches []sketch) (drawn []sketch) {
		for _, s := range sketches {
			c := *s.call
			c.request.Call = request.Call
			if s.request.Call != l.call {
				c.request = calls[slices.IndexFunc(calls, func(same *call) bool { return same.label() == s.label() })].request
			}
			drawn = append(drawn, sketch{&c, ids.Of(s.facts), s.stuck})
		}
		return drawn
	}
	to.data = l.after.data
	to.facts = ids.Of(l.after.facts)
	to.clock = l.after.clock
	to.loose = append(to.loose, redraw(l.after.loose)...)
	for i, worker := range l.after.workers {
		worker.calls = redraw(worker.calls)
		worker.memory = ids.Of(worker.memory)
		worker.facts = ids.Of(worker.facts)
		to.workers[of.places[i]] = worker
	}
}
