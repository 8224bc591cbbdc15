package sim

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

// Items returns a fresh slice of the items.
func (l List[T]) Items() (items []T) {
	for at, ok := l.links.(link[T]); ok; at, ok = at.rest.(link[T]) {
		items = append(items, at.item)
	}
	return items
}
