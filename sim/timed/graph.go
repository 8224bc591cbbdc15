package timed

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A graph adds to what the table has learned whatever the clock needs of it, so that a step follows
// pointers and looks nothing up. No choice may depend on the order in which it was learned.
type graph struct {
	rule  func(*sim.Input) Rule
	watch func(*sim.Part, *sim.Outcome) []Watcher

	places   map[placeKey]*place
	messages map[*sim.Input]*action
	timers   map[any]*timer
	nodes    map[string]*spell
	shared   []*timer // of the steps that parts take together
	moves    int
	// holdsAll says that any message may have to wait, and holding that some action is held.
	holdsAll, holding bool
	timed             bool
}

// A place is a part in one state.
type place struct {
	placeKey
	offers []*action
	votes  []*action // the unanimous steps, at the first part of their node
	moves  []move
	atRest *sim.Outcome
}

type placeKey struct {
	part  *sim.Part
	state sim.StateID
}

type move struct {
	input    *sim.Input
	to       *place
	marks    sim.Marks
	sends    []*action
	signals  []*sim.Input
	watchers []Watcher
	shift    *sim.Shift // nil unless the table is Timed
}

// An action is something that can be scheduled.
type action struct {
	input *sim.Input
	part  int
	spell *spell // of its node, or of an outage
	wait
	chance float64
	timer  *timer   // of an own step
	oneOf  []option // in place of input
	// held says that it is kept track of in a hold.
	held bool
}

// A wait is a delay, with the kind that hunting knows it by.
type wait struct {
	delay   distribution
	kind    uint64
	message bool // on its first way
}

type option struct {
	input  *sim.Input
	weight float64
}

// A timer is the identity of an own step's events. Those of a step that parts take together share a
// time, and the list of the cells that wait for it.
type timer struct {
	due     Time
	waiting []int
}

func newWait(delay Delay, kind string) wait {
	parsed, err := delay.parse()
	if err != nil {
		sim.Abort(fmt.Errorf("the delay of %s: %w", kind, err))
	}
	hash := fnv.New64a()
	hash.Write([]byte(kind))
	return wait{delay: parsed, kind: hash.Sum64()}
}

func (g *graph) action(input *sim.Input, part *sim.Part, rule Rule) *action {
	if g.nodes[part.Node] == nil {
		g.nodes[part.Node] = &spell{}
	}
	return &action{input: input, part: part.Index, spell: g.nodes[part.Node], wait: newWait(rule.Delay, rule.Kind), chance: rule.Chance}
}

func (g *graph) message(input *sim.Input) *action {
	if g.messages[input] == nil {
		g.messages[input] = g.action(input, input.To[0], g.rule(input))
		g.messages[input].message = true
		if g.holdsAll || input.Ordered || input.To[0].Picky() {
			g.hold(g.messages[input])
		}
	}
	return g.messages[input]
}

func (g *graph) hold(a *action) *action {
	a.held = true
	g.holding = true
	return a
}

func (g *graph) place(part *sim.Part, state sim.StateID) *place {
	key := placeKey{part, state}
	if known := g.places[key]; known != nil {
		return known
	}
	p := &place{placeKey: key}
	for _, input := range part.Steps(state) {
		if input.Kind != sim.Own { // the simulator keeps the outages itself
			continue
		}
		if input.Unanimous && len(input.To) > 1 {
			if part == input.To[0] {
				p.votes = append(p.votes, g.hold(g.action(input, part, g.rule(input))))
			}
			continue
		}
		rule := g.rule(input)
		if rule.Timer == nil {
			rule.Timer = input
		}
		if g.timers[rule.Timer] == nil {
			g.timers[rule.Timer] = &timer{due: -1}
			if input.Together {
				g.shared = append(g.shared, g.timers[rule.Timer])
			}
		}
		timer := g.timers[rule.Timer]
		at := slices.IndexFunc(p.offers, func(a *action) bool { return rule.OneOf && a.timer == timer })
		if at < 0 {
			at = len(p.offers)
			p.offers = append(p.offers, g.action(input, part, rule))
			p.offers[at].timer = timer
		}
		if rule.OneOf {
			p.offers[at].oneOf = append(p.offers[at].oneOf, option{input, rule.Weight})
		}
	}
	g.places[key] = p
	return p
}

func (g *graph) move(from *place, input *sim.Input) *move {
	for i := range from.moves {
		if from.moves[i].input == input {
			return &from.moves[i]
		}
	}
	outcome := from.part.Apply(from.state, input)
	m := move{input: input, to: g.place(from.part, outcome.Next), marks: outcome.Marks, signals: outcome.Signals, watchers: g.watch(from.part, outcome)}
	for _, message := range outcome.Sends {
		m.sends = append(m.sends, g.message(message))
	}
	if g.timed {
		m.shift = new(from.part.Shift(from.state, sim.Step{Kind: input.Kind, Input: input}))
	}
	g.moves++
	from.moves = append(from.moves, m)
	return &from.moves[len(from.moves)-1]
}
