package proof

import "github.com/fencesim/fencesim/model/fence"

// The limits on the instances that are searched for a counterexample.
const (
	largestInstance = 4
	// mostSpendings is the limit on the ways to spend the budgets, which the time of a search follows.
	mostSpendings = 2500
)

// firstSize is that of the instance to check first. For a supplied gate it is 0, which is the plain check.
func (a *argument) firstSize() int { return bit(a.Supply == nil) }

// instance returns a finite case of the question. For a supplied gate it has all that a plain check has:
// no limit is lower, and there is no bound on unfinished calls that only the proof needs.
func (a *argument) instance(size int) fence.Config {
	instance := instanceOf(a.config, size)
	if a.config.Unbounded() != nil {
		instance.Bounds.Overlap = a.Config.Bounds.Overlap
	}
	if a.Supply != nil {
		plain := a.config.Numbered(a.Finite)
		for i, l := range instance.Limits() {
			*l.Value = max(*l.Value, *plain.Limits()[i].Value)
		}
	}
	return instance
}

// instanceOf returns the config with a size in place of each fence.Any. A history of one attempt is
// enough for every property, and so is one of a first and a last generation.
func instanceOf(config fence.Config, size int) fence.Config {
	most := map[string]int{fence.AttemptsKey: 1, fence.GenerationsKey: 2}
	for _, l := range config.Limits() {
		if *l.Value != fence.Any {
			continue
		}
		*l.Value = size
		if enough, ok := most[l.Key]; ok {
			*l.Value = min(size, enough)
		}
	}
	return config
}

// affordable says whether the instance of a size is worth a search.
func affordable(config fence.Config, size int) bool {
	spendings := 1
	for _, key := range config.Unbounded() {
		if key != fence.AttemptsKey && key != fence.GenerationsKey {
			spendings *= size + 1
		}
	}
	grows := size <= 2 || spendings > 1
	return grows && size <= largestInstance && spendings <= mostSpendings
}
