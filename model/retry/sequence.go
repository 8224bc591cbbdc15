package retry

import (
	"cmp"
	"math/big"
	"slices"
	"time"
)

// A sequence is some failures in a row, to be followed by a success.
type sequence struct {
	earlier *sequence
	last    *Response
	weight  *big.Int // how many sequences it stands for
	rare    bool     // it ends in a rare failure, and is not extended
}

// extendRarely puts each rare failure after one opening: the quickest, since a command waits for real.
func (e *explorer) extendRarely(open []opening) []*sequence {
	quickest := slices.MinFunc(open, func(a, b opening) int { return cmp.Compare(a.cost(), b.cost()) })
	var next []*sequence
	for _, failure := range e.Rare {
		next = append(next, &sequence{earlier: quickest.sequence, last: failure, weight: big.NewInt(1), rare: true})
	}
	return next
}

// cost counts the failures in a sequence that may take time: lost calls, and those that name a wait.
func (s *sequence) cost() (slow int) {
	for ; s.last != nil; s = s.earlier {
		if s.last.Error != "" || s.last.RetryAfter().Given() {
			slow++
		}
	}
	return slow
}

// script gives the sequence's failures in order, and then the ending.
func (s *sequence) script(ending *Response) []*Response {
	script := []*Response{ending}
	for ; s.last != nil; s = s.earlier {
		script = append(script, s.last)
	}
	slices.Reverse(script)
	return script
}

// extend puts each behaviour after each opening. One that charged also stands for its twin that did not.
func (e *explorer) extend(open []opening) []*sequence {
	next := make([]*sequence, 0, len(open)*len(e.Behaviours))
	for _, o := range open {
		twice := new(big.Int).Lsh(o.weight, 1)
		for _, behaviour := range e.Behaviours {
			s := &sequence{earlier: o.sequence, last: behaviour, weight: o.weight}
			if behaviour.Charged {
				s.weight = twice
			}
			next = append(next, s)
		}
	}
	return next
}

// An opening is a sequence after which the candidate called again, and broke no rule.
type opening struct {
	*sequence
	backedOff bool
	age       time.Duration
}
