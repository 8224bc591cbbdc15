package memory

import "unsafe"

// largestSlab is the most bytes that a Slab allocates at once, unless it is asked for more.
const largestSlab = 8 << 20

// A Slab hands out many small tables that live equally long. It cuts them from ever larger allocations,
// which the system can back with huge pages. The zero value is ready for use.
type Slab[T any] struct {
	free  []T
	taken int
}

// Take is Make for one of those tables.
func (s *Slab[T]) Take(size int, reserve func(bytes int)) []T {
	if len(s.free) < size {
		most := largestSlab / int(unsafe.Sizeof(*new(T)))
		s.free = Make[T](max(size, min(s.taken, most)), reserve)
	}
	items := s.free[:size:size]
	s.free = s.free[size:]
	s.taken += size
	return items
}
