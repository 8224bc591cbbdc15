package symbolic

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/big"
	"runtime/debug"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A contest finds a good layout while it searches. One layout can cost a hundred times what another
// does, and no rule says beforehand which. So if the first is slow to cover the fault-free states,
// others try too, and those that have found the fewest states for the same work drop out.
type contest struct {
	tuning
	ctx     context.Context
	table   *sim.Table
	options sim.Options
	start   *sim.State
	wiring  *wiring
	result  *sim.Result
}

// A heat lets each layout work up to a mark, and then keeps the best few.
type heat struct{ work, keep int }

// heats starts with a head start for the first layout, which is enough for most models.
var heats = []heat{{64 << 10, 1}, {256 << 10, 6}, {512 << 10, 6}, {1 << 20, 6}, {2 << 20, 6}, {4 << 20, 3}, {8 << 20, 2}, {16 << 20, 1}}

// favour is how many times a rival's work the first layout gets. The states found so far are only a rough
// sign of the whole cost, so a rival has to be far ahead to win.
const favour = 4

// errStopped ends a search whose layout is given up.
var errStopped = errors.New("the layout was given up")

// A runner is a search that can be paused.
type runner struct {
	*search
	style style
	// resume goes on until the work passes until. It says whether there is more to do.
	resume func() (struct{}, bool)
	stop   func()
	until  int
	err    error
}

// run returns the search that covered everything. Which parts send to which is only found by
// searching, so it starts again whenever a layout has been outgrown.
func (c *contest) run() *search {
	for {
		winner := c.race()
		if winner.err == nil && !winner.outgrown { // to come upon a link first says nothing for a style
			at := slices.Index(c.styles, winner.style)
			c.styles[0], c.styles[at] = c.styles[at], c.styles[0]
		}
		winner.until = math.MaxInt
		winner.resume()
		if winner.err == nil {
			return winner.search
		}
		if !errors.Is(winner.err, errStopped) {
			sim.Abort(winner.err)
		}
	}
}

// race returns the runner that is to go on alone, and stops the others. That is the first to cover
// the fault-free states, to end or to find a new link, or else the one that is left after all heats.
func (c *contest) race() (winner *runner) {
	field := []*runner{c.newRunner(c.styles[0], c.wiring.order(c.styles[0]))}
	defer func() { retire(slices.DeleteFunc(field, func(r *runner) bool { return r == winner })) }()
	for i, heat := range c.heats {
		if i == 1 {
			field = c.addRivals(field)
		}
		for _, r := range field {
			r.until = heat.work
			if r.style == c.styles[0] {
				r.until *= favour
			}
			_, paused := r.resume()
			if !paused || r.faultFreeDone() || r.outgrown {
				return r
			}
		}
		field = keepBest(field, heat.keep)
	}
	return field[0]
}

// addRivals adds a runner for each style that gives another layout.
func (c *contest) addRivals(field []*runner) []*runner {
	orders := [][][]variable{c.wiring.order(c.styles[0])}
	for _, style := range c.styles[1:] {
		order := c.wiring.order(style)
		same := func(other [][]variable) bool { return slices.EqualFunc(order, other, slices.Equal) }
		if !slices.ContainsFunc(orders, same) {
			orders = append(orders, order)
			field = append(field, c.newRunner(style, order))
		}
	}
	return field
}

// keepBest stops all runners but those that have found the most.
func keepBest(field []*runner, keep int) []*runner {
	if len(field) <= keep {
		return field
	}
	found := map[*runner]*big.Int{}
	for _, r := range field {
		found[r] = r.estimate()
	}
	slices.SortStableFunc(field, func(a, b *runner) int { return found[b].Cmp(found[a]) })
	retire(field[keep:])
	return slices.Delete(field, keep, len(field))
}

func retire(runners []*runner) {
	for _, r := range runners {
		r.stop()
	}
}

func (c *contest) newRunner(style style, order [][]variable) *runner {
	r := &runner{style: style}
	r.resume, r.stop = iter.Pull(func(pause func(struct{}) bool) {
		defer keepStack()
		defer sim.Recover(&r.err)
		r.search = c.newSearch(order)
		var patience patience
		r.poll = func() {
			r.reserve(0)
			goOn := !patience.runsOut(r.search)
			if goOn && r.work > r.until {
				goOn = pause(struct{}{})
			}
			if !goOn {
				sim.Abort(errStopped)
			}
		}
		r.cover()
	})
	return r
}

// keepStack, when deferred, adds its stack to a panic. One that leaves a coroutine would otherwise not
// show which line of a handler it came from.
func keepStack() {
	if cause := recover(); cause != nil {
		panic(fmt.Sprintf("%v\n\n%s", cause, debug.Stack()))
	}
}

// patience says how long a search goes on in a layout that it has outgrown. It is worth going on while
// that finds further links, since each new start finds only a few of those in a long chain of nodes.
type patience struct {
	links int
	// first and last are the work at which a link was first and last found.
	first, last int
}

func (p *patience) runsOut(s *search) bool {
	const grace = 1 << 18
	if !s.outgrown {
		p.first = s.work
		return false
	}
	if p.links != len(s.byVariable) {
		p.links = len(s.byVariable)
		p.last = s.work
	}
	return s.work > p.last+p.last/2+grace || s.work > 16*(p.first+grace)
}
