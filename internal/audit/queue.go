package audit

import "container/heap"

type waiting struct {
	call
	of *generation
}

// A queue gives the calls of a stream in the order in which they ripen. Most come in that order, and
// only the others pay for a heap.
type queue struct {
	inOrder []waiting
	others  waitingHeap
}

func (q *queue) size() int { return len(q.inOrder) + len(q.others) }

func (q *queue) push(w waiting) {
	if n := len(q.inOrder); n == 0 || byRipeness(q.inOrder[n-1].call, w.call) < 0 {
		q.inOrder = append(q.inOrder, w)
		return
	}
	q.others = append(q.others, w)
	heap.Fix(&q.others, len(q.others)-1)
}

func (q *queue) first() *waiting {
	if len(q.others) == 0 || len(q.inOrder) > 0 && byRipeness(q.inOrder[0].call, q.others[0].call) < 0 {
		return &q.inOrder[0]
	}
	return &q.others[0]
}

func (q *queue) pop() waiting {
	first := q.first()
	next := *first
	if len(q.inOrder) > 0 && first == &q.inOrder[0] {
		q.inOrder = q.inOrder[1:]
		return next
	}
	last := len(q.others) - 1
	q.others[0], q.others = q.others[last], q.others[:last]
	heap.Fix(&q.others, 0)
	return next
}

// Only heap.Fix is used on a waitingHeap, as heap.Push and heap.Pop allocate.
type waitingHeap []waiting

func (h waitingHeap) Len() int           { return len(h) }
func (h waitingHeap) Less(i, k int) bool { return byRipeness(h[i].call, h[k].call) < 0 }
func (h waitingHeap) Swap(i, k int)      { h[i], h[k] = h[k], h[i] }
func (h waitingHeap) Push(any)           {}
func (h waitingHeap) Pop() any           { return nil }
