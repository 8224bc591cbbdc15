package sim_test

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"pgregory.net/rapid"

	"github.com/fencesim/fencesim/sim"
)

// tick is the unit of every limit in these tests.
const tick = time.Second

// A clockwork is a random model with every feature that bears on time. It is built twice: with its
// limits for the code under test, and with none for the plain search, which keeps the time itself.
type clockwork struct {
	Seed          uint64
	Parts, States int
	MaxDelay      time.Duration
	// Limits has those of each timer of a part. The last two are a line, and are alike.
	Limits                           [4]limits
	Faults                           map[string]int
	Ordered, Picky, Together, Hinted bool
}

type limits struct{ After, Within time.Duration }

func drawClockwork(t *rapid.T) clockwork {
	ticks := func(least, most int) time.Duration {
		return tick * time.Duration(rapid.IntRange(least, most).Draw(t, "ticks"))
	}
	oneIn := func(n int, name string) bool { return rapid.IntRange(1, n).Draw(t, name) == n }
	c := clockwork{
		Seed: rapid.Uint64().Draw(t, "seed"), Parts: rapid.IntRange(2, 3).Draw(t, "parts"), States: rapid.IntRange(3, 4).Draw(t, "states"),
		MaxDelay: (ticks(1, 3)) % (3 * tick), Faults: map[string]int{"glitches": 0},
		Ordered: oneIn(4, "ordered"), Picky: oneIn(4, "picky"), Together: oneIn(3, "together"), Hinted: oneIn(3, "hinted"),
	}
	for i := range 2 {
		c.Limits[i].After = ticks(1, 5)
		if oneIn(2, "deadline") {
			c.Limits[i].Within = c.Limits[i].After + ticks(0, 1)
		}
	}
	c.Limits[2].Within = ticks(1, 2)
	c.Limits[3] = c.Limits[2]
	kinds := []string{sim.Duplicates, sim.Drops, "glitches", sim.Restarts("n0"), sim.Crashes("n0")}
	for _, fault := range rapid.SliceOfN(rapid.SampledFrom(kinds), 0, 2).Draw(t, "faults") {
		c.Faults[fault]++
	}
	return c
}

// A cog is a message if its kind is below firstTimer, and otherwise an own step of the part to.
type cog struct{ kind, from, to int }

const (
	firstTimer  = 2
	alternative = firstTimer + 4 // of the first timer's step
	lateGlitch  = alternative + 1
	inUnison    = lateGlitch + 1
)

// timer is the name under which an own step's time is measured, and its limits.
func (c clockwork) timer(step cog) (cog, limits) {
	switch step.kind {
	case alternative:
		return cog{firstTimer, step.from, step.to}, c.Limits[0]
	case lateGlitch:
		return step, limits{After: 3 * tick}
	case inUnison:
		return step, limits{}
	}
	return step, c.Limits[step.kind-firstTimer]
}

// A wound fact tells the plain search of a Reset or, if it has a from, of a Keep.
type wound struct{ timer, from cog }

func cogAddress(part int) sim.Address {
	return sim.Address{Node: fmt.Sprint("n", part/2), Part: fmt.Sprint(part)}
}

func (c clockwork) dice(arguments ...any) *rand.Rand {
	hash := fnv.New64a()
	_, _ = fmt.Fprintln(hash, arguments...)
	return rand.New(rand.NewPCG(c.Seed, hash.Sum64()))
}

// table compiles the model with each limit multiplied by scale, or with no clock if that is 0.
func (c clockwork) table(scale time.Duration) *sim.Table {
	model := &sim.Model[cog]{
		Properties: []sim.Property{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "seen", Kind: sim.Sometimes}, {Name: "done", Kind: sim.AtRest}},
		Faults:     c.Faults, Optional: []string{"glitches"}, AssumePure: true,
		Route:     func(m cog) (sim.Address, sim.Address) { return cogAddress(m.from), cogAddress(m.to) },
		Droppable: func(m cog) bool { return m.kind == 0 },
		Ordered:   func(m cog) bool { return c.Ordered },
	}
	if scale > 0 {
		model.Time = &sim.Time[cog]{MaxDelay: scale * c.MaxDelay}
	}
	if scale > 0 && c.Hinted {
		among := []sim.Address{cogAddress(0), cogAddress(1)}
		model.Time.Races = []sim.Race[cog]{{Among: among, Picks: func(m cog) bool { return m.kind%2 == 0 }}, {Among: among[1:]}}
	}
	for part := range c.Parts {
		sim.AddNode(model, c.node(part, scale))
	}
	return model.Table()
}

func (c clockwork) offers(part, state, kind int) bool {
	return state < c.States-1 && c.dice("offers", part, state, kind).IntN(5) < 2
}

func (c clockwork) node(part int, scale time.Duration) sim.Node[int, cog] {
	node := sim.Node[int, cog]{
		At:    cogAddress(part),
		Sends: []cog{{0, part, (part + 1) % c.Parts}}[:1-part%2],
		Handle: func(state int, in cog, out *sim.Effects[cog]) int {
			d := c.dice("handle", part, state, in)
			next := state + 1
			if in.kind < firstTimer && d.IntN(2) == 0 || in.kind == firstTimer && d.IntN(6) == 0 {
				next = state // a timer may go round for ever
			}
			return c.react(part, state, min(next, c.States-1), d, out)
		},
		Restart: func(state int, out *sim.Effects[cog]) int {
			d := c.dice("restart", part, state)
			return c.react(part, state, d.IntN(state+1), d, out)
		},
		Steps: func(state int) (steps []sim.OwnStep[cog]) {
			for kind := firstTimer; kind <= lateGlitch; kind++ {
				step := sim.OwnStep[cog]{Input: cog{kind, part, part}}
				timer, limits := c.timer(step.Input)
				step.Timer, step.After, step.Within = timer, scale*limits.After, scale*limits.Within
				if kind == lateGlitch {
					step.Fault = "glitches"
				}
				if c.offers(part, state, kind) {
					steps = append(steps, step)
				}
			}
			if c.Together && c.offers(part, state, inUnison) {
				steps = append(steps, sim.OwnStep[cog]{Input: cog{inUnison, part / 2, 0}, Together: true})
			}
			return steps
		},
		AtRest: func(state int, findings *sim.Findings) {
			if c.dice("rest", part, state).IntN(8) == 0 {
				findings.Break("done", "", "")
			}
		},
	}
	if c.Picky {
		node.Ready = func(state int, _ cog) bool { return !c.offers(part, state, firstTimer+2) }
	}
	return node
}

func (c clockwork) react(part, state, next int, d *rand.Rand, out *sim.Effects[cog]) int {
	for n := d.IntN(3); n > 0 && next != state; n-- {
		out.Send(cog{d.IntN(firstTimer), d.IntN(2) * part, d.IntN(c.Parts)}) // at times in the name of part 0
	}
	timer := func(i int) cog { return cog{firstTimer + i, part, part} }
	if reset := timer(d.IntN(2)); d.IntN(3) == 0 {
		out.Reset(reset)
		out.Note(wound{timer: reset})
	}
	if to, from := timer(2+d.IntN(2)), timer(2+d.IntN(2)); c.offers(part, state, from.kind) && d.IntN(3) > 0 {
		out.Keep(to, from)
		out.Note(wound{to, from})
	}
	switch fate := d.IntN(14); {
	case state == 0:
	case fate < 3:
		out.Break(string(rune('a'+fate)), "", "")
	case fate == 3:
		out.Reach("seen")
	}
	return next
}
