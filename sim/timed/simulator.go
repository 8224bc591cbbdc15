package timed

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/fencesim/fencesim/sim"
	"github.com/fencesim/fencesim/sim/linear"
)

// maxSteps ends a history that would never come to rest.
const maxSteps = 200_000_000

// A Simulator draws histories of one table. Like the table, it is not safe for concurrent use.
type Simulator struct {
	table *sim.Table
	plan  Plan
	graph
	judge *judge
	ratio ratio

	first                *sim.State
	starts               []*place
	inFlight             []*action // at the start
	blows                []blow
	redelivery, downtime wait
	linearizable         sim.Marks

	dice dice
	now  Time
	// queues has one queue for each batch of copies.
	queues []queue
	// cells has the parts of the first copy, then those of the second, and so on.
	cells []cell
	// holds has those of each copy, oldest first.
	holds [][]hold
	// ages has, as cells does, the timers of each part. It is nil unless the table is Timed.
	ages     [][]age
	maxDelay Time
	states   []sim.StateID // for partStates
	// busy counts the events that keep the state from being quiet, down the spells that are down, and
	// outages those among them that are no restarts.
	busy, down, outages int
	left                []int
	history             History
	listen              func(Step)
	lastCopy            int // that of the last step
}

type cell struct {
	at     *place
	timers *event
}

// New returns a simulator that learns the table as it goes.
func New(table *sim.Table, plan Plan) (_ *Simulator, err error) {
	defer sim.Recover(&err)
	if table.Err() != nil {
		return nil, table.Err()
	}
	plan.MaxSteps = cmp.Or(plan.MaxSteps, math.MaxInt)
	plan.Batch = cmp.Or(plan.Batch, plan.Copies)
	s := &Simulator{
		queues: make([]queue, (plan.Copies+plan.Batch-1)/plan.Batch),
		table:  table, plan: plan, ratio: ratio{Ratio: table.Ratio, copies: plan.Copies, by: map[int]int{}},
		redelivery: newWait(plan.Redelivery, "redelivery"), downtime: newWait(plan.Downtime, "downtime"),
		cells: make([]cell, plan.Copies*len(table.Parts)), left: make([]int, len(table.Faults)),
		holds: make([][]hold, plan.Copies), first: table.Start(),
	}
	s.graph = graph{
		timed: table.Timed(), rule: plan.Rule, watch: s.watchers, holdsAll: table.Persistent || len(table.Outages) > 0,
		places: map[placeKey]*place{}, messages: map[*sim.Input]*action{}, timers: map[any]*timer{}, nodes: map[string]*spell{},
	}
	if table.Timed() {
		s.ages = make([][]age, len(s.cells))
		s.maxDelay = Span(table.MaxDelay)
		s.dice.stretch = cmp.Or(plan.Stretch, s.maxDelay)
	}
	s.dice.Rand = rand.New(&s.dice.source)
	s.dice.rates = make([]float64, len(table.Faults))
	s.history.Spent = make([]int, len(table.Faults))
	s.history.ByCopy = make([]sim.Marks, plan.Copies)
	if plan.Linearizable != "" {
		s.judge = newJudge(plan.Spec, plan.Copies)
		s.linearizable = table.Marks(plan.Linearizable)
	}
	for _, part := range table.Parts {
		s.starts = append(s.starts, s.place(part, 0))
	}
	for _, message := range s.first.Network {
		s.inFlight = append(s.inFlight, s.message(message))
	}
	s.addBlows()
	return s, nil
}

// Learned counts the moves that the simulator and its table have come to hold. A caller bounds their
// memory by starting afresh, which changes no history.
func (s *Simulator) Learned() int { return s.moves }

func (s *Simulator) watchers(part *sim.Part, outcome *sim.Outcome) (all []Watcher) {
	for _, fact := range outcome.Facts {
		if event, ok := fact.(linear.Event); ok && s.judge != nil {
			all = append(all, s.judge.watch(event))
		}
	}
	for _, finding := range outcome.Findings {
		all = append(all, s.ratio.watch(finding))
	}
	for _, watch := range s.plan.Watch {
		all = append(all, watch(part, outcome))
	}
	return slices.DeleteFunc(all, func(w Watcher) bool { return w == nil })
}

// Draw runs one history until it is quiet, and shows each step to listen, which may be nil.
// The result is valid until the next draw.
func (s *Simulator) Draw(ctx context.Context, draw Draw, listen func(Step)) (_ *History, err error) {
	defer sim.Recover(&err)
	s.start(draw, listen)
	for s.goesOn() {
		blow, limit := s.nextBlow()
		for i := range s.queues {
			s.runBatch(ctx, &s.queues[i], limit)
		}
		if blow == nil || !s.goesOn() {
			break
		}
		s.now = limit
		s.turn(blow)
		s.obey(ctx)
	}
	s.table.Recheck(ctx)
	s.history.Unconfirmed = s.judge != nil && !s.judge.confirm(s.history.Marks&s.linearizable == 0)
	s.history.Numerator, s.history.Denominator = s.ratio.terms()
	return &s.history, nil
}

// goesOn lets a hunt go on with the faults that are still due, which may wake a quiet state.
func (s *Simulator) goesOn() bool {
	return (s.busy+s.down > 0 || s.dice.hunt) && s.history.Marks&sim.Halt == 0 && s.history.Steps < s.plan.MaxSteps
}

func (s *Simulator) runBatch(ctx context.Context, q *queue, limit Time) {
	for events := 1; s.goesOn(); events++ {
		e := q.pop(limit)
		if e == nil {
			return
		}
		steps := s.history.Steps
		learned := s.moves
		s.happen(q, e)
		if s.history.Steps > steps {
			s.afterStep(s.lastCopy)
		}
		if events%256 == 0 || s.moves > learned {
			s.obey(ctx)
		}
	}
}

// obey aborts the draw at a limit.
func (s *Simulator) obey(ctx context.Context) {
	sim.Heed(ctx)
	if s.history.Steps > maxSteps {
		sim.Abort(fmt.Errorf("a history did not come to rest within the limit of %d steps", maxSteps))
	}
}

// Path draws a history again, and returns the steps of one copy up to a break. Since the other
// copies only spend budgets, that is a history of the table's own model, but for shared steps in which
// this copy had no part. Shrink leaves those out.
func (s *Simulator) Path(ctx context.Context, draw Draw, to Break) (path []Step, err error) {
	_, err = s.Draw(ctx, draw, func(step Step) {
		if s.history.Steps <= to.Step && (step.Copy == to.Copy || step.Copy == Every) {
			path = append(path, step)
		}
	})
	return path, err
}

func (s *Simulator) start(draw Draw, listen func(Step)) {
	s.dice.start(draw, s.table, s.plan.Copies, s.left)
	for i := range s.queues {
		s.queues[i].reset()
	}
	s.now = 0
	s.busy, s.down, s.outages = 0, 0, 0
	s.listen = listen
	s.history.Marks = 0
	s.history.Steps = 0
	s.history.Rested = false
	clear(s.history.Spent)
	clear(s.history.ByCopy)
	for _, timer := range s.shared {
		timer.due = -1
		timer.waiting = timer.waiting[:0]
	}
	for _, marks := range s.ratio.observers {
		clear(marks)
	}
	if s.judge != nil {
		s.judge.start()
	}
	for copy := range s.plan.Copies {
		s.startCopy(copy)
	}
	for i := range s.blows {
		s.bringUp(&s.blows[i])
	}
	s.afterStep(Every)
}

func (s *Simulator) startCopy(copy int) {
	s.holds[copy] = s.holds[copy][:0]
	for index, start := range s.starts {
		if part := start.part; part.Starts() > 1 {
			start = s.place(part, sim.StateID(s.dice.IntN(part.Starts())))
		}
		c := s.cell(copy, index)
		*c = cell{at: start}
		if s.ages != nil {
			s.startAges(copy, start)
		}
		if len(start.offers) > 0 {
			s.setTimers(c, copy)
		}
	}
	if len(s.first.Undecided) > 0 {
		for _, pick := range s.first.Picks(s.partStates(copy)) {
			s.step(pick.Kind, pick.Input, copy)
		}
	}
	for _, message := range s.inFlight {
		s.send(message, copy)
	}
}
