package audit

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
)

// maxCalls is the most calls that Read takes. Follow has no such limit.
const maxCalls = math.MaxInt32

// Read judges logs whose lines may be in any order, as one history.
func Read(options Options, sources ...Source) (*Summary, error) {
	a, err := newAuditor(options, sources...)
	if err != nil {
		return nil, err
	}
	all := archive{numbers: map[uint64]int32{}}
	err = a.feed(sources, func(r *record) error {
		if all.calls.size == maxCalls {
			return fmt.Errorf("%s: the history has more calls than the limit of %d", a.place(r.position).File, maxCalls)
		}
		return a.checkMemory(all.add(r))
	})
	horizon := a.certain(forever)
	if a.stopped(err) {
		horizon = never // the unread lines may have any time
	} else if err != nil {
		return nil, err
	}
	var g generation
	calls := make([]call, 0, all.longest)
	for number := range all.generations.size {
		calls = all.callsOf(number, calls[:0])
		a.begin(&g, all.name(number), calls[0].position)
		if err := a.judgeWhole(&g, calls, horizon); err != nil {
			return nil, err
		}
	}
	return a.finish(), nil
}

func (a *auditor) judgeWhole(g *generation, calls []call, horizon int64) error {
	for i := range calls {
		if err := a.arrive(g, &calls[i]); err != nil {
			return err
		}
	}
	slices.SortFunc(calls, byRipeness)
	for i := range calls {
		a.ripen(g, &calls[i])
	}
	a.board.forgetIDs()
	if a.judge.bad(g, horizon) {
		a.condemn(g, horizon)
	}
	return nil
}

// ripeAt is the time after which no call can start that bears on how this one is counted.
func (c *call) ripeAt() int64 {
	if c.outcome == unknown {
		return c.start
	}
	return c.end
}

func byRipeness(a, b call) int {
	if order := cmp.Compare(a.ripeAt(), b.ripeAt()); order != 0 {
		return order
	}
	return cmp.Compare(a.position, b.position)
}

// An archive keeps every call, with those of each generation chained from the last to the first.
type archive struct {
	calls       shelf[call]
	previous    shelf[int32]
	generations shelf[chain]
	names       []byte // end to end
	numbers     map[uint64]int32
	// longest is the most calls of one generation, which are copied out to be judged.
	longest int32
}

type chain struct {
	nameEnd int
	last    int32
	calls   int32
}

// What an archive holds for each, with the room that its map and names take while they grow.
const (
	bytesPerCall       = 56
	bytesPerGeneration = 64
)

// add returns the bytes that the archive now takes.
func (s *archive) add(r *record) int64 {
	chain := s.chain(r.key, r.name)
	s.previous.add(chain.last)
	chain.last = s.calls.add(r.call)
	chain.calls++
	s.longest = max(s.longest, chain.calls)
	return (int64(s.calls.size)+int64(s.longest))*bytesPerCall + int64(s.generations.size)*bytesPerGeneration + 2*int64(cap(s.names))
}

func (s *archive) chain(key uint64, n name) *chain {
	for ; ; key++ { // two names with one hash take neighbouring keys
		number, known := s.numbers[key]
		if !known {
			s.names = append(s.names, n...)
			number = s.generations.add(chain{nameEnd: len(s.names), last: -1})
			s.numbers[key] = number
		}
		if bytes.Equal(s.name(number), n) {
			return s.generations.at(number)
		}
	}
}

func (s *archive) name(number int32) name {
	start := 0
	if number > 0 {
		start = s.generations.at(number - 1).nameEnd
	}
	return s.names[start:s.generations.at(number).nameEnd]
}

func (s *archive) callsOf(number int32, calls []call) []call {
	for at := s.generations.at(number).last; at >= 0; at = *s.previous.at(at) {
		calls = append(calls, *s.calls.at(at))
	}
	slices.Reverse(calls)
	return calls
}

// A shelf is a list that grows without copying.
type shelf[T any] struct {
	pages []*[pageSize]T
	size  int32
}

const pageSize = 1 << 12

func (s *shelf[T]) add(item T) int32 {
	if s.size%pageSize == 0 {
		s.pages = append(s.pages, new([pageSize]T))
	}
	*s.at(s.size) = item
	s.size++
	return s.size - 1
}

func (s *shelf[T]) at(index int32) *T { return &s.pages[index/pageSize][index%pageSize] }
