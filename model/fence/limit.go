package fence

import (
	"reflect"

	"github.com/fencesim/fencesim/internal/input"
)

// A Limit is a bound or a budget that may also be Any.
type Limit = int

// Any is the Limit that stands for every number. It compares as greater than all others.
const Any Limit = 1 << 30

// The keys of the bounds that can be Any, and of the one that limits calls.
const (
	AttemptsKey    = "bounds.attempts"
	GenerationsKey = "bounds.generations"
	RetriesKey     = "bounds.retries"
	OverlapKey     = "bounds.overlap"
)

// A KeyedLimit points to one Limit of a Config.
type KeyedLimit struct {
	// Key is as --set takes it, such as "faults.restarts.log".
	Key   string
	Limit *Limit
}

// Limits lists all that can be Any: the attempts, the generations, the retries and every budget.
func (c *Config) Limits() []KeyedLimit {
	bounds := []KeyedLimit{{AttemptsKey, &c.Bounds.Attempts}, {GenerationsKey, &c.Bounds.Generations}, {RetriesKey, &c.Bounds.Retries}}
	return append(bounds, budgets("faults", reflect.ValueOf(&c.Faults).Elem())...)
}

// budgets finds the limits by their type, so that a budget which is added to Faults cannot be left out.
func budgets(key string, value reflect.Value) (limits []KeyedLimit) {
	if limit, ok := value.Addr().Interface().(*Limit); ok {
		return []KeyedLimit{{key, limit}}
	}
	for _, field := range input.Fields(value.Type()) {
		limits = append(limits, budgets(key+"."+field.Key, value.FieldByIndex(field.Index))...)
	}
	return limits
}

// Unbounded returns the keys of the limits that are Any.
func (c Config) Unbounded() (keys []string) {
	for _, l := range c.Limits() {
		if *l.Limit == Any {
			keys = append(keys, l.Key)
		}
	}
	return keys
}
