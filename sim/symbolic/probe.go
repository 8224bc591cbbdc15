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
	always []*transition
	// atRest passes the quiet states, and raises their marks. Its filters come before its verdicts.
	atRest *transition
}

// addFilter adds a condition for a state to be quiet.
func (j *judges) addFilter(filter *group) {
	groups := slices.Insert(slices.Clone(j.atRest.groups), 1, filter) // the first leaves few states, so it stays first
	j.atRest = &transition{groups: groups, fault: sim.NoFault}
}

func (r *relation) addJudges() {
	var all, judged []int
	for at, level := range r.levels {
		all = append(all, at)
		if level.part != nil {
			judged = append(judged, at)
		}
	}
	r.atRest = &transition{groups: []*group{r.newProbe(all, r.readStill), r.newProbe(judged, r.readAtRest)}, fault: sim.NoFault}
	for _, check := range r.table.AtRest {
		r.atRest.groups = append(r.atRest.groups, r.newCheck(check))
	}
	for at, level := range r.levels {
		for _, link := range level.links {
			r.addLink(at, link)
		}
	}
	for _, check := range r.table.Always {
		r.always = append(r.always, &transition{groups: []*group{r.newCheck(check)}, fault: sim.NoFault})
	}
}

// addLink makes sure that a message which waits on a link does not keep a state from being quiet.
func (r *relation) addLink(at int, link variable) {
	if link.to.Picky() {
		r.addFilter(r.newWaiting(at, link.to))
	}
}

func (r *relation) newProbe(levels []int, read func(reading, uint32) (int, sim.Marks, bool)) *group {
	p := &probe{levels: slices.Compact(slices.Sorted(slices.Values(levels))), read: read}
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

func (r *relation) content(at reading, value uint32) content {
	return r.levels[at.level()].contents.Items[value]
}

// readStill passes a part that is idle, and messages whose receivers may not be ready for them.
func (r *relation) readStill(at reading, value uint32) (int, sim.Marks, bool) {
	c := r.content(at, value)
	part := r.levels[at.level()].part
	welcome := func(message *sim.Input) bool { return !message.To[0].Picky() }
	return 0, 0, !slices.ContainsFunc(c.bag, welcome) && (part == nil || part.Idle(c.state))
}

func (r *relation) readAtRest(at reading, value uint32) (int, sim.Marks, bool) {
	return 0, r.levels[at.level()].part.AtRest(r.content(at, value).state).Marks, true
}

// newWaiting passes the paths on which a part is ready for none of its messages at one level.
func (r *relation) newWaiting(mail int, receiver *sim.Part) *group {
	home := r.partLevels[receiver.Index]
	return r.newProbe([]int{mail, home}, func(at reading, value uint32) (int, sim.Marks, bool) {
		if !at.last() {
			return int(value), 0, true
		}
		contentOf := func(level int) content {
			if level == at.level() {
				return r.levels[level].contents.Items[value]
			}
			return r.levels[level].contents.Items[at.memory]
		}
		for message := range sim.Heads(contentOf(mail).bag) {
			if message.To[0] == receiver && receiver.Allows(contentOf(home).state, sim.Step{Kind: sim.Deliver, Input: message}) {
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
		state  sim.StateID
	}
	prefixes := []prefix{{}}
	states := make([]sim.StateID, len(r.table.Parts))
	return r.newProbe(r.levelsOf(check.Parts), func(at reading, value uint32) (int, sim.Marks, bool) {
		read := prefix{at.memory, r.content(at, value).state}
		if !at.last() {
			prefixes = append(prefixes, read) // an arc is learned once, so this is new
			return len(prefixes) - 1, 0, true
		}
		for _, level := range slices.Backward(at.levels) {
			states[r.levels[level].part.Index] = read.state
			read = prefixes[read.before]
		}
		return 0, check.Judge(states).Marks, true
	})
}

// addVote returns the filter that passes where all parts offer a unanimous step. Where they do, the
// state is not quiet, so it also adds the opposite filter to those.
func (r *relation) addVote(input *sim.Input) *group {
	offers := func(at reading, value uint32) bool {
		return r.levels[at.level()].part.Allows(r.content(at, value).state, sim.Step{Kind: sim.Own, Input: input})
	}
	if input.Fault == sim.NoFault {
		r.addFilter(r.newProbe(r.levelsOf(input.To), func(at reading, value uint32) (int, sim.Marks, bool) {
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
