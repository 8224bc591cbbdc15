// Package numbering gives the engines small numbers to stand for large values.
package numbering

import (
	"encoding/binary"

	"github.com/fencesim/fencesim/sim"
)

// A List has one item for each key that it was given, in the order of their coming. The zero value is empty.
type List[Key comparable, Item any] struct {
	Items   []Item
	numbers map[Key]uint32
}

// Number returns the place of a key's item in Items. If the key is new, this item becomes its own.
func (l *List[Key, Item]) Number(key Key, item Item) uint32 {
	number, known := l.numbers[key]
	if known {
		return number
	}
	if l.numbers == nil {
		l.numbers = map[Key]uint32{}
	}
	number = uint32(len(l.Items))
	l.numbers[key] = number
	l.Items = append(l.Items, item)
	return number
}

// Fingerprint returns a key that only the same inputs in the same order have.
func Fingerprint(inputs []*sim.Input) string {
	key := make([]byte, 0, 32)
	for _, input := range inputs {
		key = binary.AppendUvarint(key, uint64(input.ID))
	}
	return string(key)
}
