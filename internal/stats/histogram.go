package stats

import (
	"maps"
	"slices"
)

// A Histogram counts whole numbers from 0 up by their first three digits. It stays small, and
// histograms add up to the same one in any order.
type Histogram map[int64]int64

// Count adds one value.
func (h Histogram) Count(value int64) { h[value-value%unit(value, 1000)]++ }

// unit is the power of ten that leaves value/unit below a limit.
func unit(value, below int64) int64 {
	unit := int64(1)
	for ; value >= below; value /= 10 {
		unit *= 10
	}
	return unit
}

// Add adds the values of another histogram.
func (h Histogram) Add(more Histogram) {
	for value, count := range more {
		h[value] += count
	}
}

// Total is the number of values.
func (h Histogram) Total() (total int64) {
	for _, count := range h {
		total += count
	}
	return total
}

// Percentile is the least value that this percentage of the values does not pass, or 0 if there are none.
func (h Histogram) Percentile(percent int64) int64 {
	rank := (h.Total()*percent + 99) / 100
	for _, value := range slices.Sorted(maps.Keys(h)) {
		if rank -= h[value]; rank <= 0 {
			return value
		}
	}
	return 0
}

// A Bucket counts the values from From up to, and without, To.
type Bucket struct{ From, To, Count int64 }

// Buckets groups the values for a plot, ten buckets to a power of ten. It leaves the empty ones out.
func (h Histogram) Buckets() (buckets []Bucket) {
	edges := []int64{0, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100}
	for _, value := range slices.Sorted(maps.Keys(h)) {
		if len(buckets) == 0 || value >= buckets[len(buckets)-1].To {
			unit := unit(value, 100)
			above, _ := slices.BinarySearch(edges, value/unit+1)
			buckets = append(buckets, Bucket{From: edges[above-1] * unit, To: edges[above] * unit})
		}
		buckets[len(buckets)-1].Count += h[value]
	}
	return buckets
}
