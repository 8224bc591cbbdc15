package symbolic

import (
	"cmp"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A variable is what a level holds: the state of a part, or the messages in flight from one part to another.
type variable struct {
	from, to *sim.Part // from is nil for the state of to
}

func variableOf(input *sim.Input) variable { return variable{input.From, input.To[0]} }

// wiring is what is known of who sends what. It outlives the layouts that are derived from it.
type wiring struct {
	parts []*sim.Part
	// wires has, by part, one for each direction in which it shares messages or signals with another.
	wires [][]wire
	known map[wire]bool
	// messages has the distinct ones that were met, and traffic their number on each link.
	messages map[*sim.Input]bool
	traffic  map[variable]int
}

// A wire says that one part sends to a variable: a link, or an observer that hears it.
type wire struct {
	from *sim.Part
	variable
}

func newWiring(table *sim.Table, start *sim.State) *wiring {
	w := &wiring{
		parts: table.Parts, wires: make([][]wire, len(table.Parts)), known: map[wire]bool{},
		messages: map[*sim.Input]bool{}, traffic: map[variable]int{},
	}
	for _, message := range start.Network {
		w.connect(wire{message.From, variableOf(message)})
	}
	for _, part := range table.Parts {
		for _, observer := range part.Watchers() {
			w.connect(wire{part, variable{to: observer}})
		}
	}
	return w
}

func (w *wiring) connect(c wire) {
	if !w.known[c] {
		w.known[c] = true
		w.wires[c.from.Index] = append(w.wires[c.from.Index], c)
		if c.to != c.from {
			w.wires[c.to.Index] = append(w.wires[c.to.Index], c)
		}
	}
}

// weigh counts a message towards the traffic of its link.
func (w *wiring) weigh(message *sim.Input) {
	if !w.messages[message] {
		w.messages[message] = true
		w.traffic[variableOf(message)]++
	}
}

func (c wire) other(than *sim.Part) *sim.Part {
	if c.from == than {
		return c.to
	}
	return c.from
}

// A style is one way to derive the levels from the wiring.
type style struct {
	// busiest takes the part with the most wires as the next hub, and not the one nearest to the last hubs.
	busiest bool
	// merged puts each link in the level of a part, and not in one of its own.
	merged bool
	// upsideDown turns the whole order over.
	upsideDown bool
}

// stylesFor lists the styles that are worth trying, the most promising first. Merging pays most where sent
// messages stay, since a link's content then follows from the states at its ends. Duplicates make a
// merged level very large, which a race over the fault-free states would not show.
func stylesFor(table *sim.Table) []style {
	apart := []style{{upsideDown: true}, {}, {busiest: true}, {busiest: true, upsideDown: true}}
	merged := []style{{}, {upsideDown: true}, {busiest: true}, {busiest: true, upsideDown: true}}
	for i := range merged {
		merged[i].merged = true
	}
	switch {
	case table.Persistent:
		return append(merged, style{})
	case table.Duplicates != sim.NoFault:
		return apart
	}
	return append(apart, merged[:2]...)
}

// A planner orders the variables in one style.
type planner struct {
	*wiring
	style
	// Both are by part. Its company are the parts with no known wire that go beside it.
	placed  []bool
	company [][]*sim.Part
}

// order returns the variables of each level, from the top down.
func (w *wiring) order(s style) (levels [][]variable) {
	p := planner{w, s, make([]bool, len(w.parts)), make([][]*sim.Part, len(w.parts))}
	// A part with no known wire stays beside the next in the model's list, which it is likely to talk to.
	var loose []*sim.Part
	for _, part := range w.parts {
		if len(w.wires[part.Index]) == 0 {
			loose = append(loose, part)
			p.placed[part.Index] = true
		} else {
			p.company[part.Index] = loose
			loose = nil
		}
	}
	levels = alone(loose)
	for _, cluster := range p.clusters(w.parts) {
		above, below := p.arrange(cluster, true)
		slices.Reverse(above)
		levels = append(append(levels, above...), below...)
	}
	if s.upsideDown {
		slices.Reverse(levels)
	}
	return levels
}

// arrange orders connected parts: a hub, and then each of the clusters that are left without it. At
// the first fork one cluster goes above the hub, so that two of them are next to it.
func (p *planner) arrange(parts []*sim.Part, mayFork bool) (above, below [][]variable) {
	hub := p.hub(parts)
	p.placed[hub.Index] = true
	below = append(p.levelsOf(hub), alone(p.company[hub.Index])...)

	clusters := p.clusters(parts)
	fork := slices.IndexFunc(clusters, func(c []*sim.Part) bool { return len(c) > 1 })
	if !mayFork || fork == len(clusters)-1 {
		fork = -1
	}
	for i, cluster := range clusters {
		up, down := p.arrange(cluster, mayFork && fork < 0)
		if i == fork {
			up, down = down, nil
		}
		above = append(above, up...)
		below = append(below, down...)
	}
	return above, below
}

// alone gives each part a level of its own, the last one first.
func alone(parts []*sim.Part) (levels [][]variable) {
	for _, part := range slices.Backward(parts) {
		levels = append(levels, []variable{{to: part}})
	}
	return levels
}

// hub picks the next part to place. Among equals it follows the link with the most traffic, so a ring is
// cut where the least passes.
func (p *planner) hub(parts []*sim.Part) *sim.Part {
	tiesOf := func(part *sim.Part) (ties, traffic int) {
		for _, c := range p.wires[part.Index] {
			if p.placed[c.other(part).Index] {
				ties++
				traffic += p.traffic[c.variable]
			}
		}
		return ties, traffic
	}
	return slices.MaxFunc(parts, func(a, b *sim.Part) int {
		wires := len(p.wires[a.Index]) - len(p.wires[b.Index])
		tiesA, trafficA := tiesOf(a)
		tiesB, trafficB := tiesOf(b)
		if p.busiest {
			return cmp.Or(wires, tiesA-tiesB, trafficA-trafficB)
		}
		return cmp.Or(tiesA-tiesB, wires, trafficA-trafficB)
	})
}

// levelsOf lays out a part with its links to the parts that were placed before it.
func (p *planner) levelsOf(part *sim.Part) (levels [][]variable) {
	var in, out []variable
	for _, c := range p.wires[part.Index] {
		switch {
		case !p.placed[c.other(part).Index] || c.variable.from == nil:
		case c.to == part:
			in = append(in, c.variable)
		default:
			out = append(out, c.variable)
		}
	}
	links, state := slices.Concat(in, out), []variable{{to: part}}
	if p.merged {
		return [][]variable{slices.Concat(links, state)}
	}
	return slices.Concat(slices.Collect(slices.Chunk(links, 1)), p.placeObservers(part), [][]variable{state})
}

// placeObservers lays out the observers for which this is the last of the parts that they watch. They go
// between it and the earlier ones, which halves the cost of a referee.
func (p *planner) placeObservers(part *sim.Part) (levels [][]variable) {
	for _, observer := range slices.Backward(part.Watchers()) {
		waits := slices.ContainsFunc(p.wires[observer.Index], func(c wire) bool { return !p.placed[c.from.Index] })
		if !waits && !p.placed[observer.Index] {
			p.placed[observer.Index] = true
			levels = slices.Concat(levels, [][]variable{{{to: observer}}}, alone(p.company[observer.Index]))
		}
	}
	return levels
}

// clusters splits the parts that are not placed into connected ones. Single parts come first, and then
// the late, since a model tends to list last the parts that come alive last.
func (p *planner) clusters(parts []*sim.Part) (clusters [][]*sim.Part) {
	seen := map[*sim.Part]bool{}
	for _, first := range slices.Backward(parts) {
		if seen[first] || p.placed[first.Index] {
			continue
		}
		seen[first] = true
		cluster := []*sim.Part{first}
		for i := 0; i < len(cluster); i++ {
			for _, c := range p.wires[cluster[i].Index] {
				if next := c.other(cluster[i]); !seen[next] && !p.placed[next.Index] {
					seen[next] = true
					cluster = append(cluster, next)
				}
			}
		}
		slices.SortFunc(cluster, func(a, b *sim.Part) int { return a.Index - b.Index })
		clusters = append(clusters, cluster)
	}
	slices.SortStableFunc(clusters, func(a, b []*sim.Part) int { return min(len(a), 2) - min(len(b), 2) })
	return clusters
}
