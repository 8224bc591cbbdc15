package order

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// Impossible says why no history has an order.
type Impossible string

func (i Impossible) Error() string { return string(i) }

// whyNot finds the bounds that stand in the way by trying higher ones.
func (o Order) whyNot(ctx context.Context, config fence.Config, gate fence.Supply) error {
	needed := o.admit(&config)
	var failure error
	var furthest int
	possible := func(changed fence.Config) bool {
		if failure != nil {
			return true
		}
		s, end, err := o.solve(ctx, changed, gate)
		if err != nil {
			failure = err
			return true
		}
		furthest = s.furthest
		return end != nil
	}
	if len(needed) == 0 || !possible(config) {
		unlimited := config
		unlimited.Bounds.MaxDelay = fence.NoLimit
		if config.Bounds.MaxDelay != fence.NoLimit && possible(unlimited) {
			return cmp.Or(failure, tooLate(needed))
		}
		// Duplicates can bring any message again, so if they do not help then nothing does.
		generous := config
		generous.Faults.Duplicates += len(o)
		if !possible(generous) {
			return Impossible(o.ruledOut(furthest, config.Design))
		}
		needed = append(needed, "raise "+strings.Join(o.repeaters(config, possible), " or "))
	}
	if failure != nil {
		return failure
	}
	return Impossible("the bounds do not allow it: " + strings.Join(needed, ", and "))
}

// tooLate is for an order that only the limit on delay rules out, once the other bounds are raised.
func tooLate(needed []string) error {
	return Impossible("the bounds do not allow it: " + strings.Join(append(needed, "raise "+fence.MaxDelayKey), ", and "))
}

// admit raises the bounds that the events name outright, and says what it did.
func (o Order) admit(config *fence.Config) (done []string) {
	raise := func(key string, bound *int, to int) {
		if *bound < to {
			*bound = to
			done = append(done, fmt.Sprintf("raise %s to %d", key, to))
		}
	}
	b, f := &config.Bounds, &config.Faults
	raise("bounds.attempts", &b.Attempts, o.lastGeneration().Attempt)
	raise("bounds.generations", &b.Generations, o.lastGeneration().Number)
	named := map[string]int{}
	for _, event := range o {
		named[string(event.kind)+event.node]++
		if answer := event.answered(); answer != "" && !slices.Contains(b.Answers, answer) {
			b.Answers = append(slices.Clip(b.Answers), answer)
			done = append(done, fmt.Sprintf("add %s to bounds.answers", answer))
		}
	}
	raise("faults."+fence.Strays, &f.Strays, named[string(fence.Stray)])
	raise("faults."+fence.Backgrounds, &f.Background, named[string(fence.Background)])
	raise("faults."+fence.Actions, &f.Actions, named[string(fence.Act)])
	for _, node := range fence.Nodes {
		raise("faults."+sim.Restarts(node), f.Restarts.Of(node), named[string(fence.Restart)+node])
	}
	return done
}

// repeaters lists the least value of each bound that alone brings the messages that are missing.
func (o Order) repeaters(config fence.Config, possible func(fence.Config) bool) (ways []string) {
	for _, bound := range []struct {
		key   string
		value *int
	}{
		{"bounds.retries", &config.Bounds.Retries},
		{"faults." + sim.Duplicates, &config.Faults.Duplicates},
	} {
		was := *bound.value
		more := sort.Search(len(o), func(n int) bool {
			*bound.value = was + n + 1
			return possible(config)
		})
		*bound.value = was
		if more < len(o) {
			ways = append(ways, fmt.Sprintf("%s to %d", bound.key, was+more+1))
		}
	}
	return ways
}

// ruledOut words an event that the protocol itself cannot bring at its place.
func (o Order) ruledOut(at int, design fence.Design) string {
	event := o[min(at, len(o)-1)]
	text := fmt.Sprintf("under no bounds can event %d, %q, happen there", at+1, event)
	switch {
	case event.kind == fence.Stray:
		return text + ": a stray comes only while its generation has no record"
	case event.kind == fence.Flush:
		return text + ": a flush needs design.writes=buffered and a write that is not on disk"
	case event.kind == fence.Expire:
		return text + ": a record expires only under design.tombstone-ttl, once it is sealed"
	case event.kind == fence.Wait:
		return text + ": it needs a supplied gate whose clock can be moved and may still jump; for the built-in gate, name expire"
	case event.kind == fence.Background:
		return text + ": it needs a supplied gate that has a background job"
	case event.kind == fence.Act && event.gen.Number == 1:
		return text + ": it needs a supplied gate that has an action of that name"
	case event.gen.Number > 1:
		return text + ": a generation opens only after the one before was sealed with a yes, and the order must name that yes and that seal"
	case event.kind == fence.Seal && design.Seal == fence.SealAfterLabel:
		return text + ": under design.seal=after-label the planner seals only after a label has returned"
	}
	return text
}
