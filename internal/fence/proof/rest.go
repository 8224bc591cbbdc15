package proof

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// maxResting is the limit on the states of one attempt that a restFinder walks through.
const maxResting = 300_000

// A restFinder finds the shortest history of many attempts that breaks a property at rest. That is no
// history of one attempt, since all the others have to come to rest too.
//
// It lists the ways in which one attempt does, by rising number of own steps, and gives each attempt one
// of them so that the budgets last. A restart is one step for all who use it. No history is shorter
// than the best such choice, so if that can be played, it is a shortest one.
type restFinder struct {
	// table is that of one attempt.
	table     *sim.Table
	attempts  int
	property  int
	keepGoing func()

	seen map[string]bool
	ways []way
}

// A way is a history of one attempt.
type way struct {
	path  []sim.Step
	state *sim.State
	// own counts the steps that are not restarts, and spent is by budget.
	own    int
	spent  []int
	breaks bool
}

// A choice gives some attempts a way each.
type choice struct {
	ways   []*way
	own    int
	spent  []int
	breaks bool
}

// find returns the steps, with the attempts numbered from 1, or nil if it cannot tell the shortest.
func (f *restFinder) find() []sim.Step {
	f.seen = map[string]bool{}
	layer := []way{{state: f.table.Start()}}
	for own := 0; len(layer) > 0 && len(f.seen) < maxResting; own++ {
		var ok bool
		layer, ok = f.walk(layer)
		if !ok {
			return nil
		}
		// The ways that are still to be found have more own steps. At best they need no fault.
		unknown := &way{own: own + 1, spent: make([]int, len(f.table.Faults)), breaks: true}
		best := f.choose(unknown)
		if !slices.Contains(best.ways, unknown) {
			return f.interleave(best.ways, f.length(best))
		}
	}
	return nil
}

// walk notes the ways to rest in a layer, and returns the next layer, which has one own step more. It
// fails at a step that is neither one attempt's own nor a restart.
func (f *restFinder) walk(layer []way) (next []way, ok bool) {
	for i := 0; i < len(layer); i++ {
		f.keepGoing()
		from := layer[i]
		key := from.state.Key()
		if f.seen[key] {
			continue
		}
		f.seen[key] = true
		if from.state.Quiet() {
			from.spent = f.table.Spent(from.state.Left)
			from.breaks = from.state.Judge(nil).Has(f.property)
			f.noteWay(from)
		}
		for _, step := range from.state.Steps() {
			to := way{path: append(slices.Clip(from.path), step), state: from.state.Clone(), own: from.own}
			to.state.Do(step, nil)
			switch {
			case step.Input.Together:
				return nil, false
			case step.Kind != sim.Restart:
				to.own++
				next = append(next, to)
			case !slices.Equal(to.state.Parts, from.state.Parts) || !slices.Equal(to.state.Network, from.state.Network):
				layer = append(layer, to)
			}
		}
	}
	return next, true
}

// noteWay keeps a way unless an earlier one, which is no longer, does as much with no more faults.
func (f *restFinder) noteWay(w way) {
	for _, known := range f.ways {
		asGood := known.breaks || !w.breaks
		for budget := range w.spent {
			asGood = asGood && known.spent[budget] <= w.spent[budget]
		}
		if asGood {
			return
		}
	}
	f.ways = append(f.ways, w)
}

// choose returns the shortest choice for all attempts in which one breaks the property.
func (f *restFinder) choose(unknown *way) choice {
	options := []*way{unknown}
	for i := range f.ways {
		options = append(options, &f.ways[i])
	}
	choices := []choice{{spent: unknown.spent}}
	for range f.attempts {
		f.keepGoing()
		shortest := map[string]choice{}
		for _, c := range choices {
			for _, w := range options {
				longer, fits := f.extend(c, w)
				key := fmt.Sprint(longer.spent, longer.breaks)
				if known, met := shortest[key]; fits && (!met || longer.own < known.own) {
					shortest[key] = longer
				}
			}
		}
		choices = nil
		for _, key := range slices.Sorted(maps.Keys(shortest)) {
			choices = append(choices, shortest[key])
		}
	}
	choices = slices.DeleteFunc(choices, func(c choice) bool { return !c.breaks })
	return slices.MinFunc(choices, func(a, b choice) int {
		return cmp.Or(f.length(a)-f.length(b), sum(a.spent)-sum(b.spent))
	})
}

// extend gives one more attempt a way, if the budgets allow it.
func (f *restFinder) extend(c choice, w *way) (_ choice, fits bool) {
	spent := slices.Clone(c.spent)
	for budget, fault := range f.table.Faults {
		if f.isRestart(budget) {
			spent[budget] = max(spent[budget], w.spent[budget])
		} else {
			spent[budget] += w.spent[budget]
		}
		if spent[budget] > fault.Limit {
			return c, false
		}
	}
	return choice{append(slices.Clip(c.ways), w), c.own + w.own, spent, c.breaks || w.breaks}, true
}

func (f *restFinder) isRestart(budget int) bool {
	return slices.ContainsFunc(f.table.Restarts, func(restart *sim.Input) bool { return restart.Fault == budget })
}

func (f *restFinder) length(c choice) int {
	length := c.own
	for _, restart := range f.table.Restarts {
		length += c.spent[restart.Fault]
	}
	return length
}

func sum(numbers []int) (total int) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// interleave lets each attempt go on until it needs a restart, which they then share. It returns nil
// if they need them in different orders, and so take more steps than the choice has.
func (f *restFinder) interleave(ways []*way, length int) (steps []sim.Step) {
	left := make([][]sim.Step, len(ways))
	for i, w := range ways {
		left[i] = w.path
	}
	for {
		var restart *sim.Step
		for i := range left {
			for ; len(left[i]) > 0 && left[i][0].Kind != sim.Restart; left[i] = left[i][1:] {
				steps = append(steps, ofAttempt(left[i][0], i+1))
			}
			if len(left[i]) > 0 && restart == nil {
				restart = &left[i][0]
			}
			if len(left[i]) > 0 && left[i][0] == *restart {
				left[i] = left[i][1:]
			}
		}
		if restart == nil {
			break
		}
		steps = append(steps, *restart)
	}
	if len(steps) != length {
		return nil
	}
	return steps
}

// ofAttempt returns a step of the first attempt as playOn knows the same step of another.
func ofAttempt(step sim.Step, attempt int) sim.Step {
	input := *step.Input
	value := input.Value.(fence.Input)
	value.Gen.Attempt = attempt
	input.Value = value
	return sim.Step{Kind: step.Kind, Input: &input}
}
