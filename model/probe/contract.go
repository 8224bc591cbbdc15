package probe

import "slices"

// A contract is what the accepted attempts of a file show of the keys that its validator wants.
type contract struct {
	required map[string]bool // in every accepted attempt
	allowed  map[string]bool // in some
}

func inferContract(attempts []attempt, shapes []shape) contract {
	var accepted []shape
	seen := make([]bool, len(shapes))
	for _, a := range attempts {
		if a.outcome() == OK && !seen[a.shape] {
			accepted = append(accepted, shapes[a.shape])
			seen[a.shape] = true
		}
	}
	var c contract
	for i, keys := range accepted {
		common := map[string]bool{}
		for _, key := range keys {
			if i == 0 || c.required[key] {
				common[key] = true
			}
		}
		c.required = common
		if len(common) == 0 {
			return c // nothing can be missing, so the rest is of no use
		}
	}
	c.allowed = map[string]bool{}
	for _, keys := range accepted {
		for _, key := range keys {
			c.allowed[key] = true
		}
	}
	return c
}

// partOfAnswer reports whether keys are an accepted answer, or one with some of its keys left out.
func (c contract) partOfAnswer(keys shape) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return c.required[key] }) &&
		!slices.ContainsFunc(keys, func(key string) bool { return !c.allowed[key] })
}

// complete reports whether keys lack none that is required.
func (c contract) complete(keys shape) bool {
	have := 0
	for _, key := range keys {
		have += count(c.required[key])
	}
	return have >= len(c.required)
}
