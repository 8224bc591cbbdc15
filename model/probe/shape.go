package probe

import (
	"slices"

	"github.com/fencesim/fencesim/internal/input/jsonl"
)

// A shape is the payload keys of a row, as listed.
type shape []string

func (s shape) isError() bool { return len(s) == 1 && s[0] == ErrorKey }

// spellingsKept is plenty for most files, and keeps look-ups fast in one whose keys never repeat.
const spellingsKept = 1024

// shapes numbers lists of keys, and parses a spelling that it has seen lately only once.
type shapes struct {
	numbers map[string]int32
	all     []shape
	scratch [][]byte
}

func (s *shapes) read(lines *jsonl.Reader, field int) int32 {
	spelling := lines.Raw(field)
	number, known := s.numbers[string(spelling)]
	if known {
		return number
	}
	s.scratch = lines.Texts(field, s.scratch[:0])
	keys := make(shape, len(s.scratch))
	for i, key := range s.scratch {
		keys[i] = string(key)
	}
	if len(s.numbers) == spellingsKept {
		clear(s.numbers)
	}
	number = int32(len(s.all))
	s.numbers[string(spelling)] = number
	s.all = append(s.all, keys)
	return number
}

// A cause is why a retry's keys differ from those of the attempt before.
type cause int

const (
	unchanged cause = iota
	afterError
	intoError
	addedKeys
	droppedKeys
	reordered
	partialKeys
	sameRequest
	rerolled
)

func (r *record) cause(before, after attempt) cause {
	was, is := r.shapes.all[before.shape], r.shapes.all[after.shape]
	switch {
	case slices.Equal(was, is):
		return unchanged
	case was.isError():
		return afterError
	case is.isError():
		return intoError
	}
	c := r.contract
	switch kept, nothingNew := is.covers(was), was.covers(is); {
	case kept && nothingNew:
		return reordered
	case kept:
		return addedKeys
	case nothingNew:
		return droppedKeys
	case c.partOfAnswer(was) && c.partOfAnswer(is) && (!c.complete(was) || !c.complete(is)):
		return partialKeys
	case before.requestHash != 0 && before.requestHash == after.requestHash:
		return sameRequest
	}
	return rerolled
}

func (s shape) covers(other shape) bool {
	if !slices.IsSorted(s) {
		s = slices.Sorted(slices.Values(s))
	}
	for _, key := range other {
		if _, found := slices.BinarySearch(s, key); !found {
			return false
		}
	}
	return true
}
