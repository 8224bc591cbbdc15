package priority

import (
	"slices"
	"testing"
)

type number int

func (n number) Before(other number) bool { return n < other }

func TestValuesComeBackInOrder(t *testing.T) {
	var queue Queue[number]
	var taken []number
	for _, batch := range [][]number{{5, 3, 8, 3}, {9, 1, 7}, {}, {}, {}, {}, {}} {
		for _, n := range batch {
			queue.Add(n)
		}
		taken = append(taken, queue.Take())
	}
	if want := []number{3, 1, 3, 5, 7, 8, 9}; !slices.Equal(taken, want) || len(queue) != 0 {
		t.Errorf("took %v and left %v, want %v", taken, queue, want)
	}
}
