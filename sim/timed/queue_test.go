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
		var now Time
		var waiting []*event
		soon := func() Time { return now + Time(random.Int64N(4)<<random.IntN(45)) }
		for range 300 {
			if random.IntN(2) == 0 {
				e := q.fresh()
				*e = event{due: soon()}
				q.push(e)
				waiting = append(waiting, e)
				continue
			}
			slices.SortStableFunc(waiting, func(a, b *event) int { return cmp.Compare(a.due, b.due) })
			var want *event
			now = soon()
			if len(waiting) > 0 && waiting[0].due < now {
				want, waiting = waiting[0], waiting[1:]
			}
			if got := q.pop(now); got != want {
				t.Fatalf("before %d the queue gave %+v, want %+v", now, got, want)
			}
			if want != nil {
				now = want.due
				q.recycle(want)
			}
		}
	}
}
