package timed

import (
	"errors"
	"slices"

	"github.com/fencesim/fencesim/sim"
)

// pairsUpTo is the length up to which Shrink also tries to remove two steps at once.
const pairsUpTo = 48

// Shrink cuts a path that breaks a property down until no step can be removed, and no duplicate or
// drop be a plain delivery. The steps that stay keep their times. It makes no random choice.
func Shrink(table *sim.Table, path []Step, property int) (_ []Step, err error) {
	defer sim.Recover(&err)
	s := shrinker{table: table, property: property, best: path}
	s.best = s.play(path)
	if s.best == nil {
		return nil, errors.New("a fault in fencesim: a failed history does not fail when it is replayed")
	}
	for s.removeRuns() || s.removeFault() || s.removePair() {
	}
	return s.best, nil
}

type shrinker struct {
	table    *sim.Table
	property int
	best     []Step
}

// play takes those steps that are possible, so removing one also removes what followed from it.
// It returns them up to the break, or nil.
func (s *shrinker) play(path []Step) (taken []Step) {
	state := s.table.Start()
	if state.Judge(nil).Has(s.property) {
		return []Step{}
	}
	for _, step := range path {
		marks, possible := state.Try(step.Step)
		if possible {
			taken = append(taken, step)
		}
		if marks.Has(s.property) {
			return taken
		}
	}
	if s.table.Properties[s.property].Kind != sim.AtRest || len(taken) == 0 {
		return nil
	}
	// A property of quiet states needs whatever a removal left in flight to be delivered.
	last := taken[len(taken)-1]
	for step, marks := range state.RunOn(nil) {
		if len(taken) >= len(s.best) {
			break
		}
		taken = append(taken, Step{step, last.Time, last.Copy})
		if marks.Has(s.property) {
			return taken
		}
	}
	return nil
}

// try keeps a path that still fails, and is shorter or has fewer faults.
func (s *shrinker) try(path []Step) bool {
	path = s.play(path)
	better := path != nil && (len(path) < len(s.best) || len(path) == len(s.best) && s.faults(path) < s.faults(s.best))
	if better {
		s.best = path
	}
	return better
}

func (s *shrinker) faults(path []Step) (n int) {
	for _, step := range path {
		if s.table.Spends(step.Step) != sim.NoFault {
			n++
		}
	}
	return n
}

func (s *shrinker) removeRuns() (shrunk bool) {
	for size := len(s.best) / 2; size > 0; size /= 2 {
		for end := len(s.best); end >= size; end = min(end-size, len(s.best)) {
			shrunk = s.try(slices.Concat(s.best[:end-size], s.best[end:])) || shrunk
		}
	}
	return shrunk
}

func (s *shrinker) removeFault() bool {
	for i, step := range s.best {
		if step.Kind == sim.Duplicate || step.Kind == sim.Drop {
			plain := slices.Clone(s.best)
			plain[i].Kind = sim.Deliver
			if s.try(plain) {
				return true
			}
		}
	}
	return false
}

func (s *shrinker) removePair() bool {
	for j := 1; j < len(s.best) && len(s.best) <= pairsUpTo; j++ {
		for i := range j {
			if s.try(slices.Concat(s.best[:i], s.best[i+1:j], s.best[j+1:])) {
				return true
			}
		}
	}
	return false
}
