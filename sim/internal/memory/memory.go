// Package memory allocates the engines' large tables.
package memory

import "unsafe"

// Make returns a table of this many zero items. It first tells reserve how many bytes that takes,
// which may abort the search.
func Make[T any](size int, reserve func(bytes int)) []T {
	var item T
	reserve(size * int(unsafe.Sizeof(item)))
	items := make([]T, size)
	preferHugePages(items)
	return items
}

// Extend makes a slice long enough to have this index.
func Extend[T any](items []T, index int) []T {
	if index < len(items) {
		return items
	}
	return append(items, make([]T, index+1-len(items))...)
}
