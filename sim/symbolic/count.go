package symbolic

import (
	"math/big"
	"math/bits"
)

// A count is a number of paths. It has a big.Int only if it does not fit in small.
type count struct {
	small uint64
	large *big.Int
}

func (c count) value() *big.Int {
	if c.large != nil {
		return c.large
	}
	return new(big.Int).SetUint64(c.small)
}

// count returns the number of paths in a set.
func (s *stepper) count(from set) count {
	if from <= leaf {
		return count{small: uint64(from)}
	}
	sum, known := s.counts[from]
	if known {
		return sum
	}
	for _, e := range s.edges(from) {
		below := s.count(e.child)
		small, carry := bits.Add64(sum.small, below.small, 0)
		if carry == 0 && sum.large == nil && below.large == nil {
			sum.small = small
		} else {
			sum.large = sum.value()
			sum.large.Add(sum.large, below.value())
		}
	}
	s.counts[from] = sum
	if len(s.counts)%(1<<14) == 0 {
		s.reserve(0)
	}
	return sum
}
