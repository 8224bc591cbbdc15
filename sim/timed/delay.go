package timed

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// Time is a moment or a span of the virtual clock, in microseconds.
type Time int64

// Milliseconds is the unit in which results give times.
func (t Time) Milliseconds() float64 { return float64(t) / 1000 }

const (
	longestTyped = 24 * time.Hour
	// longestDrawn cuts a tail off before sums of delays can overflow.
	longestDrawn = 30 * 24 * 3600 * 1e6
	// z99 is the 99th percentile of the standard normal distribution.
	z99 = 2.3263478740408408
	// tailIndex gives the Pareto tail a mean, but no variance.
	tailIndex = 1.5
)

// A Delay is a distribution of times, as a person types it:
//
//	250ms                  fixed
//	1ms to 5ms             uniform
//	median 800ms p99 4s    log-normal
//	mean 1m                exponential
//
// Any of them may end in a heavy tail: "tail 2% 10s" makes 2% of the draws Pareto, from 10s up.
type Delay string

// UnmarshalText accepts only a valid delay.
func (d *Delay) UnmarshalText(text []byte) error {
	*d = Delay(strings.Join(words(string(text)), " "))
	_, err := d.parse()
	return err
}

type shape uint8

const (
	fixed shape = iota
	uniform
	logNormal
	exponential
)

// A distribution is a parsed Delay. The zero value is no delay.
type distribution struct {
	shape          shape
	scale, spread  float64
	tail, tailFrom float64
}

var errDelay = errors.New(`expected a delay such as "250ms", "1ms to 5ms", "median 800ms p99 4s" or "mean 1m", which may end in "tail 2% 10s"`)

// words splits a delay, and joins a unit or a percent sign to the number before it.
func words(text string) (all []string) {
	for _, word := range strings.Fields(strings.ReplaceAll(strings.ToLower(text), ", ", " ")) {
		if _, err := time.ParseDuration("1" + word); len(all) > 0 && (word == "%" || err == nil && word[0] > '9') {
			all[len(all)-1] += word
		} else {
			all = append(all, word)
		}
	}
	return all
}

func (d Delay) parse() (dist distribution, err error) {
	span := func(word string) float64 {
		duration, invalid := time.ParseDuration(word)
		switch {
		case err != nil:
		case invalid != nil:
			err = fmt.Errorf("%.40q is not a number with a unit (us, ms, s, m, h): %w", word, errDelay)
		case duration < 0 || duration > longestTyped || duration%time.Microsecond != 0:
			err = fmt.Errorf("%.40s is not a whole number of microseconds from 0 to 24h", word)
		}
		return float64(duration.Microseconds())
	}
	w := words(string(d))
	if n := len(w) - 3; n > 0 && w[n] == "tail" {
		number, isPercent := strings.CutSuffix(w[n+1], "%")
		percent, invalid := strconv.ParseFloat(number, 64)
		if inRange := percent >= 0 && percent <= 100; invalid != nil || !isPercent || !inRange {
			return dist, fmt.Errorf("the share of the tail, %.40q, is not from 0%% to 100%%", w[n+1])
		}
		dist.tail = percent / 100
		dist.tailFrom = span(w[n+2])
		w = w[:n]
	}
	switch {
	case len(w) == 1:
		dist.scale = span(w[0])
	case len(w) == 2 && w[0] == "mean":
		dist.shape, dist.scale = exponential, span(w[1])
	case len(w) == 3 && w[1] == "to":
		dist.shape, dist.scale = uniform, span(w[0])
		dist.spread = span(w[2]) - dist.scale
		if err == nil && dist.spread < 0 {
			err = errors.New("the shorter time must come first")
		}
	case len(w) == 4 && w[0] == "median" && w[2] == "p99":
		dist.shape, dist.scale = logNormal, span(w[1])
		dist.spread = math.Log(span(w[3])/dist.scale) / z99
		if err == nil && (dist.scale == 0 || dist.spread < 0) {
			err = errors.New("the median must be above 0, and the p99 no less than the median")
		}
	default:
		err = errDelay
	}
	return dist, err
}

// draw rounds to the microsecond, which hides the last bits in which processors differ.
func (d *distribution) draw(random *rand.Rand) Time {
	value := d.scale
	switch {
	case d.tail > 0 && random.Float64() < d.tail:
		value = d.tailFrom * math.Exp(random.ExpFloat64()/tailIndex)
	case d.shape == uniform:
		value += d.spread * random.Float64()
	case d.shape == logNormal:
		value *= math.Exp(d.spread * random.NormFloat64())
	case d.shape == exponential:
		value *= random.ExpFloat64()
	}
	return Time(min(value, longestDrawn) + 0.5)
}
