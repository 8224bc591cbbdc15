package symbolic

import (
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// A probe reads some levels of each path from the top down, and changes nothing. It lets the path
// through or not, and may raise marks. What it has to know of the levels above, it keeps in a number.
type probe struct {
	levels []int
	read   func(at reading, value uint32) (memory int, marks sim.Marks, pass bool)
}

// A reading is a probe on its way down.
type reading struct {
	*probe
	index  int // in probe.levels
	memory int
}

func (r reading) level() int { return r.levels[r.index] }
func (r reading) last() bool { return r.index == len(r.levels)-1 }

// judges are the probes that stand for sim.State.Judge.
type judges struct {
	// always has one transition for each invariant of all states.
	always []transition
	// quiet are the filters that leave only the quiet states, and verdicts then judge those.
	quiet, verdicts []*group
}

// atRest passes the quiet states, and raises their marks.
func (j *judges) atRest() transition {
	return transition{slices.Concat(j.quiet, j.verdicts), sim.NoFault}
}

func (r *relation) addJudges() {
	var still, judged []int
	for at, level := range r.levels {
		if level.part != nil || !level.to.Picky() {
			still = append(still, at)
		}
		if level.part != nil {
			judged = append(judged, at)
		}
	}
	r.quiet = []*group{r.newProbe(still, r.readStill)}
	for at, level := range r.levels {
		if level.part == nil && level.to.Picky() {
			r.quiet = append(r.quiet, r.newWaiting(at))
		}
	}
	r.verdicts = []*group{r.newProbe(judged, r.readAtRest)}
	for _, check := range r.table.AtRest {
		r.verdicts = append(r.verdicts, r.newCheck(check))
	}
	for _, check := range r.table.Always {
		r.always = append(r.always, transition{[]*group{r.newCheck(check)}, sim.NoFault})
	}
}

func (r *relation) newProbe(levels []int, read func(reading, uint32) (int, sim.Marks, bool)) *group {
	p := &probe{levels: slices.Sorted(slices.Values(levels)), read: read}
	g := r.newGroup()
	g.add(event{op: r.op(action{level: p.levels[0], reading: reading{probe: p}})})
	return g
}

func (r *relation) learnReading(at reading, value uint32) arc {
	memory, marks, pass := at.read(at, value)
	if !pass {
		return arc{kind: blocked}
	}
	a := arc{kind: passes, to: value, marks: marks}
	if !at.last() {
		next := reading{at.probe, at.index + 1, memory}
		a.next = r.op(action{level: next.level(), reading: next})
	}
	return a
}

// readStill passes a part that is idle, and a link that is empty.
func (r *relation) readStill(at reading, value uint32) (int, sim.Marks, bool) {
	if part := r.levels[at.level()].part; part != nil {
		return 0, 0, part.Idle(sim.StateID(value))
	}
	return 0, 0, value == 0
}

func (r *relation) readAtRest(at reading, value uint32) (int, sim.Marks, bool) {
	return 0, r.levels[at.level()].part.AtRest(sim.StateID(value)).Marks, true
}

// newWaiting passes the paths on which the receiver of a link is ready for none of its messages.
func (r *relation) newWaiting(link int) *group {
	receiver := r.levels[link].to
	return r.newProbe([]int{link, r.partLevels[receiver.Index]}, func(at reading, value uint32) (int, sim.Marks, bool) {
		if !at.last() {
			return int(value), 0, true
		}
		bag, state := uint32(at.memory), value
		if at.level() == link {
			bag, state = state, bag
		}
		for message := range sim.Heads(r.levels[link].bags.items(batch(bag))) {
			if receiver.Allows(sim.StateID(state), sim.Step{Kind: sim.Deliver, Input: message}) {
				return 0, 0, false
			}
		}
		return 0, 0, true
	})
}

// newCheck gathers the states of an invariant's parts, and judges them at the last.
func (r *relation) newCheck(check *sim.Check) *group {
	// A prefix is the values read so far: the last one, and the number of the prefix before it.
	type prefix struct {
		before int
		value  uint32
	}
	prefixes := []prefix{{}}
	states := make([]sim.StateID, len(r.table.Parts))
	return r.newProbe(r.levelsOf(check.Parts), func(at reading, value uint32) (int, sim.Marks, bool) {
		read := prefix{at.memory, value}
		if !at.last() {
			prefixes = append(prefixes, read) // an arc is learned once, so this is new
			return len(prefixes) - 1, 0, true
		}
		for _, level := range slices.Backward(at.levels) {
			states[r.levels[level].part.Index] = sim.StateID(read.value)
			read = prefixes[read.before]
		}
		return 0, check.Judge(states).Marks, true
	})
}

// addVote returns the filter that passes where all parts offer a unanimous step. Where they do, the
// state is not quiet, so it also adds the opposite filter to those.
func (r *relation) addVote(input *sim.Input) *group {
	offers := func(at reading, value uint32) bool {
		return r.levels[at.level()].part.Allows(sim.StateID(value), sim.Step{Kind: sim.Own, Input: input})
	}
	if input.Fault == sim.NoFault {
		r.quiet = append(r.quiet, r.newProbe(r.levelsOf(input.To), func(at reading, value uint32) (int, sim.Marks, bool) {
			if at.memory == 1 || !offers(at, value) {
				return 1, 0, true
			}
			return 0, 0, !at.last()
		}))
	}
	return r.newProbe(r.levelsOf(input.To), func(at reading, value uint32) (int, sim.Marks, bool) {
		return 0, 0, offers(at, value)
	})
}

func (r *relation) levelsOf(parts []*sim.Part) (levels []int) {
	for _, part := range parts {
		levels = append(levels, r.partLevels[part.Index])
	}
	return levels
}
