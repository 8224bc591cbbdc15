package explicit

import (
	"slices"

	"github.com/fencesim/fencesim/sim/internal/memory"
)

const (
	pageBits = 13
	pageSize = 1 << pageBits
)

// A list grows page by page, so its items never move, and no outgrown copy is left to collect. A copy of it
// can be read on one goroutine while another adds to the original.
type list[T any] struct {
	// The pages are slices, since the check of a pointer for nil would read the start of each page into the cache.
	pages [][]T
	count int
	slab  memory.Slab[T]
}

// newList returns a list with room for one page of items.
func newList[T any]() list[T] { return list[T]{pages: [][]T{make([]T, pageSize)}} }

func (l *list[T]) at(i uint32) *T { return &l.pages[i>>pageBits][i%pageSize] }

func (l *list[T]) addPages(pages int, reserve func(bytes int)) {
	l.pages = slices.AppendSeq(l.pages, slices.Chunk(l.slab.Take(pages*pageSize, reserve), pageSize))
}

func (l *list[T]) push(reserve func(bytes int), items ...T) {
	for len(items) > 0 {
		if l.count == len(l.pages)*pageSize {
			l.addPages(1, reserve)
		}
		copied := copy(l.pages[l.count>>pageBits][l.count%pageSize:], items)
		l.count += copied
		items = items[copied:]
	}
}
