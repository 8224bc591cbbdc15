package sim_test

import (
	"maps"
	"slices"
	"time"

	"github.com/fencesim/fencesim/sim"
)

// A dial is a state of a clockwork with the exact age of each message and timer. It is the plain meaning
// of time, and shares no code with package sim's: its table has no clock.
type dial struct {
	clockwork
	table    *sim.Table
	state    *sim.State
	stateKey string
	messages map[cog][]time.Duration // oldest first
	timers   map[cog]time.Duration
}

func (c clockwork) dial() dial {
	d := dial{clockwork: c, table: c.table(0), messages: map[cog][]time.Duration{}}
	d.state = d.table.Start()
	for _, message := range d.state.Network {
		d.messages[message.Value.(cog)] = []time.Duration{0}
	}
	d.timers = d.offered()
	d.stateKey = d.state.Key()
	return d
}

// offered has each timer that is running, at the age 0.
func (d dial) offered() map[cog]time.Duration {
	timers := map[cog]time.Duration{}
	for i, part := range d.table.Parts {
		for _, input := range part.Steps(d.state.Parts[i]) {
			if input.Kind == sim.Own {
				timer, _ := d.timer(input.Value.(cog))
				timers[timer] = 0
			}
		}
	}
	return timers
}

func (d dial) key() string {
	key := []byte(d.stateKey)
	for _, message := range d.state.Network {
		for _, age := range d.messages[message.Value.(cog)] {
			key = append(key, byte(age/tick))
		}
	}
	for part := range d.Parts {
		for kind := firstTimer; kind <= lateGlitch; kind++ {
			key = append(key, byte(d.timers[cog{kind, part, part}]/tick))
		}
	}
	return string(key)
}

// wait lets time pass, unless something would then be overdue. An age stops where it no longer matters.
func (d dial) wait(span time.Duration) (later dial, possible bool) {
	later = d
	later.messages = map[cog][]time.Duration{}
	later.timers = map[cog]time.Duration{}
	for message, ages := range d.messages {
		for _, age := range ages {
			if d.MaxDelay > 0 && age+span > d.MaxDelay {
				return later, false
			}
			later.messages[message] = append(later.messages[message], min(age+span, d.MaxDelay))
		}
	}
	for timer, age := range d.timers {
		_, limits := d.timer(timer)
		if limits.Within > 0 && age+span > limits.Within {
			return later, false
		}
		later.timers[timer] = min(age+span, max(limits.After, limits.Within))
	}
	return later, true
}

// steps lists those that can happen at this very time.
func (d dial) steps() []sim.Step {
	return slices.DeleteFunc(d.state.Steps(), func(step sim.Step) bool {
		if step.Kind != sim.Own {
			return false
		}
		timer, limits := d.timer(step.Input.Value.(cog))
		return d.timers[timer] < limits.After
	})
}

// do returns what a step may lead to: one dial for each copy of its message that it may have taken.
func (d dial) do(step sim.Step) (all []dial, marks sim.Marks) {
	next := d
	next.state = d.state.Clone()
	var sent []cog
	var wounds []wound
	marks = next.state.Do(step, func(outcome *sim.Outcome) {
		for _, message := range outcome.Sends {
			sent = append(sent, message.Value.(cog))
		}
		for _, fact := range outcome.Facts {
			wounds = append(wounds, fact.(wound))
		}
	})
	value, _ := step.Input.Value.(cog)
	next.stateKey = next.state.Key()
	next.timers = next.offered()
	for timer := range next.timers {
		next.timers[timer] = d.timers[timer]
		if step.Kind == sim.Own {
			if fired, _ := d.timer(value); fired == timer {
				next.timers[timer] = 0
			}
		}
		if at := slices.IndexFunc(wounds, func(w wound) bool { return w.timer == timer }); at >= 0 {
			next.timers[timer] = d.timers[wounds[at].from]
		}
	}

	takes := step.Input.From != nil && step.Kind != sim.Duplicate
	for copy := 0; copy == 0 || takes && !d.Ordered && copy < len(d.messages[value]); copy++ {
		next.messages = maps.Clone(d.messages)
		if takes {
			next.messages[value] = slices.Delete(slices.Clone(d.messages[value]), copy, copy+1)
		}
		for _, message := range sent {
			next.messages[message] = append(slices.Clip(next.messages[message]), 0)
		}
		maps.DeleteFunc(next.messages, func(_ cog, ages []time.Duration) bool { return len(ages) == 0 })
		all = append(all, next)
	}
	return all, marks
}

// waiting adds to some dials all that follow from them by ticks alone, and leaves out those already seen.
func waiting(dials []dial, seen map[string]bool) (all []dial) {
	for _, d := range dials {
		for possible := true; possible; d, possible = d.wait(tick) {
			key := d.key()
			if seen[key] {
				break
			}
			seen[key] = true
			all = append(all, d)
		}
	}
	return all
}

// play returns where the named step can lead from any of the dials, at any later time.
func play(dials []dial, name string) (next []dial) {
	for _, d := range waiting(dials, map[string]bool{}) {
		steps := d.steps()
		if at := d.table.Find(steps, name); at >= 0 {
			after, _ := d.do(steps[at])
			next = append(next, after...)
		}
	}
	return next
}

// A timedAnswer is what an engine must find.
type timedAnswer struct {
	Marks, Unjudged sim.Marks
	// Shortest has the steps and faults of each counterexample, and Cheapest the fewest faults of any.
	Shortest map[int][2]int
	Cheapest map[int]int
}

// searchTicks covers every history tick by tick, unless there are too many states. Since every limit is
// a whole number of ticks and includes its end, no order of steps needs a fraction of one.
func searchTicks(from []dial, most int) (a timedAnswer, complete bool) {
	table := from[0].table
	a = timedAnswer{Shortest: map[int][2]int{}, Cheapest: map[int]int{}}
	note := func(marks sim.Marks, depth int, at dial) {
		a.Marks |= marks
		faults := total(table.Spent(at.state.Left))
		for property := range (marks & table.Breakable()).All() {
			best, found := a.Shortest[property]
			if !found || best[0] == depth && faults < best[1] {
				a.Shortest[property] = [2]int{depth, faults}
			}
			if !found || faults < a.Cheapest[property] {
				a.Cheapest[property] = faults
			}
		}
	}
	note(from[0].state.Judge(nil), 0, from[0])
	a.Unjudged = table.OfKind(sim.AtRest)
	seen := map[string]bool{}
	for depth, layer := 1, waiting(from, seen); len(layer) > 0; depth++ {
		var next []dial
		for _, d := range layer {
			if len(seen) > most {
				return a, false
			}
			if d.state.Quiet() {
				a.Unjudged = 0
			}
			for _, step := range d.steps() {
				after, marks := d.do(step)
				note(marks, depth, after[0])
				next = append(next, waiting(after, seen)...)
			}
		}
		layer = next
	}
	return a, true
}

func total(numbers []int) (sum int) {
	for _, n := range numbers {
		sum += n
	}
	return sum
}
