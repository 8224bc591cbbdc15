package stats

import "math"

// Mean bounds the mean of n independent values, given their sum and the sum of their squares.
// It is the normal approximation, so there is no interval for under 30 values, or for equal ones.
func Mean(n int64, sum, squares float64) (interval Interval, ok bool) {
	mean := sum / float64(n)
	variance := (squares - float64(mean*sum)) / float64(n-1)
	if n < 30 || variance <= 0 {
		return Interval{}, false
	}
	margin := float64(z95 * math.Sqrt(variance/float64(n)))
	return Interval{mean - margin, mean + margin}, true
}
