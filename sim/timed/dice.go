package timed

import (
	"math/rand/v2"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// dice make every random choice of one history: true to the plan, or hunting.
//
// A hunt draws new settings for each history. It makes some kinds of input far slower than
// others, favours one alternative, and turns each kind of fault off or makes it common. Orders that
// need several rare things at once then come far sooner than under any one mix.
type dice struct {
	// stretch is that of the Plan.
	stretch Time
	source  rand.PCG
	*rand.Rand

	hunt bool
	// salt decides which kinds are slow in this history.
	salt uint64
	// octaves is how many doublings apart the delays of two kinds can be.
	octaves uint64
	// slowKinds is how many in eight kinds of message may be slow.
	slowKinds uint64
	// favourite picks the alternative that a hunt mostly takes.
	favourite uint64
	// rates has a hunt's chance for each budget.
	rates []float64
}

const (
	huntFastest    = 1000 // µs, on average
	huntMaxOctaves = 12
)

// mix is the finalizer of SplitMix64, which spreads numbers that are near each other.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// start seeds the dice, and sets what is left of each budget.
func (d *dice) start(draw Draw, table *sim.Table, copies int, left []int) {
	stream := draw.Number << 1
	d.hunt = draw.Hunt
	if d.hunt {
		stream++
	}
	d.source.Seed(mix(draw.Seed), mix(mix(draw.Seed)^stream))
	for i, fault := range table.Faults {
		left[i] = fault.Limit
	}
	if !d.hunt {
		return
	}
	d.salt = d.Uint64()
	d.octaves = 1 + d.Uint64N(huntMaxOctaves)
	d.slowKinds = d.Uint64N(4)
	d.favourite = d.Uint64() * d.Uint64N(2) // the first, in over half of all hunts
	for i := range left {
		left[i] = min(left[i], copies<<d.IntN(6)) * d.IntN(2)
		// With many copies a small budget has to last, or it would all go on the first messages.
		d.rates[i] = min(1, float64(left[i])/float64(copies)) / float64(int(2)<<d.IntN(4))
	}
	for _, restart := range table.Restarts {
		left[restart.Fault] = min(left[restart.Fault], 1<<d.IntN(4))
	}
}

func (d *dice) delay(w *wait) Time {
	if !d.hunt {
		return w.delay.draw(d.Rand)
	}
	if d.stretch > 0 && d.salt%2 == 0 && d.IntN(3) == 0 {
		return Time(float64(d.stretch) * (0.5 + d.Float64()))
	}
	// Most messages must be fast, or no long chain of them would ever beat a timer.
	var octave uint64
	if straggler := d.source.Uint64(); straggler%8 == 0 {
		octave = (straggler >> 32) * (d.octaves + 3) >> 32
	} else if kind := mix(d.salt ^ w.kind); !w.message || kind%8 < d.slowKinds {
		octave = (kind >> 32) * d.octaves >> 32
	}
	return Time(float64(int(huntFastest)<<octave) * d.ExpFloat64())
}

func (d *dice) strikes(fault int, chance float64) bool {
	if d.hunt {
		chance = d.rates[fault]
	}
	return d.Float64() < chance
}

func (d *dice) pick(options []option) *sim.Input {
	if d.hunt {
		if d.IntN(4) == 0 {
			return options[d.IntN(len(options))].input
		}
		return options[d.favourite%uint64(len(options))].input
	}
	var total float64
	for _, o := range options {
		total += o.weight
	}
	at := float64(total * d.Float64())
	picked := slices.IndexFunc(options, func(o option) bool {
		at -= o.weight
		return at < 0
	})
	return options[max(picked, 0)].input
}
