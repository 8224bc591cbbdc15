package fence

import (
	"reflect"

	"github.com/fencesim/fencesim/internal/input"
)

// Any is the value of a bound or a budget that stands for every number. Only a proof takes a Config
// that has it, since the model would be infinite.
const Any = input.Any

// The keys of the bounds that a proof may have to keep.
const (
	AttemptsKey    = "bounds.attempts"
	GenerationsKey = "bounds.generations"
	OverlapKey     = "bounds.overlap"
	TimeoutsKey    = "faults." + Timeouts
)

// A Limit is a bound or a budget of a Config that can be Any.
type Limit struct {
	// Key is as --set takes it, such as "faults.restarts.log".
	Key   string
	Value *int
}

// Limits lists all that can be Any: the attempts, the generations, the retries and every budget.
func (c *Config) Limits() []Limit {
	return append(limitsIn("bounds", reflect.ValueOf(&c.Bounds).Elem()), limitsIn("faults", reflect.ValueOf(&c.Faults).Elem())...)
}

func limitsIn(key string, structure reflect.Value) (limits []Limit) {
	for _, field := range input.Fields(structure.Type()) {
		value := structure.FieldByIndex(field.Index)
		if input.TakesAny(field.Tag) {
			limits = append(limits, Limit{key + "." + field.Key, value.Addr().Interface().(*int)})
		} else if value.Kind() == reflect.Struct {
			limits = append(limits, limitsIn(key+"."+field.Key, value)...)
		}
	}
	return limits
}

// Unbounded returns the keys of the limits that are Any.
func (c Config) Unbounded() (keys []string) {
	for _, l := range c.Limits() {
		if *l.Value == Any {
			keys = append(keys, l.Key)
		}
	}
	return keys
}

// Numbered returns the config with the number that another has in place of each Any.
func (c Config) Numbered(finite Config) Config {
	numbers := finite.Limits()
	for i, l := range c.Limits() {
		if *l.Value == Any {
			*l.Value = *numbers[i].Value
		}
	}
	return c
}

// MarshalJSON writes Any as a scenario file does.
func (b Bounds) MarshalJSON() ([]byte, error) {
	type plain Bounds
	return input.MarshalWithAny(plain(b))
}

// MarshalJSON writes Any as a scenario file does.
func (f Faults) MarshalJSON() ([]byte, error) {
	type plain Faults
	return input.MarshalWithAny(plain(f))
}
