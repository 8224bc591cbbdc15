package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fencesim/fencesim/internal/gate/live"
	"github.com/fencesim/fencesim/internal/gate/store/rename"
)

// A picture is the state of a world at one moment, in parts that never change.
type picture struct {
	// data can be restored, and facts are what it holds. Their ids need not be the same.
	data  *data
	facts []rename.Fact
	clock clock
	// workers are in the world's order.
	workers []portrait
	// loose are the calls that have yet to reach an instance, or have left it.
	loose []sketch
}

// A portrait is one instance in a picture.
type portrait struct {
	calls         []sketch
	memory, facts []rename.Fact
	timers        string
	// rank puts instances in an order that does not depend on their numbers: first those with calls, in
	// the order of the calls, and then the others by what they hold.
	rank     string
	occupied bool
	// holds says that another instance's statement may meet it in a store, and wide that even a read may.
	holds, wide bool
	// timesOut says that a server will take something from it in time.
	timesOut bool
}

// A sketch is one call in a picture.
type sketch struct {
	*call
	facts []rename.Fact
	// stuck says that to resume it would change nothing.
	stuck bool
}

func (w *world) takePicture() (*picture, error) {
	if w.careful {
		if err := w.checkData(); err != nil {
			return nil, err
		}
	}
	for _, in := range w.workers {
		if err := w.readMemory(in); err != nil {
			return nil, err
		}
		if !w.remembers && in.memory != in.fresh {
			w.miss("the gate's memory changes only in rare histories, so races between it and the store were not looked for; " +
				"if it decides nothing, give the gate a dump that leaves it out")
		}
	}
	return &picture{data: w.data, facts: w.names.Facts(w.data.facts...), clock: w.clock, workers: w.portraits(), loose: w.sketches(nil)}, nil
}

func (w *world) portraits() (all []portrait) {
	for _, in := range w.workers {
		var memory []string
		if w.remembers || in.memory != in.fresh {
			memory = []string{memoryLine + in.memory}
		}
		facts := w.describe(in)
		p := portrait{calls: w.sketches(in), memory: w.names.Facts(memory...), facts: w.names.Facts(facts...), timers: in.timers, occupied: w.occupied(in)}
		if p.calls == nil {
			p.rank = "idle " + w.names.Mask(w.sortLines(joinLines(append(memory, facts...))))
		} else {
			p.rank = "busy " + slices.MinFunc(p.calls, func(a, b sketch) int { return cmp.Compare(a.label(), b.label()) }).label()
		}
		p.holds = slices.ContainsFunc(p.calls, func(s sketch) bool { return s.streak > 0 }) // A write ends that.
		for _, l := range in.links {
			holding := l.session.Holds()
			p.holds = p.holds || l.holds()
			p.wide = p.wide || holding.Wide
			if holding.Timeout > 0 {
				p.timesOut = true
				p.timers += " " + live.JoinTimers([]time.Duration{holding.Timeout})
			}
		}
		all = append(all, p)
	}
	return all
}

func (w *world) sketches(in *instance) (all []sketch) {
	for _, c := range w.callsOf(in) {
		stuck := c.last.Blocked && c.running() && len(w.ready(c)) == 0 && !w.sleeps(c) && !c.isTimeToGiveUp()
		all = append(all, sketch{new(*c), w.names.Facts(numbered(c.label(), c.seen)...), stuck})
	}
	return all
}

// ranked returns the places of some instances by their ranks.
func ranked(workers []portrait) []int {
	places := make([]int, len(workers))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(workers[a].rank, workers[b].rank) })
	return places
}

// candidates returns the places of the instances that a new call may reach. Of idle ones that are alike, one stands for all.
func candidates(workers []portrait) (places []int) {
	for _, i := range ranked(workers) {
		alike := func(j int) bool {
			a, b := workers[i], workers[j]
			return a.calls == nil && b.calls == nil && slices.EqualFunc(slices.Concat(a.memory, a.facts), slices.Concat(b.memory, b.facts), rename.Fact.Equal)
		}
		if !workers[i].occupied && !slices.ContainsFunc(places, alike) {
			places = append(places, i)
		}
	}
	return places
}

// askWhich is the response of a new call that may reach several instances.
func askWhich(workers []portrait) live.Response {
	places := candidates(workers)
	response := live.Response{Paused: true, Choices: len(places), Did: "is sent to one of the instances"}
	if free := slices.IndexFunc(places, func(i int) bool { return workers[i].calls == nil }); free > 0 && len(workers[places[free]].memory) == 0 {
		response.Busy = free
	}
	return response
}

func reaches(place int) string { return fmt.Sprint("reaches instance ", place+1) }

// calls lists all that are unfinished.
func (p *picture) calls() (all []*call) {
	for _, s := range p.loose {
		all = append(all, s.call)
	}
	for _, worker := range p.workers {
		for _, s := range worker.calls {
			all = append(all, s.call)
		}
	}
	return all
}

// rests says that no process is at work, so that the data and the replies yet to be given are all there is to the world.
func (p *picture) rests() bool {
	return !slices.ContainsFunc(p.calls(), func(c *call) bool { return !c.answered }) &&
		!slices.ContainsFunc(p.workers, func(worker portrait) bool { return len(worker.facts) > 0 })
}

// allFacts returns those that a read can see and the rest, and the time that is left on each timer.
func (p *picture) allFacts() (readable, running []rename.Fact, timers string) {
	readable = slices.Clip(p.facts)
	timers = live.JoinTimers(p.data.timers)
	for i, place := range ranked(p.workers) {
		worker := p.workers[place]
		timers += " " + worker.timers
		readable = append(readable, rename.Prefixed(fmt.Sprintf("instance-%d-", i+1), worker.memory)...)
		name := fmt.Sprint("instance ", i+1, ": ")
		running = append(running, rename.Prefixed(name, worker.facts)...)
		for _, s := range worker.calls {
			running = append(append(running, rename.Plain(name+s.label())), s.facts...)
		}
	}
	for _, s := range p.loose {
		running = append(append(running, rename.Plain(s.label())), s.facts...)
	}
	return readable, running, timers
}

// bareName matches the name of an id that stands in JSON in place of a number.
var bareName = regexp.MustCompile(`(": ?)(<[^<>"]+>)`)

// dump shows in full what a read can see, for the messages that name a field. The rest is a digest.
func (p *picture) dump() live.Response {
	readable, running, timers := p.allFacts()
	shown, _ := rename.Number(readable)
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
	if len(running) > 0 {
		whole, _ := rename.Number(append(running, readable...))
		state[live.UnfinishedKey] = digest(whole...)
	}
	text, _ := json.Marshal(state) // All of it is strings and valid JSON.
	return live.Response{State: string(text), Saw: digest(shown...), Timers: timers}
}
