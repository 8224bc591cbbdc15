package timed

import "math/bits"

const (
	digitBits = 6
	digits    = 1 << digitBits
	levels    = (64 + digitBits - 1) / digitBits

	blockSize = 256
)

// A queue gives events in the order of their times, and equal times in the order of pushing.
// It is a hierarchical timing wheel, because a heap slows down as the copies of a model multiply.
// An event sits at the highest digit in which its time differs from now.
type queue struct {
	now     Time
	used    uint64 // a bit for each level that has events
	slots   [levels]uint64
	buckets [levels][digits]struct{ first, last *event }

	blocks []*[blockSize]event
	issued int
	free   *event
}

// push takes an event that is not in the past.
func (q *queue) push(e *event) {
	level := (bits.Len64(uint64(e.due^q.now)|1) - 1) / digitBits
	slot := e.due >> (level * digitBits) & (digits - 1)
	bucket := &q.buckets[level][slot]
	e.next = nil
	if bucket.first == nil {
		bucket.first = e
	} else {
		bucket.last.next = e
	}
	bucket.last = e
	q.slots[level] |= 1 << slot
	q.used |= 1 << level
}

// pop returns the next event that is due before a limit, or nil. No push may be earlier than what
// it returned or, after a nil, than the limit.
func (q *queue) pop(limit Time) *event {
	for q.used != 0 {
		level := bits.TrailingZeros64(q.used)
		slot := bits.TrailingZeros64(q.slots[level])
		bucket := &q.buckets[level][slot]
		e := bucket.first
		earliest := e.due
		if e.next != nil {
			earliest &^= 1<<(level*digitBits) - 1
		}
		if earliest >= limit {
			break
		}
		q.now = earliest
		if level == 0 && e.next != nil {
			bucket.first = e.next
			return e
		}
		bucket.first = nil
		q.slots[level] &^= 1 << slot
		if q.slots[level] == 0 {
			q.used &^= 1 << level
		}
		if e.next == nil {
			return e
		}
		for e != nil {
			next := e.next
			q.push(e)
			e = next
		}
	}
	return nil
}

// fresh returns an event to fill in. Events are reused, so a history allocates nothing.
func (q *queue) fresh() *event {
	if e := q.free; e != nil {
		q.free = e.next
		return e
	}
	if q.issued == len(q.blocks)*blockSize {
		q.blocks = append(q.blocks, new([blockSize]event))
	}
	e := &q.blocks[q.issued/blockSize][q.issued%blockSize]
	q.issued++
	return e
}

func (q *queue) recycle(e *event) { e.next, q.free = q.free, e }

// reset sets the clock to 0 and takes every event back.
func (q *queue) reset() {
	for level, slots := range q.slots {
		for ; slots != 0; slots &= slots - 1 {
			q.buckets[level][bits.TrailingZeros64(slots)].first = nil
		}
	}
	q.now = 0
	q.used = 0
	q.slots = [levels]uint64{}
	q.free = nil
	q.issued = 0
}
