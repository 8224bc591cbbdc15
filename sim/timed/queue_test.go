package timed

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQueueIsAStableSortByTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q queue
	for range 300 {
		q.reset()
		var waiting []*event
		for range 300 {
			if random.IntN(5) < 3 {
				e := q.fresh()
				*e = event{due: q.now + Time(random.Int64N(4)<<random.IntN(45))}
				q.push(e)
				waiting = append(waiting, e)
				continue
			}
			slices.SortStableFunc(waiting, func(a, b *event) int { return cmp.Compare(a.due, b.due) })
			e := q.pop()
			if e == nil && len(waiting) == 0 {
				continue
			}
			if e != waiting[0] || q.now != e.due {
				t.Fatalf("at %d the queue gave %+v, want %+v", q.now, e, waiting[0])
			}
			waiting = waiting[1:]
			q.recycle(e)
		}
	}
}
