package stats_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/fencesim/fencesim/internal/stats"
)

func ExampleWilson() {
	fmt.Printf("%.4f\n", stats.Wilson(81, 263))
	fmt.Printf("%.4f\n", stats.Wilson(0, 20))
	fmt.Printf("%.4f\n", stats.Wilson(20, 20))
	fmt.Printf("%.4f\n", stats.Wilson(0, 0))
	// Output:
	// {0.2553 0.3662}
	// {0.0000 0.1611}
	// {0.8389 1.0000}
	// {0.0000 1.0000}
}

func ExampleDifference() {
	fmt.Printf("%.4f\n", stats.Difference(56, 70, 48, 80))
	fmt.Printf("%.4f\n", stats.Difference(10, 10, 0, 20))
	// Output:
	// {0.0524 0.3339}
	// {0.6791 1.0000}
}

// Each end is, by definition, the chance from which the sample lies 1.96 standard errors away.
func TestWilsonInvertsTheScoreTest(t *testing.T) {
	for _, trials := range []int64{2, 40, 1000, 1_000_000} {
		for _, hits := range []int64{1, trials / 2, trials - 1} {
			interval, n := stats.Wilson(hits, trials), float64(trials)
			for _, p := range []float64{interval.Low, interval.High} {
				score := math.Abs(float64(hits)/n-p) / math.Sqrt(p*(1-p)/n)
				if tail := math.Erfc(score / math.Sqrt2); math.Abs(tail-0.05) > 1e-6 {
					t.Errorf("%d of %d: %v leaves %v outside, want 0.05", hits, trials, p, tail)
				}
			}
		}
	}
}

func ExampleMean() {
	// Twenty ones and twenty threes.
	interval, ok := stats.Mean(40, 20*1+20*3, 20*1+20*9)
	fmt.Printf("%.3f %v\n", interval, ok)
	// Output: {1.686 2.314} true
}
