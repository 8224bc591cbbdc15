package probe

import (
	"slices"

	"github.com/fencesim/fencesim/model/input/jsonl"
)

// A shape is the payload keys of a row, as listed.
type shape []string

func (s shape) isError() bool { return len(s) == 1 && s[0] == ErrorKey }

// shapes parses each spelling of a list of keys once. Most files have only a few.
type shapes struct {
	numbers map[string]int32
	all     []shape
}

func (s *shapes) read(lines *jsonl.Reader, field int) int32 {
	spelling := lines.Raw(field)
	number, known := s.numbers[string(spelling)]
	if known {
		return number
	}
	var keys shape
	for _, key := range lines.Texts(field, nil) {
		keys = append(keys, string(key))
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
	sameRequest
	rerolled
)

func (s *shapes) cause(before, after attempt) cause {
	was, is := s.all[before.shape], s.all[after.shape]
	switch {
	case slices.Equal(was, is):
		return unchanged
	case was.isError():
		return afterError
	case is.isError():
		return intoError
	}
	switch kept, nothingNew := is.covers(was), was.covers(is); {
	case kept && nothingNew:
		return reordered
	case kept:
		return addedKeys
	case nothingNew:
		return droppedKeys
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
