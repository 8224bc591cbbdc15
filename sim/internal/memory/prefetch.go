package memory

import "unsafe"

// Prefetch starts to bring some items into the cache. Unlike a read it does not wait for them, so
// the processor can work on others meanwhile. Go has no way to say this but in assembly.
func Prefetch[T any](items []*T) { prefetch(unsafe.Pointer(unsafe.SliceData(items)), len(items)) }
