package explicit

import (
	"fmt"
	"slices"
)

// A budget is what is left of all the faults.
type budget[K key] struct {
	left   []int
	total  int
	allows kinds
	// spend has, by kind, the change that a step makes to the budget's field of a key. It is nil until it is needed.
	spend []K
}

func (x *expander[K]) budgetID(left []int) uint32 {
	b := &budget[K]{left: left, allows: faultless}
	for fault, n := range left {
		b.total += n
		if n > 0 {
			b.allows |= 1 << kindOf(fault)
		}
	}
	return x.budgets.Number(fmt.Sprint(left), b)
}

// learnSpending fills in what each step does to the budget of the key being expanded.
func (x *expander[K]) learnSpending(b *budget[K]) {
	field := len(x.slots)
	b.spend = make([]K, kindOf(len(b.left)))
	for fault, n := range b.left {
		if n > 0 {
			left := slices.Clone(b.left)
			left[fault]--
			b.spend[kindOf(fault)] = x.codec.change(field, x.codec.numbers[field], x.budgetID(left))
		}
	}
}

func (x *expander[K]) budgetOf(k K) *budget[K] {
	return x.budgets.Items[x.codec.decode(k)[len(x.slots)]]
}
