// Package zone keeps all the ages that some running clocks can have, without naming any one of them.
//
// A zone is a bound on the difference of each pair of clocks (Dill, 1989). Its size follows the number
// of clocks and not the size of the numbers, so a timer of a day costs what one of a second does.
// Every bound includes its end: a step with "after 20s" can tie with one that has "within 20s", and
// either may then go first.
package zone

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"time"
)

// A Clock measures the age of one timer, or of one copy of a message. Copies have the same Clock.
type Clock struct {
	ID int
	// After is the age from which its step can happen, and Within the age that it cannot outlive.
	// Each is 0 if there is none.
	After, Within time.Duration
}

// A Change is what one step does to the clocks. No time passes in it.
type Change struct {
	// Fires is the clock that must have reached its After, if any.
	Fires Clock
	// Ends are stopped. Of equal clocks it is the oldest, which leaves the most time for the rest.
	Ends   []Clock
	Starts []Start
}

// A Start is a new clock. It has the age that Heir had before the step, or 0 if that was not running.
type Start struct{ Clock, Heir Clock }

// A Zone is an immutable set of ages. The zero value has no clocks.
type Zone struct {
	// clocks are sorted by ID, and then the oldest first.
	clocks []Clock
	// bounds is a square matrix. Row i and column j has the most by which clock i can be older than
	// clock j, counting from 1. Number 0 is a clock that always shows 0.
	bounds []time.Duration
}

const unbounded = time.Duration(math.MaxInt64)

func sum(a, b time.Duration) time.Duration {
	if a == unbounded || b == unbounded || a > 0 && b > unbounded-a {
		return unbounded
	}
	return a + b
}

func (z Zone) size() int { return len(z.clocks) + 1 }

func (z Zone) at(i, j int) *time.Duration { return &z.bounds[i*z.size()+j] }

// number returns that of the oldest such clock, or 0 if none is running.
func (z Zone) number(clock Clock) int { return slices.Index(z.clocks, clock) + 1 }

func (z Zone) clone() Zone {
	if z.bounds == nil {
		return Zone{bounds: make([]time.Duration, 1)}
	}
	return Zone{z.clocks, slices.Clone(z.bounds)}
}

// Reaches says whether a clock can be as old as its After, with no other clock past its Within.
func (z Zone) Reaches(clock Clock) bool {
	i := z.number(clock)
	return i == 0 || *z.at(i, 0) >= clock.After
}

// Apply returns the zone just after a change, whose clock must be one that it Reaches.
func (z Zone) Apply(change Change) Zone {
	z = z.clone()
	if i := z.number(change.Fires); i != 0 {
		z.limit(0, i, -change.Fires.After)
	}
	clocks := slices.Clone(z.clocks)
	sources := make([]int, len(clocks)) // the number in z of the clock whose age each has
	for i := range sources {
		sources[i] = i + 1
	}
	for _, clock := range change.Ends {
		if i := slices.Index(clocks, clock); i >= 0 {
			clocks = slices.Delete(clocks, i, i+1)
			sources = slices.Delete(sources, i, i+1)
		}
	}
	for _, start := range change.Starts {
		i := sort.Search(len(clocks), func(i int) bool { return clocks[i].ID > start.Clock.ID })
		clocks = slices.Insert(clocks, i, start.Clock)
		sources = slices.Insert(sources, i, z.number(start.Heir))
	}
	sources = slices.Insert(sources, 0, 0)
	next := Zone{clocks, make([]time.Duration, 0, len(sources)*len(sources))}
	for _, i := range sources {
		for _, j := range sources {
			next.bounds = append(next.bounds, *z.at(i, j))
		}
	}
	return next
}

// Wait returns the zone after any time that the deadlines allow.
func (z Zone) Wait() Zone {
	z = z.clone()
	for i := 1; i < z.size(); i++ {
		*z.at(i, 0) = unbounded
	}
	z.keepDeadlines()
	z.forget()
	z.keepDeadlines()
	return z
}

func (z Zone) keepDeadlines() {
	for i, clock := range z.clocks {
		if clock.Within > 0 {
			z.limit(i+1, 0, clock.Within)
		}
	}
}

// forget drops the bounds that no later step can tell (Behrmann, Bouyer, Larsen and Pelánek, 2006),
// which makes the zones finite, and few. Being younger never harms a clock with no After, and being
// older never harms one with no Within. So the order in which messages were sent is forgotten, and
// what remains of each is how far it lets the timers run before it is due.
func (z Zone) forget() {
	n := z.size()
	for i := 1; i < n; i++ {
		after := z.clocks[i-1].After
		ripe := -*z.at(0, i) >= after
		for j := range n {
			if j != i && (ripe || *z.at(i, j) > after) {
				*z.at(i, j) = unbounded
			}
		}
	}
	for j := 1; j < n; j++ {
		if z.clocks[j-1].Within > 0 {
			continue
		}
		for i := range n {
			if i != j {
				*z.at(i, j) = unbounded
			}
		}
		*z.at(0, j) = 0
	}
	for k := range n {
		for i := range n {
			for j := range n {
				*z.at(i, j) = min(*z.at(i, j), sum(*z.at(i, k), *z.at(k, j)))
			}
		}
	}
}

// limit adds the bound that clock a is at most so much older than clock b, and all that follows from it.
func (z Zone) limit(a, b int, most time.Duration) {
	if *z.at(a, b) <= most {
		return
	}
	for i := range z.size() {
		for j := range z.size() {
			*z.at(i, j) = min(*z.at(i, j), sum(sum(*z.at(i, a), most), *z.at(b, j)))
		}
	}
}

// Key is the same for two zones if, and only if, they are equal.
func (z Zone) Key() string {
	if len(z.clocks) == 0 {
		return ""
	}
	key := binary.AppendUvarint(nil, uint64(len(z.clocks)))
	for _, clock := range z.clocks {
		key = binary.AppendUvarint(key, uint64(clock.ID))
	}
	for _, bound := range z.bounds {
		key = binary.AppendVarint(key, int64(bound))
	}
	return string(key)
}

// Key is the same for two changes if, and only if, they are equal.
func (c Change) Key() string {
	key := binary.AppendUvarint(nil, uint64(c.Fires.ID))
	key = binary.AppendUvarint(key, uint64(len(c.Ends)))
	for _, clock := range c.Ends {
		key = binary.AppendUvarint(key, uint64(clock.ID))
	}
	for _, start := range c.Starts {
		key = binary.AppendUvarint(key, uint64(start.Clock.ID))
		key = binary.AppendUvarint(key, uint64(start.Heir.ID))
	}
	return string(key)
}
