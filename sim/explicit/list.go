package explicit

const pageBits = 12

// A list grows page by page, so its items never move. A copy of it can be read on one goroutine while
// another adds to the original.
type list[T any] struct {
	pages []*[1 << pageBits]T
	count int
}

func (l *list[T]) at(i int) *T { return &l.pages[i>>pageBits][i&(1<<pageBits-1)] }

func (l *list[T]) push(item T) {
	if l.count>>pageBits == len(l.pages) {
		l.pages = append(l.pages, new([1 << pageBits]T))
	}
	*l.at(l.count) = item
	l.count++
}
