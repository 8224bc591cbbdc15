package sim

import (
	"iter"
	"slices"
)

// A List is an immutable sequence that compares by value, so a state can hold it where it cannot
// hold a slice. The zero value is empty.
type List[T comparable] struct{ links any }

type link[T comparable] struct {
	item T
	rest any
}

// ListOf returns the list of these items.
func ListOf[T comparable](items ...T) (list List[T]) {
	for i := len(items) - 1; i >= 0; i-- {
		list.links = link[T]{items[i], list.links}
	}
	return list
}

// All yields the items in order, and allocates nothing.
func (l List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for rest := l.links; rest != nil; {
			at := rest.(link[T])
			if !yield(at.item) {
				return
			}
			rest = at.rest
		}
	}
}

// Items returns a fresh slice of the items.
func (l List[T]) Items() []T { return slices.Collect(l.All()) }
