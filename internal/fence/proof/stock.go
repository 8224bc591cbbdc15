package proof

import (
	"math"
	"slices"
)

// endless is the amount that stands for any number.
const endless = math.MaxUint8

// A stock says how much there can be of each budget and each message, by their places. It stands for
// every state that has no more than that, and that has each message which is sure. Places past the
// end have nothing.
type stock []amount

type amount struct {
	most uint8
	// sure says that at least one copy is in flight, which keeps the system from being at rest.
	sure bool
}

func (s stock) at(place int) amount {
	if place < len(s) {
		return s[place]
	}
	return amount{}
}

// includes says that every state which other stands for is one that s stands for.
func (s stock) includes(other stock) bool {
	for place := range max(len(s), len(other)) {
		mine, theirs := s.at(place), other.at(place)
		if mine.most < theirs.most || mine.sure && !theirs.sure {
			return false
		}
	}
	return true
}

// width is greater for a stock that includes another.
func (s stock) width() (width int) {
	for _, a := range s {
		width += 2*int(a.most) - bit(a.sure)
	}
	return width
}

// grown returns a copy with this many places.
func (s stock) grown(places int) stock {
	grown := make(stock, places)
	copy(grown, s)
	return grown
}

// take returns a copy with one less of something. That may have been the last.
func (s stock) take(place int) stock {
	s = slices.Clone(s)
	s[place].sure = false
	if s[place].most != endless {
		s[place].most--
	}
	return s
}
