package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/store/rename"
)

// A turn is one step of a call, while it is being taken.
type turn struct {
	*world
	*call
	// choice is the one that live has made, counted from 1, until it is used.
	choice int
	// acted says that a statement has run, ranCode that the gate's code has, and wrote that data was committed.
	acted, ranCode, wrote bool
	did, traffic          []string
	// holdsTime says that the code has read the clock, which may jump before its statement arrives. That
	// needs a pause only if the step was woken, and so did not begin with a statement.
	holdsTime, woken bool
	// preludes counts the statements of this step that only prepared for the next.
	preludes int
	// ticks counts those of the clock.
	ticks int
	// repeated names the lines of a round that the step has gone through once more.
	repeated string
	// spins says that the call is being run on alone.
	spins bool
}

// step starts or resumes a call.
func (w *world) step(request live.Request) (live.Response, error) {
	if request.Op != live.Resume {
		w.calls = append(w.calls, &call{request: request})
	}
	i := slices.IndexFunc(w.calls, func(c *call) bool { return c.request.Call == request.Call })
	if i < 0 { // It ended sooner than last time, which the response before this one has shown.
		return live.Response{Error: "the call has ended already"}, nil
	}
	t := &turn{world: w, call: w.calls[i]}
	if request.Chosen {
		t.choice = request.Choice + 1
	}
	if request.Timeout != "" {
		t.traffic = []string{string(request.Timeout)}
		if err := t.beginOutage(request.Timeout); err != nil {
			return blocked, err
		}
	}
	response, err := t.advanceOrSpin()
	if err != nil {
		return response, err
	}
	response.Did = strings.Join(slices.DeleteFunc(append(t.did, response.Did), func(s string) bool { return s == "" }), "; ")
	response.Saw = ""
	if w.remembers { // A memory is a store that can read the clock unseen.
		t.traffic = append(t.traffic, w.clock.jumped.String())
	}
	if t.traffic != nil {
		response.Traffic = digest(t.traffic...)
	}
	response.Vain = t.repeated
	if response.Paused || response.Blocked {
		response.Forgot = t.forgetRounds()
		patience, err := t.patience()
		if err != nil {
			return response, err
		}
		response.Impatient = patience > 0 && response.Choices == 0
		w.nameState(t.call, response)
		response.State = t.state
		t.last = response
	} else {
		w.leave(t.call)
		w.calls = slices.Delete(w.calls, i, i+1)
	}
	return response, nil
}

// leave takes a call off its instance.
func (w *world) leave(c *call) {
	if in := c.in; in != nil {
		c.in = nil
		if len(w.callsOf(in)) == 0 {
			in.tangle = nil
		}
	}
}

var (
	pause   = live.Response{Paused: true}
	blocked = live.Response{Blocked: true}
)

// advance takes the call to the next place where another can get in.
func (t *turn) advance() (live.Response, error) {
	response, err := t.take()
	// A pause of the gate's own guards its memory. Where there is none, it would only add states.
	for n := 0; err == nil && t.paused && response.Paused && response.Choices == 0 && !t.remembers && n < maxSteps; n++ {
		response, err = t.take()
	}
	return response, err
}

func (t *turn) take() (live.Response, error) {
	if t.answered {
		return *t.reply, nil
	}
	request := live.Request{Op: live.Resume, Call: t.request.Call, Choice: max(0, t.choice-1), Chosen: t.choice > 0}
	switch {
	case t.in == nil:
		if t.remembers {
			if err := t.readMemories(); err != nil {
				return blocked, err
			}
		}
		workers := t.portraits()
		places := candidates(workers)
		switch {
		case len(places) == 0:
			return live.Response{Blocked: true, Did: "waits for an instance that is free"}, nil
		case len(places) > 1 && t.choice == 0:
			return askWhich(workers), nil
		}
		place := places[min(request.Choice, len(places)-1)]
		if len(places) > 1 {
			t.did = append(t.did, reaches(place))
		}
		in := t.workers[place]
		if err := t.catchStrays(in); err != nil {
			return blocked, err
		}
		if len(t.callsOf(in)) == 0 {
			in.skew.forget()
		}
		t.in = in
		request = t.request
	case !t.paused:
		return t.proceed()
	case t.occupied(t.in):
		return blocked, nil
	}

	before := len(t.seen)
	was := t.reply
	t.choice = 0
	if request.Chosen {
		chose := "chose " + strconv.Itoa(request.Choice)
		t.learn(chose)
		t.traffic = append(t.traffic, chose)
	}
	err := t.runCode(func() error {
		t.reply = nil
		t.paused = false
		t.woken = true
		t.in.process.Send(request)
		return nil
	})
	if err != nil {
		return blocked, err
	}
	if was != nil && was.Blocked && t.reply != nil && t.reply.Blocked && was.State == t.reply.State {
		// It has only looked at its lock again.
		t.forget(before, len(t.seen), before)
		t.paused = true
		return *t.reply, nil
	}
	return t.proceed()
}

// proceed runs the call's statements until one that is shared has run, and the next one is held.
func (t *turn) proceed() (live.Response, error) {
	for t.reply == nil {
		t.followOutage()
		if t.isTimeToGiveUp() {
			if pauses, err := t.timeOut(); pauses || err != nil {
				return pause, err
			}
			continue
		}
		links := t.ready(t.call)
		if len(links) == 0 && !t.ranCode && t.sleeps(t.call) {
			if err := t.lookAtClock(); err != nil {
				return blocked, err
			}
			continue
		}
		if len(links) == 0 {
			return t.wait(), nil
		}
		l, err := t.effortless(links)
		if err != nil {
			return blocked, err
		}
		if l == nil {
			patience, err := t.patience()
			if err != nil {
				return blocked, err
			}
			if t.whole && t.timesOut && patience > 0 {
				t.miss(wholeAndImpatient)
			}
			switch {
			case !t.whole && (t.acted || t.remembers && t.ranCode):
				return pause, nil
			case !t.whole && t.holdsTime && t.woken:
				return live.Response{Paused: true, Glanced: true, Did: t.in.glance()}, nil
			case !t.whole && patience > 0 && t.woken && !t.spins: // It may time out here.
				return live.Response{Paused: true, Glanced: true, Did: aboutToSend}, nil
			case len(links) > 1 && t.choice == 0:
				return live.Response{Paused: true, Choices: len(links), Did: "has sent several statements at once"}, nil
			}
			l = links[min(max(0, t.choice-1), len(links)-1)]
			t.choice = 0
		}
		head := l.queue[0]
		if head.result == nil {
			if err := t.execute(l); err != nil {
				return blocked, err
			}
		}
		if head.result == nil || t.isTimeToGiveUp() {
			continue
		}
		if t.remembers && t.acted && !t.whole {
			return pause, nil
		}
		err = t.runCode(func() error {
			defer t.releaseReply()
			return t.respond(t.in, l, *head.result)
		})
		if err != nil {
			return blocked, err
		}
	}
	return t.conclude()
}

// wait is the response of a call that has no statement that could run.
func (t *turn) wait() live.Response {
	switch {
	case len(t.did) > 0 && t.acted:
		return blocked
	case t.hasStatement():
		return live.Response{Blocked: true, Did: "waits for another call's statement"}
	}
	return live.Response{Blocked: true, Did: "waits inside its process"}
}

// conclude is the response of a call whose process has replied.
func (t *turn) conclude() (live.Response, error) {
	response := *t.reply
	if (t.timedOut || t.gaveUp) && response.Error != "" {
		response = live.Response{Failed: true, Did: "fails, and is sent again: " + t.names.Mask(response.Error)}
	} else if t.mayHaveActed(response) {
		response = live.Response{Failed: true, Did: response.String() + ", which after a timeout counts as failing, and is sent again"}
	}
	// Its statements were its pauses, even if there was only one.
	response.Marked = response.Marked || t.ended() && t.seen != nil
	switch {
	case response == blocked && t.hasStatement():
		t.reply = nil
		return response, nil
	case !t.ended():
		t.paused = true
		if t.remembers || response.Blocked {
			t.learn("paused " + response.State)
		}
		return response, nil
	}
	if err := t.tidyUp(); err != nil {
		return response, err
	}
	if !t.wrote || !t.crashes || t.whole || response.Error != "" {
		return response, nil
	}
	// A restart can fall between the commit and the reply. Only the reply is left of the call.
	t.answered = true
	t.reply = &response
	t.leave(t.call)
	t.seen, t.masked, t.sightings = nil, nil, nil
	t.learn(response.String())
	return pause, nil
}

// learn adds to what the call knows.
func (t *turn) learn(line string) {
	t.heardAt = t.clock.jumped
	t.seen = append(t.seen, line)
	t.masked = append(t.masked, t.timeless(line))
	t.extendStreak()
	if t.in != nil && t.in.tangle != nil && !strings.HasPrefix(line, memoryLine) {
		t.in.tangle = append(t.in.tangle, t.label()+" "+line)
	}
}

// timeless hides the ids and the times in a text.
func (w *world) timeless(text string) string { return rename.Timeless(w.names.Mask(text)) }

// sortLines puts lines in an order that does not depend on their ids.
func (w *world) sortLines(text string) string {
	lines := strings.Split(text, "\n")
	if len(lines) > 1 {
		masked := map[string]string{}
		for _, line := range lines {
			masked[line] = w.names.Mask(line)
		}
		slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(masked[a], masked[b]) })
	}
	return joinLines(lines)
}
