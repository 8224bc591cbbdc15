package timed

import (
	"cmp"
	"context"
	"fmt"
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

	starts               []*place
	inFlight, restarts   []*action // at the start
	redelivery, downtime wait
	linearizable         sim.Marks

	dice dice
	now  Time
	// queues has one queue for each batch of copies.
	queues []queue
	// cells has the parts of the first copy, then those of the second, and so on.
	cells []cell
	// busy counts the events that keep the state from being quiet, and down the nodes that are restarting.
	busy, down int
	left       []int
	history    History
	listen     func(Step)
}

type cell struct {
	at     *place
	timers *event
}

// New returns a simulator that learns the table as it goes.
func New(table *sim.Table, plan Plan) (_ *Simulator, err error) {
	defer sim.Recover(&err)
	plan.Batch = cmp.Or(plan.Batch, plan.Copies)
	s := &Simulator{
		queues: make([]queue, (plan.Copies+plan.Batch-1)/plan.Batch),
		table:  table, plan: plan, ratio: ratio{Ratio: table.Ratio, copies: plan.Copies, by: map[int]int{}},
		redelivery: newWait(plan.Redelivery, "redelivery"), downtime: newWait(plan.Downtime, "downtime"),
		cells: make([]cell, plan.Copies*len(table.Parts)), left: make([]int, len(table.Faults)),
	}
	s.graph = graph{
		rule: plan.Rule, watch: s.watchers,
		places: map[placeKey]*place{}, messages: map[*sim.Input]*action{}, timers: map[any]*timer{}, nodes: map[string]*node{},
	}
	s.dice.Rand, s.dice.rates = rand.New(&s.dice.source), make([]float64, len(table.Faults))
	s.history.Spent, s.history.ByCopy = make([]int, len(table.Faults)), make([]sim.Marks, plan.Copies)
	if plan.Linearizable != "" {
		s.judge, s.linearizable = newJudge(plan.Spec, plan.Copies), table.Marks(plan.Linearizable)
	}
	for _, part := range table.Parts {
		s.starts = append(s.starts, s.place(part, 0))
	}
	for _, message := range table.Start().Network {
		s.inFlight = append(s.inFlight, s.message(message))
	}
	for _, restart := range table.Restarts {
		s.restarts = append(s.restarts, s.action(restart, restart.To[0], plan.Rule(restart)))
	}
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
		restart, limit := s.nextRestart()
		for i := range s.queues {
			s.runBatch(ctx, &s.queues[i], limit)
		}
		if restart == nil || !s.goesOn() {
			break
		}
		s.now = limit
		s.crashOrRecover(restart)
		s.obey(ctx)
	}
	s.history.Unconfirmed = s.judge != nil && !s.judge.confirm(s.history.Marks&s.linearizable == 0)
	s.history.Numerator, s.history.Denominator = s.ratio.terms()
	return &s.history, nil
}

// goesOn lets a hunt go on with the faults that are still due, which may wake a quiet state.
func (s *Simulator) goesOn() bool {
	return (s.busy+s.down > 0 || s.dice.hunt) && s.history.Marks&sim.Halt == 0
}

func (s *Simulator) runBatch(ctx context.Context, q *queue, limit Time) {
	for events := 1; s.goesOn(); events++ {
		e := q.pop(limit)
		if e == nil {
			return
		}
		steps, learned := s.history.Steps, s.moves
		if s.happen(q, e); s.busy == 0 && s.history.Steps > steps {
			s.rest()
		}
		if events%256 == 0 || s.moves > learned {
			s.obey(ctx)
		}
	}
}

// obey aborts the draw at a limit.
func (s *Simulator) obey(ctx context.Context) {
	if ctx.Err() != nil {
		sim.Abort(context.Cause(ctx))
	}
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
	s.now, s.busy, s.down, s.listen, s.history.Marks, s.history.Steps = 0, 0, 0, listen, 0, 0
	clear(s.history.Spent)
	clear(s.history.ByCopy)
	for _, timer := range s.shared {
		timer.due, timer.waiting = -1, timer.waiting[:0]
	}
	for _, marks := range s.ratio.observers {
		clear(marks)
	}
	if s.judge != nil {
		s.judge.start()
	}
	for copy := range s.plan.Copies {
		for part, start := range s.starts {
			c := s.cell(copy, part)
			if *c = (cell{at: start}); len(start.offers) > 0 {
				s.setTimers(c, copy)
			}
		}
		for _, message := range s.inFlight {
			s.schedule(arrival, message, copy, s.dice.delay(&message.wait))
		}
	}
	for _, restart := range s.restarts {
		s.bringUp(restart)
	}
}

func (s *Simulator) cell(copy, part int) *cell { return &s.cells[copy*len(s.starts)+part] }

func (s *Simulator) happen(q *queue, e *event) {
	a, copy, kind := e.action, int(e.copy), e.kind
	if kind != cancelled && a.node.down {
		e.due = a.node.turn
		q.push(e)
		return
	}
	s.now = e.due
	s.cancel(e)
	switch kind {
	case arrival:
		s.deliver(a, copy)
	case expiry, faultExpiry:
		s.cell(copy, a.part).take(func(other *event) bool { return other == e })
		s.expire(a, copy)
	}
	q.recycle(e)
}

func (s *Simulator) deliver(message *action, copy int) {
	kind := sim.Deliver
	switch {
	case message.input.Droppable && s.strikes(s.table.Drops, s.plan.Drops):
		s.step(sim.Drop, message.input, copy)
		return
	case s.strikes(s.table.Duplicates, s.plan.Duplicates):
		kind = sim.Duplicate
		s.schedule(arrival, message, copy, s.dice.delay(&s.redelivery))
	}
	s.step(kind, message.input, copy)
	s.apply(copy, message.part, message.input)
}

func (s *Simulator) strikes(fault int, chance float64) bool {
	return fault != sim.NoFault && s.left[fault] > 0 && s.dice.strikes(fault, chance)
}

// step counts a step and spends its budget.
func (s *Simulator) step(kind sim.StepKind, input *sim.Input, copy int) {
	step := sim.Step{Kind: kind, Input: input}
	if fault := s.table.Spends(step); fault != sim.NoFault {
		s.left[fault]--
		s.history.Spent[fault]++
	}
	if s.history.Steps++; s.listen != nil {
		s.listen(Step{step, s.now, copy})
	}
}

func (s *Simulator) apply(copy, part int, input *sim.Input) {
	c := s.cell(copy, part)
	m := s.move(c.at, input)
	if c.at = m.to; c.timers != nil || len(m.to.offers) > 0 {
		s.setTimers(c, copy)
	}
	s.mark(m.marks, copy)
	for _, watcher := range m.watchers {
		watcher(copy, s.now)
	}
	for _, message := range m.sends {
		s.schedule(arrival, message, copy, s.dice.delay(&message.wait))
	}
	for _, signal := range m.signals {
		s.apply(copy, signal.To[0].Index, signal)
	}
}

func (s *Simulator) mark(marks sim.Marks, copy int) {
	s.history.ByCopy[copy] |= marks
	if fresh := marks &^ s.history.Marks; fresh != 0 {
		for property := range fresh.All() {
			s.history.Breaks[property] = Break{s.history.Steps, copy}
		}
		s.history.Marks |= fresh
	}
}

// rest judges a quiet state.
func (s *Simulator) rest() {
	if s.history.Marks&sim.Halt != 0 {
		return
	}
	for copy := range s.plan.Copies {
		for part := range s.starts {
			at := s.cell(copy, part).at
			if at.atRest == nil {
				at.atRest = at.part.AtRest(at.state)
			}
			s.mark(at.atRest.Marks, copy)
		}
	}
}
