package audit

import "github.com/fencesim/fencesim/internal/priority"

type waiting struct {
	call
	of *generation
}

// Before puts first the call that ripens first.
func (w waiting) Before(other waiting) bool { return byRipeness(w.call, other.call) < 0 }

// A queue gives the calls of a stream in the order in which they ripen. Most come in that order, and
// only the others pay for a heap.
type queue struct {
	inOrder []waiting
	others  priority.Queue[waiting]
}

func (q *queue) size() int { return len(q.inOrder) + len(q.others) }

func (q *queue) push(w waiting) {
	if n := len(q.inOrder); n == 0 || q.inOrder[n-1].Before(w) {
		q.inOrder = append(q.inOrder, w)
		return
	}
	q.others.Add(w)
}

func (q *queue) first() *waiting {
	if len(q.others) == 0 || len(q.inOrder) > 0 && q.inOrder[0].Before(q.others[0]) {
		return &q.inOrder[0]
	}
	return &q.others[0]
}

func (q *queue) pop() waiting {
	if len(q.inOrder) == 0 || q.first() != &q.inOrder[0] {
		return q.others.Take()
	}
	next := q.inOrder[0]
	q.inOrder = q.inOrder[1:]
	return next
}
