package proof

import (
	"context"
	"slices"

	"github.com/fencesim/fencesim/internal/verdict"
	"github.com/fencesim/fencesim/model/fence"
	"github.com/fencesim/fencesim/sim"
)

// searchedUpTo is the most attempts times generations for which a search is about as quick as the
// proof. A search also counts the states, so it is the better choice up to there.
const searchedUpTo = 8

// Where generations cannot be cut apart, each one makes a search about four times as long. Shortcut takes on
// maxUncut of them, and an impatient search is not left to run on more than maxUncutSearched.
const (
	maxUncut         = 3
	maxUncutSearched = 4
)

const errTooManyUncut = verdict.Gap("a design in which a call can touch another generation takes too long with so many of them")

// A Search covers the table of a finite config.
type Search func(*sim.Table, sim.Options) (sim.Result, error)

// Shortcut gives what a search of a finite config would find in its table, but for the counts, in a
// time that does not grow with the attempts and the generations. The properties that hold are proved.
// Those that break are found in a small config and played on the table. If that does not settle
// everything, or if a search is as quick, ok is false.
func (p Prover) Shortcut(ctx context.Context, table *sim.Table, search Search) (found sim.Result, ok bool, err error) {
	bounds := p.Config.Bounds
	if p.Supply != nil {
		return found, false, nil
	}
	s := shortcut{argument: p.argue(ctx), table: table, engine: search, small: Smallest(p.Config)}
	hopeless := p.Options.Impatient && s.small.Bounds.Generations > maxUncutSearched && bounds.Overlap == 0
	searchIsQuick := bounds.Attempts*bounds.Generations <= searchedUpTo && !p.eager
	if hopeless { // It may still be quick to show what breaks.
		s.small.Bounds.Generations = 2
	} else if searchIsQuick || s.small.Bounds.Attempts*s.small.Bounds.Generations > maxUncut {
		return found, false, nil
	}
	found, err = s.search(s.small, p.Options)
	if err == nil && found.Marks&p.Options.Until != 0 {
		return sim.Result{Marks: found.Marks}, p.Options.NoPaths, nil
	}
	switch {
	case err != nil:
	case hopeless:
		err = errTooManyUncut
	default:
		ok, err = s.extend(found)
	}
	if err != nil { // What is broken stays so, but its paths may not fit the table yet.
		return sim.Result{Marks: found.Marks}, false, err
	}
	found.States = nil
	found.Counts = nil
	return found, ok, nil
}

// A shortcut is the work of Prover.Shortcut. Where a search fails, its methods abort.
type shortcut struct {
	*argument
	table  *sim.Table
	engine Search
	small  fence.Config
}

// extend says whether what was found in the small config is true of the large one, and fits its paths to that.
func (s shortcut) extend(found sim.Result) (ok bool, err error) {
	defer sim.Recover(&err)
	if s.Config.Design.TombstoneTTL != fence.Never {
		return s.holdsInTime(found) && s.confirmLateYes(found.Marks), nil
	}
	ok, err = s.proveTheRest(found.Marks)
	return ok && err == nil && s.carryOver(found.Paths) && s.confirmLateYes(found.Marks), err
}

func (s shortcut) search(config fence.Config, options sim.Options) (sim.Result, error) {
	return s.engine(s.model(s.system(config)).Table(), options)
}

func (s shortcut) paths(config fence.Config, until sim.Marks) map[int][]sim.Step {
	found, err := s.search(config, sim.Options{Until: until, MaxMemory: s.Options.MaxMemory})
	if err != nil {
		sim.Abort(err)
	}
	return found.Paths
}

// proveTheRest says whether all that the small config does not break holds, and whether the cuts that
// make it stand for the large one were made.
func (s shortcut) proveTheRest(broken sim.Marks) (bool, error) {
	err := s.narrow(s.firstRound, everything)
	if err == nil {
		err = s.refine(^broken)
	}
	large, small := s.Config.Bounds, s.small.Bounds
	cut := (s.byAttempt || small.Attempts == large.Attempts) && (s.byGeneration || small.Generations == large.Generations)
	return cut && s.kept == nil && s.open&^broken == 0, err
}

// Smallest returns a finite config with the fewest attempts and generations that still show all that
// can happen to one generation of the built-in gate.
func Smallest(config fence.Config) fence.Config {
	switch fence.NewSystem(config, nil, fence.ToCover).Gate.Scope() {
	case fence.OneGeneration:
		config.Bounds.Generations = min(config.Bounds.Generations, 2)
		config.Bounds.Attempts = 1
	case fence.OneAttempt:
		config.Bounds.Attempts = 1
	}
	return config
}

// carryOver turns the paths of the small config into paths of the table. It returns false unless each
// is a shortest counterexample there.
func (s shortcut) carryOver(paths map[int][]sim.Step) bool {
	large := s.Config.Bounds
	var inTheLast map[int][]sim.Step
	if len(paths) > 0 && s.small.Bounds.Generations < large.Generations {
		alone := s.small
		alone.Bounds.Generations = 1
		inTheLast = s.paths(alone, 0)
	}
	for property, path := range paths {
		// A history is no shorter than its share in one generation. That share is a history of the small
		// config unless the generation is the last, and each generation before the last takes a step.
		last, breaksLast := inTheLast[property]
		if s.table.Properties[property].Kind == sim.AtRest && s.small.Bounds.Attempts < large.Attempts {
			path = s.bringAllToRest(property)
		} else if breaksLast && len(last)+large.Generations-1 < len(path) {
			return false
		}
		played, marks := playOn(s.table, path)
		if !marks.Has(property) {
			return false
		}
		paths[property] = played
	}
	return true
}

func (s shortcut) bringAllToRest(property int) []sim.Step {
	one := s.Config
	one.Bounds.Attempts = 1
	f := restFinder{table: s.model(s.system(one)).Table(), attempts: s.Config.Bounds.Attempts, property: property, keepGoing: s.keepGoing()}
	return f.find()
}

// confirmLateYes says whether the table has the late yes that a pass needs just if the small config does.
func (s shortcut) confirmLateYes(marks sim.Marks) bool {
	lateYes := s.table.Marks(fence.LateYesArrives)
	if marks&lateYes == 0 {
		return s.possible&lateYes == 0 || marks&s.table.Breakable() != 0
	}
	prompt := s.small
	prompt.Design.TombstoneTTL = fence.Never // Other attempts would keep time from passing.
	for _, path := range s.paths(prompt, lateYes) {
		if _, reached := playOn(s.table, path); reached&lateYes != 0 {
			return true
		}
	}
	return false
}

// playOn takes the steps of a path through another table in this one. It returns them with the marks
// of the last, which are none if the path does not fit.
func playOn(table *sim.Table, path []sim.Step) (played []sim.Step, marks sim.Marks) {
	state := table.Start()
	for _, step := range path {
		steps := state.Steps()
		at := slices.IndexFunc(steps, func(own sim.Step) bool {
			return own.Kind == step.Kind && own.Input.Value == step.Input.Value && own.Input.To[0].Node == step.Input.To[0].Node
		})
		if at < 0 {
			return nil, 0
		}
		played = append(played, steps[at])
		marks = state.Do(steps[at], nil)
	}
	return played, marks
}
