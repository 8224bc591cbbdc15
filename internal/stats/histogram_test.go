package stats_test

import (
	"slices"
	"testing"

	"github.com/fencesim/fencesim/internal/stats"
)

func TestHistogram(t *testing.T) {
	h, more := stats.Histogram{}, stats.Histogram{}
	for value := range int64(98) {
		h.Count(1000 + value)
	}
	more.Count(0)
	more.Count(987_654)
	h.Add(more)
	for percent, want := range map[int64]int64{1: 0, 2: 1000, 50: 1040, 99: 1090, 100: 987_000} {
		if got := h.Percentile(percent); got != want {
			t.Errorf("percentile %d is %d, want %d", percent, got, want)
		}
	}
	want := []stats.Bucket{{From: 0, To: 10, Count: 1}, {From: 1000, To: 1200, Count: 98}, {From: 800_000, To: 1_000_000, Count: 1}}
	if got := h.Buckets(); !slices.Equal(got, want) {
		t.Errorf("the buckets are %v, want %v", got, want)
	}
}
