package sim

import (
	"slices"
	"time"
)

// A run is one life of a timer in a history. Steps count from 1, and 0 is the start.
type run struct {
	// timers has each that it has been, if it was handed over. They have the same limits.
	timers []*Timer
	by     *Part // whose step started it
	// first is the step that started it, and last the one that ended it, or the history's last.
	first, last int
	// fired says that it ended by its own step, so it lasted its After.
	fired bool
}

// runsOf follows each timer along a history.
func runsOf(way []*moment) (all []*run) {
	var running []*run
	oldest := func(timer *Timer) int {
		return slices.IndexFunc(running, func(r *run) bool { return r.timers[len(r.timers)-1] == timer })
	}
	for number, m := range way {
		for _, r := range running {
			r.last = number
		}
		for _, shift := range m.shifts {
			if at := oldest(shift.Fires); at >= 0 {
				running[at].fired = true
			}
			var started []*run
			for _, start := range shift.Starts {
				r := &run{by: shift.by, first: number, last: number}
				if at := oldest(start.From); at >= 0 {
					r.timers = running[at].timers
					r.first = running[at].first
				}
				r.timers = append(slices.Clip(r.timers), start.Timer)
				started = append(started, r)
			}
			for _, timer := range shift.Ends {
				at := oldest(timer)
				running = slices.Delete(running, at, at+1)
			}
			running = append(running, started...)
			all = append(all, started...)
		}
	}
	return all
}

// schedule gives the start and each step the earliest time that these runs allow, or returns nil if
// they contradict each other. A timer that must last pushes its end later, and one that must not pulls
// its start along. Unless that goes round in a circle, it settles after one round for each run.
func schedule(steps int, runs []*run) []time.Duration {
	times := make([]time.Duration, steps+1)
	for range len(runs) + 2 {
		before := slices.Clone(times)
		for _, r := range runs {
			limits := r.timers[0]
			if r.fired {
				times[r.last] = max(times[r.last], times[r.first]+limits.After)
			}
			if limits.Within > 0 {
				times[r.first] = max(times[r.first], times[r.last]-limits.Within)
			}
		}
		for i := 1; i <= steps; i++ {
			times[i] = max(times[i], times[i-1])
		}
		if times[0] > 0 {
			return nil
		}
		if slices.Equal(before, times) {
			return times
		}
	}
	return nil
}

// Times gives each step that has led to this state the earliest time at which it can have happened.
// It is nil in a model with no clock, and if no time need have passed.
func (s *State) Times() []time.Duration {
	way := s.moment.way()
	if way == nil {
		return nil
	}
	times := schedule(len(way)-1, runsOf(way))
	if times[len(times)-1] == 0 {
		return nil
	}
	return times[1:]
}

// blame returns runs that by themselves keep a step from happening in this state, with none to spare.
// It would rather blame those that are familiar. The second result is all the runs of the history.
func (s *State) blame(early Step, familiar func(*run) bool) (blamed, all []*run) {
	way := append(s.moment.way(), &moment{shifts: []Shift{{Fires: early.Input.Timer}}})
	all = runsOf(way)
	blamed = all
	for _, turn := range []bool{false, true} {
		for _, r := range all {
			without := slices.DeleteFunc(slices.Clone(blamed), func(other *run) bool { return other == r })
			if familiar(r) == turn && schedule(len(way)-1, without) == nil {
				blamed = without
			}
		}
	}
	return blamed, all
}
