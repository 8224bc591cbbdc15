// Package stats says how much a sample shows.
package stats

import "math"

// z95 is the point of the normal distribution that leaves 2.5% in each tail.
const z95 = 1.959963984540054

// An Interval is a 95% confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Wilson bounds the chance of an event that was seen hits times in independent trials. Unlike the
// normal approximation, it still has a width when the event was seen never or always.
func Wilson(hits, trials int64) Interval {
	if trials == 0 {
		return Interval{0, 1}
	}
	return Interval{wilsonLow(hits, trials), 1 - wilsonLow(trials-hits, trials)}
}

func wilsonLow(hits, trials int64) float64 {
	if hits == 0 {
		return 0
	}
	// The conversions forbid fused multiply-adds, so every processor gives the same digits.
	k, n := float64(hits), float64(trials)
	spread := float64(z95 * math.Sqrt(k*(n-k)/n+z95*z95/4))
	return (k + z95*z95/2 - spread) / (n + z95*z95)
}

// Difference bounds the first chance minus the second, by Newcombe's hybrid score method.
// Both samples must have trials.
func Difference(hitsA, trialsA, hitsB, trialsB int64) Interval {
	a, b := float64(hitsA)/float64(trialsA), float64(hitsB)/float64(trialsB)
	aroundA, aroundB := Wilson(hitsA, trialsA), Wilson(hitsB, trialsB)
	return Interval{
		Low:  a - b - math.Hypot(a-aroundA.Low, aroundB.High-b),
		High: a - b + math.Hypot(aroundA.High-a, b-aroundB.Low),
	}
}
