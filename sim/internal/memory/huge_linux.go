package memory

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages spares a large table most of its page faults and TLB misses. It is only advice.
func preferHugePages[T any](items []T) {
	if size := len(items) * int(unsafe.Sizeof(*new(T))); size >= 2<<20 {
		_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&items[0])), size), unix.MADV_HUGEPAGE)
	}
}
