// Package priority is container/heap for values of one type.
package priority

import "container/heap"

// An Ordered value knows whether its turn comes before that of another.
type Ordered[T any] interface{ Before(T) bool }

// A Queue gives its values back in their order. The zero value is empty, and the first is at index 0.
type Queue[T Ordered[T]] []T

// Add puts a value in the queue.
func (q *Queue[T]) Add(value T) {
	*q = append(*q, value)
	heap.Fix((*sorter[T])(q), len(*q)-1)
}

// Take removes the first value, which must exist.
func (q *Queue[T]) Take() T {
	all := *q
	first := all[0]
	last := len(all) - 1
	all[0] = all[last]
	clear(all[last:])
	*q = all[:last]
	heap.Fix((*sorter[T])(q), 0)
	return first
}

// A sorter is only given to heap.Fix, because heap.Push and heap.Pop allocate for each value.
type sorter[T Ordered[T]] []T

func (s sorter[T]) Len() int           { return len(s) }
func (s sorter[T]) Less(i, j int) bool { return s[i].Before(s[j]) }
func (s sorter[T]) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (sorter[T]) Push(any)             {}
func (sorter[T]) Pop() any             { return nil }
